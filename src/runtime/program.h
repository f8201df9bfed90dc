#pragma once

#include <memory>
#include <unordered_map>

#include "axil/error.h"
#include "runtime/caches.h"
#include "runtime/profile.h"
#include "runtime/stages.h"

namespace axil::runtime {

class Specializations;
class WeightStore;

struct Options {
  int threads = 1;
  bool optimize = true;
  /// If false, optimising only chooses fast kernels: a quick reference for the rewrites that get exported.
  bool simplify = true;

  /// Stops after this many rewrites, to find the one that changes a result.
  std::optional<int64_t> rewrite_limit;
  /// If not null, receives the name of each rewrite as it is applied. Only used while compiling.
  std::vector<std::string>* rewrite_log = nullptr;
  /// For tests. See simplify::Journal.
  bool strict_rules = false;
  /// If not null, gives the weights that it has and receives the others. Only used while compiling.
  WeightStore* weights = nullptr;
};

/// The graph as a Program with these options executes it.
ir::Graph optimized(ir::Graph graph, const Options& options);

/// A graph that is ready to run, from any number of threads at once.
class Program {
 public:
  /// Optimises the graph if the options say so, and reads its weights.
  static std::unique_ptr<const Program> compile(ir::Graph graph, const Options& options);
  /// The bytes that a run would take, without reading any weights. Nothing if that depends on data.
  static std::optional<size_t> peak_memory(ir::Graph graph, const Bindings& sizes);

  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();

  /// As it is executed.
  const ir::Graph& graph() const { return graph_; }

  /// A program for the outputs at these positions alone. It shares the weights, and still checks every
  /// constraint, since one may stand for others that it implies.
  std::unique_ptr<const Program> with_outputs(const std::vector<size_t>& positions) const;

  /// Counts its memory against the current budget. The results may share memory with the inputs, the weights
  /// and each other. Inputs are only read, unless they are on `loan`.
  std::vector<Datum> run(std::vector<Datum> inputs, const Bindings& outer_sizes = {},
                         Profile* profile = nullptr, CacheLoan* loan = nullptr) const;

 private:
  struct Workspace;
  class Lease;

  Program(ir::Graph graph, const Options& options);
  void load(WeightStore* store);
  void take_inputs(std::vector<Datum> inputs, const Bindings& outer_sizes, Workspace& workspace,
                   CacheLoan& loan) const;
  void run_stage(size_t index, Workspace& workspace, Profile* profile, CacheLoan& loan) const;
  void run_dynamic(const Stage& stage, Workspace& workspace, Profile* profile, CacheLoan& loan) const;
  std::vector<Datum> evaluate(const ir::Node& node, std::vector<Datum> inputs, const Bindings& sizes,
                              Profile* profile, CacheLoan& loan) const;
  /// Runs this program as the steady body of a loop, which has these inputs.
  std::vector<Datum> repeat(size_t carried, std::vector<Datum> inputs, const Bindings& outer_sizes,
                            Profile* profile, CacheLoan& loan) const;
  void put(ir::Value value, Datum&& datum, Workspace& workspace) const;
  Datum fetch(ir::Value value, const Workspace& workspace) const;

  ir::Graph graph_;
  Options options_;
  Schedule schedule_;
  bool is_steady_body_ = false;
  std::vector<Tensor> constants_;  // by value
  std::unordered_map<const ir::Node*, std::vector<std::shared_ptr<Program>>> bodies_;
  std::unordered_map<const ir::Node*, std::unique_ptr<Specializations>> deferred_;

  // Each run in progress has a workspace of its own, so plans need no locks. The latest is last.
  mutable std::vector<std::unique_ptr<Workspace>> idle_;
};

}  // namespace axil::runtime
