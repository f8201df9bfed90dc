#pragma once

#include <list>

#include "ops/control/deferred.h"
#include "runtime/program.h"

namespace axil::runtime {

/// Runs a deferred node, by translating and compiling it for the inputs that have come.
class Specializations {
 public:
  Specializations(const ir::Graph& graph, const ir::Node& node, const Options& options)
      : graph_(graph), node_(node), options_(options) {}

  std::vector<Datum> run(std::vector<Datum> inputs, Profile* profile);

 private:
  struct Entry {
    ir::Types types;
    std::vector<Tensor> pinned;  ///< Where defined, the input was taken as a constant with these elements.
    std::unique_ptr<const Program> program;

    bool fits(const std::vector<Datum>& inputs) const;
  };

  std::shared_ptr<const Entry> find(const std::vector<Datum>& inputs);
  std::shared_ptr<const Entry> find_or_compile(const std::vector<Datum>& inputs);
  Entry compile(const std::vector<Datum>& inputs, int64_t largest_pinned) const;

  const ir::Graph& graph_;
  const ir::Node& node_;
  Options options_;

  std::list<std::shared_ptr<const Entry>> entries_;  // the latest first
};

}  // namespace axil::runtime
