#pragma once

#include <string>
#include <vector>

#include "axil/graph.h"
#include "options/command.h"

namespace axil::cli {

/// MODEL, and the options that every command shares.
class ModelOptions {
 public:
  /// `default_memory` is for the help of --memory-limit.
  void declare(Arguments& arguments, std::string_view default_memory = "all that the process may");

  const std::string& path() const { return path_; }
  const ReadOptions& read_options() const { return read_; }
  const CompileOptions& compile_options() const { return compile_; }
  int threads() const;

  Graph read() const { return axil::read(path_, read_); }

  /// Throws if writing to `output` would replace any of the model's files, such as its weights.
  void check_spared_by(const std::string& output) const;

  /// Prints the file's name and format as a heading.
  void print_title(const Graph& graph) const;

 private:
  std::string path_;
  ReadOptions read_;
  CompileOptions compile_;
};

/// The symbols in the shapes of the inputs, in order of appearance.
std::vector<std::string> input_symbols(const Graph& graph);

/// Throws if writing to `output` would replace one of the files that the command reads.
void check_spares(const std::string& output, const std::vector<std::string>& sources);

}  // namespace axil::cli
