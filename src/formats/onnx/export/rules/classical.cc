// Trees, keys and maps, which only ai.onnx.ml has.
#include <algorithm>
#include <unordered_set>

#include "formats/onnx/export/site.h"
#include "formats/onnx/operators/ml_trees.h"
#include "ops/text/keys.h"

namespace axil::onnx {
namespace {

using ops::Trees;

/// The version of ai.onnx.ml in which TreeEnsemble took the place of TreeEnsembleRegressor.
constexpr int64_t kIndexedTrees = 5;

template <class T>
Tensor vector_of(const std::vector<T>& values) {
  return Tensor::of({std::ssize(values)}, values);
}

/// As floats, or under a longer name if it takes doubles to hold them.
Attribute real_list(const std::string& name, const std::vector<double>& values) {
  const Tensor wide = vector_of(values);
  const Tensor narrow = wide.cast(DType::Float32);
  if (narrow.to_vector<double>() == values) return {name, narrow.to_vector<float>()};
  return {name + "_as_tensor", wide};
}

/// The columns that describe the tests of branches, in both forms.
struct Tests {
  Integers modes;  ///< Indices into kBranchModes.
  Integers features;
  std::vector<double> thresholds;
  Integers missing_is_true;

  void add(const Trees::Node& node) {
    const auto* mode = std::ranges::find_if(kBranchModes, [&](const BranchMode& known) {
      return (known.outcomes | Trees::kUnordered) == (node.outcomes | Trees::kUnordered);
    });
    check(node.is_leaf() || mode != std::end(kBranchModes), "ONNX has no such test in a tree");
    modes.push_back(node.is_leaf() ? 0 : mode - kBranchModes);
    features.push_back(node.feature);
    thresholds.push_back(node.threshold);
    missing_is_true.push_back((node.outcomes & ~kBranchModes[modes.back()].outcomes) != 0 ? 1 : 0);
  }

