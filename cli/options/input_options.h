#pragma once

#include <functional>
#include <string>
#include <vector>

#include "axil/graph.h"
#include "axil/pixels.h"
#include "options/command.h"

namespace axil::cli {

struct Gathered {
  Inputs inputs;
  std::vector<std::string> notes;        ///< What was done beyond reading the files.
  Inputs rows;                           ///< More inputs, from tables, for run_rows().
  std::vector<std::string> conversions;  ///< Notes on element types. They name no file.
};

/// The inputs for as few runs as take all the rows of the tables.
std::vector<Inputs> for_each_run(const Graph& graph, const Gathered& gathered);

/// What to do about an input that has no file.
enum class Missing : uint8_t { Refuse, MakeUp, Leave };

struct ManyFiles {
  std::vector<std::string> files;
  /// The inputs from one of them, with those that all share. Any thread may call it.
  std::function<Gathered(const std::string& file)> gather;
};

/// Where a command's inputs come from: -i, the options for pictures, and random numbers.
class InputOptions {
 public:
  void declare(Arguments& arguments);

  /// Reads the files, and says on stderr what it did beyond that. Inputs that have no file are made up if
  /// `random`, and are an error otherwise.
  Inputs gather(const Graph& graph, bool random) const;
  /// The same, with the rows of tables apart.
  Gathered gather_with_rows(const Graph& graph, bool random) const;
  /// As `gather`, but inputs that have no file are left out, and a folder stands for its first file.
  Inputs given(const Graph& graph) const;
  /// The paths of the files that `gather` reads.
  std::vector<std::string> paths(const Graph& graph) const;

  /// Whether an -i names a folder.
  bool has_folder(const Graph& graph) const;
  /// For a run on each file of that folder and of `paths`. The result refers to `graph` and to this.
  ManyFiles many(const Graph& graph, std::vector<std::string> paths, bool random) const;
  /// The same, but inputs that have no file are left out.
  ManyFiles samples(const Graph& graph, std::vector<std::string> paths) const;

 private:
  ManyFiles each_file(const Graph& graph, std::vector<std::string> paths, Missing policy) const;

  std::vector<std::string> files_;
  PixelOptions picture_;
};

}  // namespace axil::cli
