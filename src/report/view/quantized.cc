#include "report/view/quantized.h"

#include <algorithm>

#include "graph/analysis.h"
#include "graph/folding.h"
#include "ops/elementwise/elementwise.h"
#include "ops/elementwise/quantize.h"
#include "ops/layers/conv.h"
#include "ops/layers/matmul.h"
#include "ops/movement/indexing.h"

namespace axil::report {
namespace {

bool is_binary(const ir::Node* node, ops::Binary::Kind kind) {
  const ops::Binary* binary = node != nullptr ? node->op.as<ops::Binary>() : nullptr;
  return binary != nullptr && binary->kind == kind;
}

bool keeps_values(const ir::Node& node) {
  return node.op->mode() == ir::Op::Mode::View || node.op.as<ops::Cast>() != nullptr;
}

class QuantizedWeightFinder {
 public:
  QuantizedWeightFinder(const ir::Graph& graph, QuantizedWeights& found) : graph_(graph), found_(found) {}

  void visit(const ir::Node& node) {
    if (const auto* packing = node.op.as<ops::PackedMatMul>()) {
      add_packed(node, *packing);
    } else if (node.op.as<ops::Dequantize>() != nullptr) {
      add_dequantized(node);
      add_factor(node.inputs[0], node.inputs[1], true);
    } else if (is_binary(&node, ops::Binary::Kind::Mul)) {
      add_factor(node.inputs[0], node.inputs[1], false);
    }
  }

 private:
  ir::ConstantPtr constant(ir::Value value) const { return value ? graph_[value].constant : nullptr; }

  /// Goes back through first inputs for as long as `passes` says so.
  ir::Value source(ir::Value value, bool (*passes)(const ir::Node&)) const {
    for (const ir::Node* node = graph_.producer(value); node != nullptr && passes(*node);) {
      value = node->inputs[0];
      node = graph_.producer(value);
    }
    return value;
  }

  /// `codes` may be a view of the stored tensor, but must show all of it.
  void add(ir::Value codes, ir::Value zero, QuantizedWeight weight) {
    weight.codes = constant(codes);
    weight.zero = constant(zero);
    const ir::ConstantPtr stored = constant(source(codes, keeps_values));
    const bool is_known = stored && weight.codes && weight.scale && (!zero || weight.zero);
    if (is_known && stored->size() == weight.codes->size()) found_.try_emplace(stored, std::move(weight));
  }

  void add_packed(const ir::Node& node, const ops::PackedMatMul& packing) {
    const Dim& depth = graph_[node.inputs[0]].type.shape->back();
    if (!depth.is_constant()) return;
    add(node.inputs[1], node.input(3),
        {.scale = constant(node.inputs[2]), .packing = packing, .depth = depth.value()});
  }

  void add_dequantized(const ir::Node& node) {
    const ir::ConstantPtr scale = constant(node.inputs[1]);
    if (!scale) return;
    // One scale holds for all of a table, of which the model may dequantise only the rows that it looks up.
    const auto is_lookup = [](const ir::Node& step) {
      return step.op->mode() == ir::Op::Mode::View || step.op.as<ops::Gather>() != nullptr;
    };
    const ir::Value codes = scale->shape().empty() ? source(node.inputs[0], is_lookup) : node.inputs[0];
    add(codes, node.input(2), {.scale = scale, .scale_shape = scale->shape()});
  }

  /// The sums of a product in integers are scaled afterwards, by the input's scale times the weight's.
  /// `is_ordered` tells that the weight's is the second. Otherwise it has to be the only constant one.
  void add_factor(ir::Value sums, ir::Value unit, bool is_ordered) {
    const ir::Node* product = graph_.producer(source(sums, [](const ir::Node& step) {
      return keeps_values(step) || is_binary(&step, ops::Binary::Kind::Add);
    }));
    if (product == nullptr) return;
    const bool is_conv = product->op.as<ops::Conv>() != nullptr;
    if (!is_conv && product->op.as<ops::MatMul>() == nullptr) return;
    const ir::ConstantPtr codes = constant(product->inputs[1]);
    const ir::Node* scales = graph_.producer(source(unit, keeps_values));
    if (!codes || bits_of(codes->dtype()) > 8 || !is_binary(scales, ops::Binary::Kind::Mul)) return;

    const ir::ConstantPtr first = constant(scales->inputs[0]);
    const ir::ConstantPtr second = constant(scales->inputs[1]);
    const ir::ConstantPtr scale = second ? second : first;
    if (!scale || (first && second && !is_ordered)) return;
    Shape scale_shape(codes->shape().size(), 1);
    const size_t channels = is_conv ? 0 : scale_shape.size() - 1;
    scale_shape[channels] = scale->size();
    if (scale->size() != 1 && scale->size() != codes->shape()[channels]) return;
    add(product->inputs[1], product->input(is_conv ? 4 : 3), {.scale = scale, .scale_shape = scale_shape});
  }

  const ir::Graph& graph_;
  QuantizedWeights& found_;
};

/// A few rows at a time, since the plain kernel holds several copies in float64.
Tensor dequantized(const Tensor& codes, const Tensor& scale, const Tensor& zero) {
  constexpr int64_t kElementsAtOnce = 1 << 14;
  Tensor values = Tensor::empty(DType::Float32, codes.shape());
  const int64_t rows = codes.dim(0);
  const int64_t row_size = codes.size() / rows;
  const int64_t stride = std::max<int64_t>(kElementsAtOnce / row_size, 1);
  for (int64_t row = 0; row < rows; row += stride) {
    const auto part = [&](const Tensor& whole) {
      if (!whole.defined() || whole.size() == 1) return whole;
      return whole.broadcast_to(codes.shape()).slice(0, row, std::min(stride, rows - row));
    };
    const Tensor some = part(codes);
    const Type type{DType::Float32, to_dims(some.shape())};
    const Tensor result = ir::run_once(ops::Dequantize{}, {some, part(scale), part(zero)}, {type})[0];
    std::copy_n(result.data<float>(), result.size(), values.data<float>() + row * row_size);
  }
  return values;
}

}  // namespace

Tensor QuantizedWeight::values() const {
  const Tensor zeros = zero ? zero->load() : Tensor();
  if (packing) return packing->unpack(codes->load(), scale->load(), zeros, depth);
  return dequantized(codes->load(), scale->load().cast(DType::Float32).reshape(scale_shape), zeros);
}

QuantizedWeights find_quantized_weights(const ir::Graph& graph) {
  QuantizedWeights found;
  ir::for_each_node(graph, [&](const ir::Graph& around, const ir::Node& node) {
    QuantizedWeightFinder(around, found).visit(node);
  });
  return found;
}

}  // namespace axil::report