  void append_to(AttributeList& attributes) const {
    attributes.emplace_back("nodes_featureids", features);
    if (std::ranges::count(missing_is_true, 1) != 0)
      attributes.emplace_back("nodes_missing_value_tracks_true", missing_is_true);
  }
};

/// Each node of one tree once, the root first.
Integers nodes_below(const Trees& trees, int64_t root) {
  Integers found{root};
  std::unordered_set<int64_t> seen{root};
  for (size_t i = 0; i < found.size(); ++i) {
    const Trees::Node& node = trees.nodes[found[i]];
    if (node.is_leaf()) continue;
    for (const int64_t child : {node.if_true, node.if_false}) {
      if (seen.insert(child).second) found.push_back(child);
    }
  }
  return found;
}

Expr listed_trees(Site& site, const Trees& trees) {
  Tests tests;
  Names modes;
  Integers tree_ids, ids, if_true, if_false, voting_trees, leaves, targets;
  std::vector<double> weights;
  Integers id_of(trees.nodes.size());
  for (int64_t tree = 0; tree < std::ssize(trees.roots); ++tree) {
    const Integers members = nodes_below(trees, trees.roots[tree]);
    check(ids.size() + members.size() <= 16 * trees.nodes.size(),
          "its trees share so many nodes that they cannot be written one by one");
    for (int64_t id = 0; const int64_t member : members) id_of[member] = id++;
    for (const int64_t member : members) {
      const Trees::Node& node = trees.nodes[member];
      tests.add(node);
      modes.emplace_back(node.is_leaf() ? "LEAF" : kBranchModes[tests.modes.back()].name);
      tree_ids.push_back(tree);
      ids.push_back(id_of[member]);
      if_true.push_back(node.is_leaf() ? 0 : id_of[node.if_true]);
      if_false.push_back(node.is_leaf() ? 0 : id_of[node.if_false]);
      for (const auto [target, weight] : node.votes) {
        voting_trees.push_back(tree);
        leaves.push_back(id_of[member]);
        targets.push_back(target);
        weights.push_back(weight);
      }
    }
  }
  if (weights.empty()) return site.scalar(0, site.dtype()).expand(site.shape());

  AttributeList attributes{
      {"n_targets", trees.targets},
      {"aggregate_function", std::string(kAggregateNames[1 + static_cast<int>(trees.aggregate)])},
      {"nodes_treeids", tree_ids},
      {"nodes_nodeids", ids},
      {"nodes_modes", modes},
      {"nodes_truenodeids", if_true},
      {"nodes_falsenodeids", if_false},
      real_list("nodes_values", tests.thresholds),
      {"target_treeids", voting_trees},
      {"target_nodeids", leaves},
      {"target_ids", targets},
      real_list("target_weights", weights)};
  tests.append_to(attributes);
  return site.emit(Type{DType::Float32, site.shape()}, "ai.onnx.ml.TreeEnsembleRegressor", site.inputs(),
                   attributes);
}

Expr indexed_trees(Site& site, Trees trees) {
  // A root must be a branch.
  for (int64_t& root : trees.roots) {
    if (!trees.nodes[root].is_leaf()) continue;
    trees.nodes.push_back({.outcomes = Trees::kLess, .if_true = root, .if_false = root});
    root = std::ssize(trees.nodes) - 1;
  }
  Tests tests;
  Integers places, targets;
  std::vector<double> weights;
  for (const Trees::Node& node : trees.nodes) {
    places.push_back(std::ssize(node.is_leaf() ? targets : tests.modes));
    if (!node.is_leaf()) {
      tests.add(node);
      continue;
    }
    check(node.votes.size() == 1 || (node.votes.empty() && trees.aggregate == Trees::Aggregate::Sum),
          "in opset {} of ai.onnx.ml, each leaf must have one vote", kIndexedTrees);
    targets.push_back(node.votes.empty() ? 0 : node.votes[0].target);
    weights.push_back(node.votes.empty() ? 0 : node.votes[0].weight);
  }
  for (int64_t& root : trees.roots) root = places[root];

  const DType dtype = site.in().dtype();
  AttributeList attributes{{"n_targets", trees.targets},
                           {"aggregate_function", 1 + static_cast<int>(trees.aggregate)},
                           {"tree_roots", trees.roots},
                           {"nodes_modes", vector_of(tests.modes).cast(DType::UInt8)},
                           {"nodes_splits", vector_of(tests.thresholds).cast(dtype)},
                           {"leaf_targetids", targets},
                           {"leaf_weights", vector_of(weights).cast(dtype)}};
  tests.append_to(attributes);
  for (const auto& [side, child] :
       {std::pair("true", &Trees::Node::if_true), std::pair("false", &Trees::Node::if_false)}) {
    Integers children, are_leaves;
    for (const Trees::Node& node : trees.nodes) {
      if (node.is_leaf()) continue;
      children.push_back(places[node.*child]);
      are_leaves.push_back(trees.nodes[node.*child].is_leaf() ? 1 : 0);
    }
    attributes.emplace_back(str("nodes_{}nodeids", side), children);
    attributes.emplace_back(str("nodes_{}leafs", side), are_leaves);
  }
  return site.emit(Type{dtype, site.shape()}, "ai.onnx.ml.TreeEnsemble", site.inputs(), attributes);
}

Values ensemble(Site& site, const ops::TreeEnsemble& op) {
  const bool is_indexed = site.draft().version_of(kMlDomain) >= kIndexedTrees;
  check(is_indexed || site.dtype() == DType::Float32, "trees that give {} need opset {} of ai.onnx.ml",
        site.dtype(), kIndexedTrees);
  return {(is_indexed ? indexed_trees(site, op.trees()) : listed_trees(site, op.trees())).cast(site.dtype())};
}

Attribute key_list(const Tensor& keys, const char* texts, const char* integers) {
  if (keys.dtype() == DType::String) return {texts, keys.to_vector<std::string>()};
  return {integers, keys.to_vector<int64_t>()};
}

Values find_keys(Site& site, const ops::FindKeys& op) {
  const int64_t count = op.keys().size();
  if (count == 0) return {site.scalar(0, DType::Int64).expand(site.shape())};
  // Runtimes disagree on a key that is listed twice, so each of its entries gets the same position.
  const Integers positions = site.wrap(site.builder().constant(op.keys())).apply(op).integers();
  const DType dtype = op.keys().dtype();
  const Attribute keys = dtype == DType::Float64 ? Attribute("keys_tensor", op.keys())
                         : is_float(dtype)       ? Attribute("keys_floats", op.keys().to_vector<float>())
                                                 : key_list(op.keys(), "keys_strings", "keys_int64s");
  const Expr x = is_integer(dtype) ? site.in().cast(DType::Int64)
                 : is_float(dtype) ? site.in().widened()
                                   : site.in();
  return site.emit("ai.onnx.ml.LabelEncoder", {x},
                   {keys, {"values_int64s", positions}, {"default_int64", count}});
}

/// The maps themselves get their types from the emitter.
Values keyed(Site& site, const ops::Keyed& op) {
  if (site.in().rank() > 1) {
    return {site.emit(Type{}, "ai.onnx.ml.ZipMap", {site.in().cast(DType::Float32)},
                      {key_list(op.keys, "classlabels_strings", "classlabels_int64s")})};
  }
  const Type row{site.dtype(), Dims{1, site.shape()[0]}};
  const Expr values =
      op.keys.size() > 0 ? site.emit(row, "ai.onnx.ml.DictVectorizer", site.inputs(),
                                     {key_list(op.keys, "string_vocabulary", "int64_vocabulary")})
                         : site.emit(row, "ai.onnx.ml.CastMap", site.inputs(),
                                     {{"cast_to", site.dtype() == DType::String ? "TO_STRING" : "TO_FLOAT"}});
  return site.emit("Reshape", {values, site.integers({-1})});
}

constexpr Rule kClassicalRules[] = {rule<ensemble>(), rule<find_keys>(), rule<keyed>()};

}  // namespace

std::span<const Rule> classical_rules() { return kClassicalRules; }

}  // namespace axil::onnx
