// What stands behind the public Graph and Model.
#pragma once

#include <list>
#include <set>

#include "api/formats.h"
#include "api/input_sizes.h"
#include "axil/graph.h"
#include "base/lru_cache.h"
#include "report/explanation.h"
#include "runtime/program.h"
#include "runtime/weight_store.h"

namespace axil {

struct Graph::State {
  api::ImporterPtr importer;
  ir::ImportOptions options;  ///< With these, the importer gives `written` again.
  std::string format;
  std::string file_name;  ///< Without its folder. Empty for a model in memory.
  bool from_memory = false;
  bool has_chosen_shapes = false;            ///< Whether the user has set any in place of the file's.
  std::vector<std::filesystem::path> files;  ///< All that was read, the model's own file first.
  uint64_t file_size = 0;                    ///< Of those together.
  ir::Graph written;                         ///< All of the file, with its names.
  ir::Graph graph;                  ///< What the outputs need of it. Values have the same numbers in both.
  std::vector<Layout> layouts;      ///< By value.
  report::Explanation explanation;  ///< Of `graph`.
  std::vector<Value> inputs;
  std::vector<Value> outputs;
  std::set<std::string> guessed;  ///< The inputs whose shapes neither the file nor the user states.
  /// Why the graph refuses each of the sizes that pictures have had lately. Empty if it takes them.
  mutable LruCache<std::vector<Bindings::Entry>, std::string> refusals{256};

  [[gnu::visibility("hidden")]] Value describe(const ir::NamedValue& named) const;
  /// The same with simple formulas, unless it is an input.
  [[gnu::visibility("hidden")]] Value explain(const ir::NamedValue& named,
                                              report::ShapeSimplifier& simplify) const;
  /// What the outputs need, with the names of the tensors that it computes or stores.
  [[gnu::visibility("hidden")]] ir::Graph named() const;
};

struct Model::State {
  std::vector<Value> inputs;
  std::vector<Value> outputs;
  std::optional<BatchAxes> batch_axes;
  Metadata metadata;
  runtime::Options options;
  size_t memory_limit = 0;
  std::unique_ptr<const runtime::Program> program;

  // For inputs that do not fit `program`: to say why, or to compile without the file's hints.
  api::ImporterPtr importer;
  ir::ImportOptions import_options;
  std::set<std::string> guessed;
  runtime::WeightStore weights;  ///< Those of `program`, so that this needs no file.
  api::InputShapes unshared_shapes;
  /// Programs for shapes that are more general than the model's own, the latest first.
  mutable std::list<std::pair<api::InputShapes, std::shared_ptr<const runtime::Program>>> general;
};

namespace api {

/// As read(), but a faulty node is reported as the ir::NodeError that it is.
Graph read_unclassified(const std::filesystem::path& path, const ReadOptions& options);

/// The graph for the ranks that `inputs` have, where its own were only guessed. It knows nothing of its
/// files.
Graph fitted_to(const Graph& graph, const Inputs& inputs);

/// As verify(), but it spares the run that compares other tensors than the outputs.
Verification verify_outputs(const Graph& graph, const ir::Graph& other, const VerifyOptions& options);

}  // namespace api
}  // namespace axil
