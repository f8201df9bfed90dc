// Products in float64 and integers, and stacks of tiny ones.
#include "kernels/gemm/typed.h"

#include "base/parallel.h"
#include "cpu/element_types.h"
#include "cpu/gemm/operators.h"
#include "kernels/gemm/gemm.h"
#include "ops/layers/matmul.h"

namespace axil::cpu {
namespace {

using namespace ops;

/// x [..., M, K] times packed matrices.
struct TypedGemm {
  static constexpr std::string_view kName = "TypedGemm";
  static bool is_tuned() { return true; }

  Dims shape;
  PackedWeights weights;

  Types infer(Inference& in) const {
    weights.expect(in, kWeights);
    return {{weights.element, shape}};
  }
  std::string describe() const { return to_string(weights.element); }
  static Dim flops(const Signature& in, const Dims& output) { return Gemm::flops(in, output); }

  void run(const Call& call) const {
    const GemmOperands operands(call);
    const auto size = static_cast<int64_t>(size_of(weights.element));
    kernels::for_each_block(operands.shape, call.threads, [&](const kernels::GemmPartition::Block& part) {
      const int64_t a = operands.a_offset(part.item) + part.first_row * operands.shape.depth;
      const int64_t b = operands.b_offset(part.item) + part.first_column * operands.shape.depth;
      const int64_t c =
          operands.c_offset(part.item) + part.first_row * operands.shape.columns + part.first_column;
      kernels::multiply_typed({.dtype = weights.element,
                               .rows = part.rows,
                               .columns = part.columns,
                               .depth = operands.shape.depth,
                               .a = call.in(kData).bytes() + a * size,
                               .a_stride = operands.shape.depth,
                               .b = call.in(kWeights).bytes() + b * size,
                               .c = call.out().bytes() + c * size,
                               .c_stride = operands.shape.columns});
    });
  }
};

/// Both operands have the whole batch.
struct SmallGemms {
  static constexpr std::string_view kName = "SmallGemms";
  static bool is_tuned() { return true; }

  static Types infer(Inference& in) { return MatMul::infer(in); }
  static Dim flops(const Signature& in, const Dims& output) { return MatMul::flops(in, output); }

  static void run(const Call& call) {
    const int64_t rows = call.out().dim(-2);
    const int64_t columns = call.out().dim(-1);
    const int64_t depth = call.in().dim(-1);
    parallel_ranges(call.out().size() / (rows * columns), rows * (depth + 4), call.threads,
                    [&](int64_t begin, int64_t end) {
                      kernels::multiply_small(floats(call, 0) + begin * rows * depth,
                                              floats(call, 1) + begin * depth * columns,
                                              call.out().data<float>() + begin * rows * columns, end - begin,
                                              rows, columns, depth);
                    });
  }
};

Replacement lower_small_products(Rewriter& r, const Node& node, const MatMul& /*op*/) {
  const Dims a = r.shape(node.inputs[0]);
  const Dims b = r.shape(node.inputs[1]);
  const std::optional<Shape> sizes = to_shape(Dims{a.end()[-2], a.back(), b.back()});
  if (!is_float32(r, node.outputs[0]) || a.size() < 3 || !sizes ||
      !std::equal(a.begin(), a.end() - 2, b.begin(), b.end() - 2))
    return {};
  constexpr int64_t kLargestSide = 16;
  constexpr int64_t kMostSteps = 96;
  const bool is_small = std::ranges::max(*sizes) <= kLargestSide && (*sizes)[0] * (*sizes)[1] <= kMostSteps;
  return is_small ? r.add(SmallGemms{}, node.inputs) : ir::Value{};
}

Replacement lower_typed_product(Rewriter& r, const Node& node, const MatMul& /*op*/) {
  const DType result = r.dtype(node.outputs[0]);
  const DType dtype = machine_type_for(result);
  if (!is_machine_type(dtype) || dtype == DType::Float32) return {};
  const auto centred = [&](size_t operand) {
    const ir::Value wide = cast(r, node.inputs[operand], dtype);
    return node.input(operand + 2) ? sub(r, wide, cast(r, node.input(operand + 2), dtype)) : wide;
  };
  const PackedWeights weights{dtype};
  return cast(r,
              r.add(TypedGemm{r.shape(node.outputs[0]), weights}, {centred(0), weights.pack(r, centred(1))}),
              result);
}

}  // namespace

Rules typed_gemm_rules() {
  return {rule<lower_small_products>("stack of small products"),
          rule<lower_typed_product>("GEMM in another type")};
}

}  // namespace axil::cpu
