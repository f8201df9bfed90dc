// Every core operator on numbers, in every type that it takes, is lowered to tuned steps.
#include <gmock/gmock.h>

#include <functional>

#include "axil/error.h"
#include "cpu/against_plain.h"
#include "cpu/windows.h"
#include "ops/analysis/alignment.h"
#include "ops/elementwise/quantize.h"
#include "ops/layers/boxes.h"
#include "ops/layers/conv.h"
#include "ops/layers/matmul.h"
#include "ops/layers/normalize.h"
#include "ops/layers/packed_matmul.h"
#include "ops/layers/resize.h"
#include "ops/layers/rnn.h"
#include "ops/layers/rotary.h"
#include "ops/layers/sample.h"
#include "ops/movement/append.h"
#include "ops/movement/indexing.h"
#include "ops/numerics/determinant.h"
#include "ops/numerics/fourier.h"

namespace axil::cpu {
namespace {

using namespace ops;

/// Models only store or hash the others: uint64, text, and types of 8 bits or fewer that are not bytes.
constexpr std::array kCommonTypes{DType::Bool,    DType::Int8,     DType::UInt8,   DType::Int16,
                                  DType::UInt16,  DType::Int32,    DType::UInt32,  DType::Int64,
                                  DType::Float16, DType::BFloat16, DType::Float32, DType::Float64};

/// An input of a sample node. Without a type of its own, it takes each in turn.
struct Operand {
  Shape shape;
  DType dtype = DType::Undefined;
};

struct SampleNode {
  ir::Op op;
  std::vector<Operand> operands;
};

std::vector<SampleNode> sample_nodes() {
  const Operand matrix{{8, 8}};
  const Operand image{{1, 8, 8, 8}};
  const Operand filters{{8, 8, 3, 3}};
  const Operand indices{{8, 8}, DType::Int64};
  const Operand tuples{{8, 1}, DType::Int64};
  std::vector<SampleNode> nodes{
      {Where{}, {{{8, 8}, DType::Bool}, matrix, matrix}},
      {Quantize{DType::Int8}, {matrix, {}}},
      {Dequantize{}, {{{8, 8}, DType::Int8}, {{8}}}},
      {Dequantize{}, {matrix, {{}, DType::Float32}}},
      {TopK{1, 3}, {matrix}},
      {Accumulate{1}, {matrix}},
      {Fourier{}, {{{8, 2}}}},
      {Determinant{}, {matrix}},
      {MatMul{}, {matrix, matrix}},
      {PackedMatMul{4, 8}, {matrix, {{8, 1, 4}, DType::UInt8}, {{8, 1}}}},
      {Attention{1}, {matrix, matrix, matrix}},
      {Rotary{4}, {matrix, {{8, 4}}, {{8, 4}}}},
      {Append{1, 16}, {matrix, matrix}},
      {Conv{padded(3)}, {image, filters}},
      {ConvTranspose{padded(3, 2)}, {image, filters}},
      {Pool{Pool::Kind::Max, padded(3)}, {image}},
      {Pool{Pool::Kind::Max, padded(3), true}, {image}},
      {Pool{Pool::Kind::Average, padded(3)}, {image}},
      {Softmax{1}, {matrix}},
      {Norm{1, 1e-5}, {matrix}},
      {Resize{{{1, 20}}, Resize::Filter::Linear}, {matrix}},
      {Sample{}, {image, {{1, 8, 2}}}},
      {BoxPool{BoxPool::Kind::Average, 2, 2}, {image, {{1, 4}}, {{1}, DType::Int64}}},
      {Rnn{Rnn::Cell::Lstm}, {{{3, 1, 8}}, {{1, 32, 8}}, {{1, 32, 8}}}},
      {Gather{}, {matrix, indices}},
      {GatherElements{}, {matrix, indices}},
      {GatherND{}, {matrix, tuples}},
      {ScatterElements{0, ScatterMode::Add}, {matrix, indices, matrix}},
      {ScatterND{}, {matrix, tuples, matrix}},
  };
  for (int kind = 0; kind <= static_cast<int>(UnaryKind::Not); ++kind)
    nodes.push_back({Unary{static_cast<UnaryKind>(kind), 0.5, 2}, {matrix}});
  for (int kind = 0; kind <= static_cast<int>(BinaryKind::ShiftRight); ++kind)
    nodes.push_back({Binary{static_cast<BinaryKind>(kind)}, {matrix, matrix}});
  for (int kind = 0; kind <= static_cast<int>(ReduceKind::Max); ++kind)
    nodes.push_back({Reduce{static_cast<ReduceKind>(kind), {1}}, {matrix}});
  for (const DType to : kCommonTypes) nodes.push_back({Cast{to}, {matrix}});
  return nodes;
}

/// Why a plain step is accepted here, or nothing.
std::string_view excuse(const ir::Op& op, DType dtype) {
  if (op.as<Determinant>() != nullptr) return "models take the determinants of a few tiny matrices";
  if (const auto* cast = op.as<Cast>();
      cast != nullptr && is_half(cast->to) && bits_of(dtype) >= 32 && dtype != DType::Float32)
    return "a detour through float32 would round twice";
  const auto* pool = op.as<Pool>();
  const bool is_for_images = is_any<Sample, BoxPool>(op) || (pool != nullptr && pool->indices);
  if (is_for_images && dtype != DType::Float32 && !is_half(dtype))
    return "detectors and warps are trained in 32 bits or fewer";
  const bool averages = pool != nullptr && pool->kind != Pool::Kind::Max;
  const bool is_byte = dtype == DType::Int8 || dtype == DType::UInt8;
  if (is_any<Conv, Pool>(op) && !is_float(dtype) && (averages || !is_byte))
    return "no format has such a layer";
  if (is_any<Quantize, PackedMatMul>(op) && dtype == DType::Float64) return "no quantiser writes float64";
  return {};
}

/// False if the operator does not take the type.
bool draw_node(Sketch& s, const SampleNode& node, DType dtype) {
  Values inputs;
  for (const Operand& operand : node.operands)
    inputs.push_back(
        s.input(Tensor::zeros(operand.dtype == DType::Undefined ? dtype : operand.dtype, operand.shape)));
  try {
    for (const Value result : s.b.add_multi(node.op, inputs)) s.output(result);
    return true;
  } catch (const Error&) {
    return false;
  }
}

TEST(Lowering, LeavesNoPlainStepWithoutAReason) {
  for (const SampleNode& node : sample_nodes()) {
    SCOPED_TRACE(str("{} {}", node.op->name(), node.op->describe()));
    int types_taken = 0;
    for (const DType dtype : kCommonTypes) {
      Sketch s;
      if (!draw_node(s, node, dtype)) continue;
      ++types_taken;
      if (!excuse(node.op, dtype).empty()) continue;
      EXPECT_THAT(plain_steps(*Program::compile(s.graph, {.strict_rules = true})), testing::IsEmpty())
          << to_string(dtype);
    }
    EXPECT_GT(types_taken, 0);
  }
}

}  // namespace
}  // namespace axil::cpu
