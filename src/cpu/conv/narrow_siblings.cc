// A detector's heads are convolutions of one image with a few filters each, which leave most of a vector
// empty. Together they fill it. Each then becomes a slice of the one result.
#include <algorithm>
#include <map>
#include <utility>

#include "base/rounding.h"
#include "cpu/lowering.h"
#include "graph/analysis.h"
#include "graph/readers.h"
#include "kernels/target.h"
#include "ops/layers/conv.h"
#include "ops/movement/views.h"

namespace axil::cpu {
namespace {

using namespace ops;

/// Convolutions with the same window, by their places in the graph.
using Siblings = std::vector<size_t>;

class NarrowSiblingJoiner {
 public:
  NarrowSiblingJoiner(ir::Graph& graph, simplify::Journal& journal)
      : graph_(graph), journal_(journal), b_(graph, journal.folding_budget) {}

  void run() {
    const std::map<size_t, std::vector<Siblings>> layers_from = find_layers();
    if (layers_from.empty()) return;
    nodes_ = std::exchange(graph_.nodes, {});
    for (size_t i = 0; i < nodes_.size(); ++i) {
      const auto layers = layers_from.find(i);
      if (layers != layers_from.end() && journal_.applied != journal_.limit) join(layers->second);
      for (const ir::Value output : nodes_[i].outputs)
        graph_[output].producer = static_cast<int>(graph_.nodes.size());
      graph_.nodes.push_back(std::move(nodes_[i]));
    }
    ir::remove_dead_nodes(graph_);
  }

 private:
  int64_t filters_of(const Node& node) const { return b_.dim(node.inputs[1], 0).value(); }

  /// Null unless it has constant weights and fewer filters than a vector has lanes.
  const Conv* as_narrow(const Node& node) const {
    const auto* conv = node.op.as<Conv>();
    if (conv == nullptr || b_.dtype(node.outputs[0]) != DType::Float32 || b_.is_constant(node.inputs[0]))
      return nullptr;
    const bool is_fixed =
        b_.is_constant(node.inputs[1]) && (!node.input(2) || b_.is_constant(node.inputs[2]));
    return is_fixed && filters_of(node) > 0 && filters_of(node) < kernels::lanes() ? conv : nullptr;
  }

  /// Dot products are quicker for very few filters.
  bool saves_vectors(const Siblings& siblings) const {
    int64_t filters = 0;
    for (const size_t i : siblings) filters += filters_of(graph_.nodes[i]);
    return 2 * filters >= kernels::lanes() && divide_up(filters, kernels::lanes()) < std::ssize(siblings);
  }

  /// Empty unless each result goes to a depthwise convolution alone, and those have the same window.
  Siblings depthwise_after(const Siblings& siblings, const ir::Readers& readers) const {
    Siblings followers;
    for (const size_t i : siblings) {
      const Node& node = graph_.nodes[i];
      const Node* reader = readers.only(node.outputs[0]);
      const Conv* conv = reader != nullptr ? as_narrow(*reader) : nullptr;
      if (conv == nullptr || conv->groups != filters_of(node) || conv->groups != filters_of(*reader))
        return {};
      followers.push_back(reader - graph_.nodes.data());
      if (conv->window != graph_.nodes[followers[0]].op.as<Conv>()->window) return {};
    }
    return followers;
  }

  /// The layers that are to be joined, by the place of their first node.
  std::map<size_t, std::vector<Siblings>> find_layers() const {
    std::map<int, Siblings> by_data;
    for (size_t i = 0; i < graph_.nodes.size(); ++i) {
      const Conv* conv = as_narrow(graph_.nodes[i]);
      if (conv == nullptr || conv->groups != 1) continue;
      Siblings& siblings = by_data[graph_.nodes[i].inputs[0].id];
      if (siblings.empty() || graph_.nodes[siblings[0]].op->equals(graph_.nodes[i].op)) siblings.push_back(i);
    }
    std::erase_if(by_data, [&](const auto& entry) { return !saves_vectors(entry.second); });
    if (by_data.empty()) return {};

    const ir::Readers readers(graph_);
    std::map<size_t, std::vector<Siblings>> layers_from;
    for (const auto& [data, siblings] : by_data) {
      std::vector<Siblings>& layers = layers_from[siblings[0]];
      for (Siblings layer = siblings; !layer.empty(); layer = depthwise_after(layer, readers))
        layers.push_back(layer);
    }
    return layers_from;
  }

  ir::Value add_joined(const Siblings& layer, ir::Value x, bool is_depthwise) {
    ir::Values weights;
    ir::Values biases;
    ir::Origins origins;
    for (const size_t i : layer)
      origins.insert(origins.end(), nodes_[i].origins.begin(), nodes_[i].origins.end());
    b_.set_origins(origins);
    for (const size_t i : layer) {
      const Node& node = nodes_[i];
      weights.push_back(node.inputs[1]);
      biases.push_back(node.input(2) ? node.inputs[2] : full(b_, {filters_of(node)}, 0, DType::Float32));
    }
    const Conv conv{nodes_[layer[0]].op.as<Conv>()->window, is_depthwise ? b_.dim(x, 1).value() : 1};
    return b_.add(conv, {x, concat(b_, weights, 0), concat(b_, biases, 0)});
  }

  /// The nodes of the last layer become slices, and nothing needs those before them any more.
  void join(std::span<const Siblings> layers) {
    ir::Value y = add_joined(layers[0], nodes_[layers[0][0]].inputs[0], false);
    for (const Siblings& layer : layers.subspan(1)) y = add_joined(layer, y, true);
    ++journal_.applied;
    if (journal_.log != nullptr)
      journal_.log->push_back(str("narrow siblings at {}", ir::label(b_.origins())));

    int64_t start = 0;
    for (const size_t i : layers.back()) {
      const int64_t count = filters_of(nodes_[i]);
      nodes_[i].op = Slice{1, start, count};
      nodes_[i].inputs = {y};
      start += count;
    }
  }

  ir::Graph& graph_;
  simplify::Journal& journal_;
  ir::Builder b_;
  std::vector<Node> nodes_;  // as they were, while the graph is filled again
};

}  // namespace

void join_narrow_siblings(ir::Graph& graph, simplify::Journal& journal) {
  NarrowSiblingJoiner(graph, journal).run();
}

}  // namespace axil::cpu
