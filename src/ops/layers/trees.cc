// A walk down a tree is a chain of loads, and its branches cannot be predicted. So several walks go side by
// side, without a branch, and a block of rows passes through each tree while that is in the cache.
#include "ops/layers/trees.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <variant>

#include "base/parallel.h"
#include "base/rounding.h"
#include "base/watch.h"
#include "graph/inference.h"

namespace axil::ops {
namespace {

constexpr int kLanes = 8;
constexpr int kFeatureBits = 28;
constexpr int64_t kMostItems = (int64_t{1} << kFeatureBits) - 1;
constexpr int64_t kCyclesPerTree = 50;

}  // namespace

template <class T>
struct Forest {
  /// 16 bytes for float32. A leaf leads to itself, so a lane that has arrived can wait for the others.
  struct Node {
    T threshold;
    uint32_t feature : kFeatureBits;
    uint32_t outcomes : 4;
    std::array<uint32_t, 2> next;  // if false, if true; for a leaf, itself and its number
  };
  struct Vote {
    T weight;
    uint32_t target;
  };

  std::vector<Node> nodes;
  std::vector<uint32_t> roots;
  std::vector<uint32_t> first_votes{0};  // of each leaf, and then the end
  std::vector<Vote> votes;

  std::span<const Vote> votes_of(const Node& leaf) const {
    return {votes.data() + first_votes[leaf.next[1]], votes.data() + first_votes[leaf.next[1] + 1]};
  }
};

namespace {

void check_index(int64_t index, int64_t count, std::string_view what) {
  check(index >= 0 && index < count, "its trees refer to {} {}, which is not from 0 to {}", what, index,
        count - 1);
}

/// The nodes that can be reached, each tree depth first.
std::vector<int64_t> walking_order(const Trees& trees) {
  enum class State : uint8_t { New, Open, Done };
  std::vector<State> states(trees.nodes.size(), State::New);
  std::vector<int64_t> order;
  std::vector<std::pair<int64_t, bool>> pending;  // a node, and whether the walk is leaving it
  for (auto root = trees.roots.rbegin(); root != trees.roots.rend(); ++root)
    pending.emplace_back(*root, false);
  while (!pending.empty()) {
    const auto [index, is_leaving] = pending.back();
    pending.pop_back();
    check_index(index, std::ssize(trees.nodes), "node");
    if (is_leaving) states[index] = State::Done;
    check(states[index] != State::Open, "one of its trees has a cycle");
    if (states[index] == State::Done) continue;
    states[index] = State::Open;
    order.push_back(index);
    pending.emplace_back(index, true);
    if (const Trees::Node& node = trees.nodes[index]; !node.is_leaf())
      pending.insert(pending.end(), {{node.if_true, false}, {node.if_false, false}});
  }
  return order;
}

template <class T>
Forest<T> pack(const Trees& trees) {
  check(std::ssize(trees.nodes) <= kMostItems && trees.targets <= kMostItems,
        "it has more than {} nodes or targets", kMostItems);
  const std::vector<int64_t> order = walking_order(trees);
  std::vector<uint32_t> places(trees.nodes.size());
  for (uint32_t place = 0; place < order.size(); ++place) places[order[place]] = place;

  Forest<T> forest;
  forest.nodes.reserve(order.size());
  for (const int64_t root : trees.roots) forest.roots.push_back(places[root]);
  for (const int64_t index : order) {
    const Trees::Node& node = trees.nodes[index];
    if (!node.is_leaf()) {
      check_index(node.feature, kMostItems, "feature");
      forest.nodes.push_back({static_cast<T>(node.threshold),
                              static_cast<uint32_t>(node.feature),
                              node.outcomes,
                              {places[node.if_false], places[node.if_true]}});
      continue;
    }
    forest.nodes.push_back({0, 0, 0, {places[index], static_cast<uint32_t>(forest.first_votes.size() - 1)}});
    for (const auto [target, weight] : node.votes) {
      check_index(target, trees.targets, "target");
      // Most leaves of a classifier are pure, so this leaves them one vote.
      if (weight == 0 && trees.aggregate == Trees::Aggregate::Sum) continue;
      forest.votes.push_back({static_cast<T>(weight), static_cast<uint32_t>(target)});
    }
    forest.first_votes.push_back(static_cast<uint32_t>(forest.votes.size()));
  }
  return forest;
}

template <class T>
void unpack(const Forest<T>& forest, Trees& trees) {
  trees.roots.assign(forest.roots.begin(), forest.roots.end());
  for (const auto& node : forest.nodes) {
    Trees::Node& plain = trees.nodes.emplace_back();
    if (node.outcomes != 0) {
      plain = {static_cast<uint8_t>(node.outcomes), node.feature, node.threshold, node.next[1], node.next[0]};
      continue;
    }
    for (const auto [weight, target] : forest.votes_of(node)) plain.votes.push_back({target, weight});
  }
}

/// Moves each lane from its node down to a leaf. Lane i looks at the row that starts at x + i * step.
template <class T>
void descend(const Forest<T>& forest, std::array<uint32_t, kLanes>& lanes, const T* x, int64_t step) {
  const auto* nodes = forest.nodes.data();
  std::array<uint32_t, kLanes> at = lanes;
  for (uint32_t moving = 1; moving != 0;) {
    moving = 0;
#pragma GCC unroll 8
    for (int lane = 0; lane < kLanes; ++lane) {
      const auto& node = nodes[at[lane]];
      const T value = x[lane * step + node.feature];
      const int outcome = int{value <= node.threshold} + 2 * int{value >= node.threshold};
      at[lane] = node.next[node.outcomes >> outcome & 1];
      moving |= node.outcomes;
    }
  }
  lanes = at;
}

/// Each row meets the trees in their order, so that its sums do not depend on how rows are shared out.
template <class T, class Combine>
void score(const Forest<T>& forest, const T* x, int64_t rows, int64_t features, double* scores,
           int64_t targets, Combine combine) {
  const auto count_votes = [&](uint32_t leaf, int64_t row) {
    double* totals = scores + row * targets;
    for (const auto [weight, target] : forest.votes_of(forest.nodes[leaf]))
      totals[target] = combine(totals[target], weight);
  };
  std::array<uint32_t, kLanes> lanes{};
  const int64_t grouped = rows - rows % kLanes;
  for (size_t tree = 0; grouped > 0 && tree < forest.roots.size(); ++tree) {
    checkpoint();
    for (int64_t row = 0; row < grouped; row += kLanes) {
      lanes.fill(forest.roots[tree]);
      descend(forest, lanes, x + row * features, features);
      for (int lane = 0; lane < kLanes; ++lane) count_votes(lanes[lane], row + lane);
    }
  }
  // Where rows are too few to fill the lanes, trees do.
  for (size_t tree = 0; tree < forest.roots.size(); tree += kLanes) {
    checkpoint();
    const size_t count = std::min<size_t>(kLanes, forest.roots.size() - tree);
    for (int64_t row = grouped; row < rows; ++row) {
      for (size_t lane = 0; lane < kLanes; ++lane)
        lanes[lane] = forest.roots[tree + std::min(lane, count - 1)];
      descend(forest, lanes, x + row * features, 0);
      for (size_t lane = 0; lane < count; ++lane) count_votes(lanes[lane], row);
    }
  }
}

template <class T>
void run_forest(const Forest<T>& forest, Trees::Aggregate aggregate, const Call& call) {
  constexpr int64_t kBlockBytes = 256 << 10;  // of rows and their scores: part of a second-level cache
  const int64_t rows = call.in().dim(0);
  const int64_t features = call.in().dim(1);
  const int64_t targets = call.out().dim(1);
  const int threads =
      threads_worth(static_cast<double>(rows) * kCyclesPerTree * forest.roots.size(), call.threads);
  const int64_t fitting =
      1 + kBlockBytes / (features * int64_t{sizeof(T)} + targets * int64_t{sizeof(double)});
  const int64_t block = round_up(divide_up(rows, round_up(divide_up(rows, fitting), threads)), kLanes);

  parallel_for(divide_up(rows, block), threads, [&](int64_t index) {
    const int64_t first = index * block;
    const int64_t count = std::min(block, rows - first);
    const T* x = call.in().data<T>() + first * features;
    Elements<double> scores(count * targets);
    if (aggregate == Trees::Aggregate::Sum) {
      score(forest, x, count, features, scores.data(), targets, std::plus<double>());
    } else {
      std::ranges::fill(scores, NAN);
      score(forest, x, count, features, scores.data(), targets, [aggregate](double a, double b) {
        return aggregate == Trees::Aggregate::Min ? std::fmin(a, b) : std::fmax(a, b);
      });
      std::ranges::replace_if(scores, [](double total) { return std::isnan(total); }, 0.0);
    }
    call.out().slice(0, first, count).assign(scores);
  });
}

}  // namespace

struct TreeEnsemble::Packed {
  std::variant<Forest<float>, Forest<double>> forest;
  int64_t tree_count;
  int64_t targets;
  Trees::Aggregate aggregate;
  int64_t features = 1;  // a leaf looks at the first
};

TreeEnsemble::TreeEnsemble(const Trees& trees, DType input, DType result) : input_(input), result_(result) {
  Packed packed{{}, std::ssize(trees.roots), trees.targets, trees.aggregate};
  if (input == DType::Float32) {
    packed.forest = pack<float>(trees);
  } else {
    packed.forest = pack<double>(trees);
  }
  std::visit(
      [&](const auto& forest) {
        for (const auto& node : forest.nodes)
          packed.features = std::max<int64_t>(packed.features, node.feature + 1);
      },
      packed.forest);
  packed_ = std::make_shared<const Packed>(std::move(packed));
}

Trees TreeEnsemble::trees() const {
  Trees trees{.targets = packed_->targets, .aggregate = packed_->aggregate};
  std::visit([&](const auto& forest) { unpack(forest, trees); }, packed_->forest);
  return trees;
}

Types TreeEnsemble::infer(Inference& in) const {
  const Dims& shape = in.shape(0);
  check(shape.size() == 2, "it needs rows of features, but the input has shape {}", shape);
  in.expect_dtype(0, input_, "the input");
  in.require(Condition::at_least(shape[1], packed_->features), "at least {} features", packed_->features);
  return {{result_, Dims{shape[0], packed_->targets}}};
}

void TreeEnsemble::run(const Call& call) const {
  std::visit([&](const auto& forest) { run_forest(forest, packed_->aggregate, call); }, packed_->forest);
}

std::string TreeEnsemble::describe() const { return str("{} trees", packed_->tree_count); }

Dim TreeEnsemble::flops(const Signature& /*in*/, const Dims& output) const {
  return output[0] * packed_->tree_count;
}

}  // namespace axil::ops
