// The tree ensembles of ai.onnx.ml.
#include "formats/onnx/operators/ml_trees.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "formats/onnx/operators.h"
#include "formats/onnx/operators/ml.h"

namespace axil::onnx {
namespace {

using ops::Trees;

/// An attribute that has an entry for each node, leaf or vote.
template <class T>
std::vector<T> with_length(std::vector<T> list, size_t count, std::string_view name) {
  check(list.size() == count, "attribute \"{}\" has {} entries instead of {}", name, list.size(), count);
  return list;
}

Integers integer_column(OnnxNode& node, const std::string& name, size_t count) {
  return with_length(node.integers(name), count, name);
}

/// Of floats, or of doubles under a longer name.
std::vector<double> real_list(OnnxNode& node, const std::string& name) {
  const std::vector<float> floats = node.reals(name);
  if (!node.has(name + "_as_tensor")) return {floats.begin(), floats.end()};
  return node.tensor(name + "_as_tensor").load().to_vector<double>();
}

/// For each node, the outcome that a missing value adds to those that take its true branch.
std::vector<uint8_t> missing_outcomes(OnnxNode& node, size_t count) {
  constexpr std::string_view kName = "nodes_missing_value_tracks_true";
  std::vector<uint8_t> outcomes;
  for (const int64_t tracks_true : with_length(node.integers(kName, Integers(count)), count, kName))
    outcomes.push_back(tracks_true != 0 ? Trees::kUnordered : 0);
  return outcomes;
}

/// Before opset 5, a node is known by its tree and an id within that, and the first of a tree is its root.
/// `role` starts the names of the attributes that hold the votes.
Trees read_listed_trees(OnnxNode& node, const std::string& role, int64_t targets) {
  node.ignore({"nodes_hitrates", "nodes_hitrates_as_tensor"});
  const Integers tree_ids = node.integers("nodes_treeids");
  const size_t count = tree_ids.size();
  const Integers ids = integer_column(node, "nodes_nodeids", count);
  const Integers features = integer_column(node, "nodes_featureids", count);
  const Integers if_true = integer_column(node, "nodes_truenodeids", count);
  const Integers if_false = integer_column(node, "nodes_falsenodeids", count);
  const std::vector<std::string> modes = with_length(node.texts("nodes_modes"), count, "nodes_modes");
  const std::vector<double> thresholds = with_length(real_list(node, "nodes_values"), count, "nodes_values");
  const std::vector<uint8_t> missing = missing_outcomes(node, count);

  Trees trees{.nodes = std::vector<Trees::Node>(count), .targets = targets};
  std::map<int64_t, std::unordered_map<int64_t, int64_t>> places;
  for (size_t i = 0; i < count; ++i) {
    auto& tree = places[tree_ids[i]];
    if (tree.empty()) trees.roots.push_back(static_cast<int64_t>(i));
    check(tree.emplace(ids[i], i).second, "tree {} has two nodes {}", tree_ids[i], ids[i]);
  }
  const auto place_of = [&](int64_t tree, int64_t id) {
    const auto found = places[tree].find(id);
    check(found != places[tree].end(), "tree {} has no node {}", tree, id);
    return found->second;
  };
  for (size_t i = 0; i < count; ++i) {
    if (modes[i] == "LEAF") continue;
    const auto* mode = std::ranges::find(kBranchModes, modes[i], &BranchMode::name);
    if (mode == std::end(kBranchModes)) refuse("mode {}", quote(modes[i]));
    trees.nodes[i] = {static_cast<uint8_t>(mode->outcomes | missing[i]), features[i], thresholds[i],
                      place_of(tree_ids[i], if_true[i]), place_of(tree_ids[i], if_false[i])};
  }

  const std::vector<double> weights = real_list(node, role + "_weights");
  const Integers voting_trees = integer_column(node, role + "_treeids", weights.size());
  const Integers leaves = integer_column(node, role + "_nodeids", weights.size());
  const Integers voted = integer_column(node, role + "_ids", weights.size());
  for (size_t i = 0; i < weights.size(); ++i) {
    std::vector<Trees::Vote>& votes = trees.nodes[place_of(voting_trees[i], leaves[i])].votes;
    // With one target, a leaf has one value. To tell a classifier's leaves, skl2onnx repeats it for each
    // class.
    if (targets > 1 || votes.empty()) votes.push_back({voted[i], weights[i]});
  }
  return trees;
}

/// Turns a node into a chain of tests for equality, and takes its set and the NaN after that from `members`.
void test_membership(Trees& trees, size_t index, std::span<const double>& members) {
  const size_t count =
      std::ranges::find_if(members, [](double x) { return std::isnan(x); }) - members.begin();
  check(count > 0, "node {} tests for membership, but has no members", index);
  trees.nodes[index].threshold = members[0];
  for (size_t i = 1; i < count; ++i) {
    Trees::Node next = trees.nodes[index];
    next.threshold = members[i];
    trees.nodes[index].if_false = std::ssize(trees.nodes);
    index = trees.nodes.size();
    trees.nodes.push_back(next);
  }
  members = members.subspan(std::min(count + 1, members.size()));
}

/// From opset 5 on, branches and leaves are two lists, and are known by their positions there.
Trees read_indexed_trees(OnnxNode& node) {
  node.ignore({"nodes_hitrates"});
  const auto reals = [&](std::string_view name) { return node.tensor(name).load().to_vector<double>(); };
  const Integers modes = node.tensor("nodes_modes").integers();
  const size_t count = modes.size();
  const Integers features = integer_column(node, "nodes_featureids", count);
  const std::vector<double> thresholds = with_length(reals("nodes_splits"), count, "nodes_splits");
  const std::vector<uint8_t> missing = missing_outcomes(node, count);
  const std::vector<double> weights = reals("leaf_weights");
  const Integers voted = integer_column(node, "leaf_targetids", weights.size());
  const auto children = [&](const std::string& side) {
    Integers places = integer_column(node, "nodes_" + side + "nodeids", count);
    const Integers is_leaf = integer_column(node, "nodes_" + side + "leafs", count);
    for (size_t i = 0; i < count; ++i) {
      check(places[i] >= 0 && std::cmp_less(places[i], is_leaf[i] != 0 ? weights.size() : count),
            "node {} leads to {} {}, which does not exist", i, is_leaf[i] != 0 ? "leaf" : "node", places[i]);
      if (is_leaf[i] != 0) places[i] += static_cast<int64_t>(count);
    }
    return places;
  };
  const Integers if_true = children("true");
  const Integers if_false = children("false");

  Trees trees{std::vector<Trees::Node>(count), node.integers("tree_roots"), node.count("n_targets")};
  for (const int64_t root : trees.roots) check(std::cmp_less(root, count), "root {} does not exist", root);
  for (size_t i = 0; i < weights.size(); ++i) trees.nodes.push_back({.votes = {{voted[i], weights[i]}}});
  const std::vector<double> sets =
      node.has("membership_values") ? reals("membership_values") : std::vector<double>();
  std::span<const double> members = sets;
  for (size_t i = 0; i < count; ++i) {
    if (modes[i] < 0 || modes[i] > std::ssize(kBranchModes)) refuse("mode {}", modes[i]);
    const bool is_set = modes[i] == std::ssize(kBranchModes);
    const uint8_t outcomes = is_set ? uint8_t{Trees::kEqual} : kBranchModes[modes[i]].outcomes;
    trees.nodes[i] = {static_cast<uint8_t>(outcomes | missing[i]), features[i], thresholds[i], if_true[i],
                      if_false[i]};
    if (is_set) test_membership(trees, i, members);
  }
  return trees;
}

/// `aggregate` is an index into kAggregateNames.
Expr evaluate(OnnxNode& node, Trees trees, int64_t aggregate, DType result) {
  const bool is_average = aggregate == 0;
  if (!is_average) trees.aggregate = static_cast<Trees::Aggregate>(aggregate - 1);
  const bool is_wide = node.in().dtype() == DType::Float64 || node.has("nodes_values_as_tensor");
  const DType compared = is_wide ? DType::Float64 : DType::Float32;
  const Expr y = feature_rows(node).cast(compared).apply(ops::TreeEnsemble(trees, compared, result));
  return is_average ? y / Dim(std::ssize(trees.roots)) : y;
}

Expr with_base(OnnxNode& node, const Expr& scores, const std::vector<double>& base) {
  if (base.empty()) return scores;
  check(base.size() == 1 || scores.dim(1) == std::ssize(base), "it has {} base values for {} scores",
        base.size(), scores.dim(1));
  return scores + node.vector(base).cast(scores.dtype());
}

Values regressor(OnnxNode& node) {
  const std::string name = node.text("aggregate_function", "SUM");
  const int64_t aggregate = std::ranges::find(kAggregateNames, name) - std::begin(kAggregateNames);
  if (aggregate == std::ssize(kAggregateNames)) refuse("aggregate_function {}", quote(name));
  const Expr y = evaluate(node, read_listed_trees(node, "target", node.count("n_targets", 1)), aggregate,
                          DType::Float32);
  return {transformed(with_base(node, y, real_list(node, "base_values")), read_transform(node))};
}

Values classifier(OnnxNode& node) {
  constexpr int64_t kSum = 1;
  const Tensor labels = texts_or_integers(node, "classlabels_strings", "classlabels_int64s");
  const Transform transform = read_transform(node);
  const std::vector<double> base = real_list(node, "base_values");
  Expr scores = evaluate(node, read_listed_trees(node, "class", labels.size()), kSum, DType::Float32);
  scores = with_base(node, scores, base);

  // With two classes, converters write the second one's score alone, under either id.
  const Integers voted = node.integers("class_ids");
  if (labels.size() == 2 && !voted.empty() && std::ranges::count(voted, voted[0]) == std::ssize(voted)) {
    const Expr score = scores.slice(1, voted[0], 1);
    const bool is_probability = (transform == Transform::None || transform == Transform::Probit) &&
                                std::ranges::min(real_list(node, "class_weights")) >= 0;
    scores = is_probability ? concat({1 - score, score}, 1) : both_sides(score);
  }
  return {best_label(node, labels, scores), transformed(scores, transform)};
}

Values ensemble(OnnxNode& node) {
  const int64_t aggregate = node.integer("aggregate_function", 1);
  if (aggregate < 0 || aggregate >= std::ssize(kAggregateNames)) refuse("aggregate_function {}", aggregate);
  const int64_t transform = node.integer("post_transform", 0);
  if (transform < 0 || transform > static_cast<int>(Transform::Probit))
    refuse("post_transform {}", transform);
  const DType dtype = node.in().dtype();
  const Expr y =
      evaluate(node, read_indexed_trees(node), aggregate, dtype == DType::Float64 ? dtype : DType::Float32);
  return {transformed(y, static_cast<Transform>(transform)).cast(dtype)};
}

}  // namespace

void add_ml_tree_operators(Operators& operators) {
  operators.add({
      {"TreeEnsemble", ensemble, Keeps::DType},
      {"TreeEnsembleClassifier", classifier},
      {"TreeEnsembleRegressor", regressor},
  });
}

}  // namespace axil::onnx
