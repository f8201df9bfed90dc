#include "ops/analysis/layouts.h"

#include <algorithm>
#include <array>
#include <unordered_map>
#include <unordered_set>

#include "base/error.h"
#include "ops/analysis/alignment.h"
#include "ops/elementwise/elementwise.h"
#include "ops/elementwise/quantize.h"
#include "ops/layers/conv.h"
#include "ops/layers/matmul.h"
#include "ops/layers/normalize.h"
#include "ops/layers/resize.h"
#include "ops/layers/rnn.h"
#include "ops/movement/indexing.h"
#include "ops/movement/joining.h"
#include "ops/movement/views.h"
#include "ops/numerics/reduce.h"

namespace axil::ops {
namespace {

class LayoutSolver {
 public:
  explicit LayoutSolver(const ir::Graph& graph) : graph_(graph), layouts_(graph.values.size()) {}

  std::vector<Layout> solve() && {
    for (const ir::NamedValue& input : graph_.inputs) offer(input.value, input.layout);
    for (const ir::Node& node : graph_.nodes) seed(node);
    for (auto node = graph_.nodes.rbegin(); node != graph_.nodes.rend(); ++node) {
      if (is_embedding(*node)) name_tokens(*node);
      spread(*node);
    }
    for (const ir::Node& node : graph_.nodes) spread(node);
    compare_ports();
    return std::move(layouts_);
  }

 private:
  int rank(Value value) const {
    const Type& type = graph_[value].type;
    return type.shape ? static_cast<int>(type.shape->size()) : -1;
  }

  void offer(Value value, const Layout& layout) {
    if (!value || graph_[value].constant || layouts_[value.id].defined()) return;
    if (std::ssize(layout.letters()) == rank(value)) layouts_[value.id] = layout;
  }

  void seed(const ir::Node& node) {
    if (is_any<Conv, ConvTranspose, Pool>(node.op) && rank(node.inputs[0]) <= 5) {
      constexpr std::array kImages{"NCW", "NCHW", "NCDHW"};
      for (const Value value : {node.inputs[0], node.outputs[0]}) {
        if (rank(value) >= 3) offer(value, Layout(kImages[rank(value) - 3]));
      }
    } else if (is_any<Rnn>(node.op)) {
      offer(node.inputs[0], Layout("TNC"));
    }
  }

  bool is_embedding(const ir::Node& node) const {
    const auto* gather = node.op.as<Gather>();
    if (gather == nullptr || gather->axis != 0 || rank(node.inputs[0]) != 2) return false;
    const ir::Node* source = graph_.producer(node.inputs[0]);
    return graph_[node.inputs[0]].constant || (source != nullptr && source->inputs.empty());
  }

  /// Tokens have their batch first, unless a recurrent layer takes their vectors as they are.
  void name_tokens(const ir::Node& embedding) {
    offer(embedding.outputs[0], Layout::NTC);
    offer(embedding.inputs[1],
          layouts_[embedding.outputs[0].id] == Layout("TNC") ? Layout("TN") : Layout::NT);
  }

  void spread(const ir::Node& node) {
    if (node.inputs.empty() || node.outputs.empty()) return;
    const Value result = node.outputs[0];
    if (const auto* transpose = node.op.as<Transpose>()) {
      offer(result, layouts_[node.inputs[0].id].permuted(transpose->order));
      offer(node.inputs[0], layouts_[result.id].permuted(inverse(transpose->order)));
      return;
    }
    const bool all_inputs = is_elementwise(node.op) || is_any<Concat>(node.op);
    if (!all_inputs &&
        !is_any<Slice, Pad, Resize, Reduce, Norm, Softmax, MatMul, Quantize, Dequantize>(node.op))
      return;
    for (const Value input : std::span(node.inputs).first(all_inputs ? node.inputs.size() : 1)) {
      offer(result, layouts_[input.id]);
      offer(input, layouts_[result.id]);
    }
  }

  /// A mask has the layout of the tokens that it goes with, and a row of scores for each sample is NC.
  void compare_ports() {
    std::unordered_map<std::string, Layout> by_shape;
    std::unordered_set<std::string> batch_sizes;
    for (const ir::NamedValue& input : graph_.inputs) {
      const Layout& layout = layouts_[input.value.id];
      if (!layout.defined()) continue;
      const Dims& shape = *graph_[input.value].type.shape;
      by_shape.emplace(str("{}", shape), layout);
      if (const std::optional<int> batch = layout.axis('N')) batch_sizes.insert(to_string(shape[*batch]));
    }
    for (const ir::NamedValue& input : graph_.inputs) {
      if (rank(input.value) >= 0) offer(input.value, by_shape[str("{}", *graph_[input.value].type.shape)]);
    }
    for (const ir::NamedValue& output : graph_.outputs) {
      const int axes = rank(output.value);
      if (axes >= 1 && batch_sizes.contains(to_string(graph_[output.value].type.shape->front())))
        offer(output.value, axes == 1 ? Layout::N : Layout("NC"));
    }
  }

  const ir::Graph& graph_;
  std::vector<Layout> layouts_;
};

}  // namespace

std::vector<Layout> infer_layouts(const ir::Graph& graph) { return LayoutSolver(graph).solve(); }

}  // namespace axil::ops
