// A product with weights of a few bits. They stay packed, and each piece is dequantised just before its use.
#include <algorithm>

#include "cpu/gemm/operators.h"
#include "kernels/gemm/gemm.h"
#include "kernels/scratch.h"
#include "ops/packed_matmul.h"

namespace axil::cpu {
namespace {

using namespace ops;

/// uint8 [N, blocks, bytes] -> the same bits as [N, words].
struct AsWords {
  static constexpr std::string_view kName = "AsWords";

  static Types infer(Inference& in) {
    return {{DType::UInt32, Dims{in.shape(0)[0], floor_div(in.shape(0)[1] * in.shape(0)[2], 4)}}};
  }
  static void run(const Call& call) {
    std::copy_n(call.in().bytes(), call.in().byte_size(), call.out().bytes());
  }
};

/// Packed zero points, as floats [N, blocks].
ir::Value unpack_zeros(Rewriter& r, ir::Value packed, int bits, const Dim& blocks) {
  std::vector<int> shifts;
  for (int shift = 0; shift < 8; shift += bits) shifts.push_back(shift);
  const ir::Value by = r.constant(Tensor::of({std::ssize(shifts)}, shifts, DType::UInt8));
  const ir::Value shifted = r.add_folded(Binary{BinaryKind::ShiftRight}, {unsqueeze(r, packed, {2}), by});
  const ir::Value zeros = flatten(r, binary(r, BinaryKind::And, shifted, (1 << bits) - 1.0), 1);
  return cast(r, slice(r, zeros, 1, 0, blocks), DType::Float32);
}

Replacement lower_block_quantized(Rewriter& r, const Node& node, const PackedMatMul& op) {
  const std::optional<Shape> scales = to_shape(r.shape(node.inputs[2]));
  if (!is_float32(r, node.outputs[0]) || op.block * op.bits % 32 != 0 || !scales ||
      element_count(*scales) == 0)
    return {};
  ir::Value zeros = node.input(3);
  if (zeros && r.dtype(zeros) == DType::UInt8) zeros = unpack_zeros(r, zeros, op.bits, (*scales)[1]);
  const auto panels = [&](ir::Value rows) { return rows ? PackedWeights{}.pack(r, swapaxes(r, rows, 0, 1)) : rows; };
  const PackedWeights weights{op.bits == 2 ? DType::UInt2 : op.bits == 4 ? DType::UInt4 : DType::UInt8};
  const ir::Value words = weights.pack(r, swapaxes(r, r.add(AsWords{}, {node.inputs[1]}), 0, 1));
  return r.add(BlockQuantizedGemm{r.shape(node.outputs[0]), weights, op.block},
               {node.inputs[0], words, {}, {}, panels(node.inputs[2]), panels(zeros)});
}

}  // namespace

Types BlockQuantizedGemm::infer(Inference& in) const {
  weights.expect(in, kWeights);
  for (const Input input : {kScales, kZeros}) {
    if (in.has(input)) PackedWeights{}.expect(in, input);
  }
  return float32_of(shape);
}

void BlockQuantizedGemm::run(const Call& call) const {
  const int bits = bits_of(weights.element);
  const int64_t depth = call.in(kData).dim(-1);
  const int64_t columns = call.out().dim(-1);
  const int64_t width = kernels::panel_width();
  const int64_t blocks = call.in(kScales).dim(1);
  const int64_t slice = round_up(128, block);
  const kernels::GemmBlock whole{.a = floats(call, kData),
                                 .a_stride = depth,
                                 .panel_stride = 0,
                                 .c = call.out().data<float>(),
                                 .c_stride = columns,
                                 .bias = floats(call, kBias),
                                 .addend = floats(call, kAddend),
                                 .addend_stride = columns};
  const auto run_block = [&](const kernels::GemmPartition::Block& task) {
    const auto& [item, row, rows, first, count] = task;
    // Enough columns at once to keep the multipliers busy on a single row.
    const int64_t band = std::max<int64_t>(width, 64);
    float* middle = kernels::scratch<float>(kernels::Scratch::Task, width + band * slice);
    float* panels = std::fill_n(middle, width, static_cast<float>(1 << (bits - 1)));
    for (int64_t column = first; column < first + count; column += band) {
      kernels::GemmBlock part =
          kernels::part_of(whole, {item, row, rows, column, std::min(band, first + count - column)});
      part.b = panels;
      part.panel_stride = slice * width;
      for (int64_t k = 0; k < depth; k += slice) {
        part.depth = std::min(slice, depth - k);
        for (int64_t j = 0; j < part.columns; j += width) {
          for (int64_t i = 0; i < part.depth; i += block) {
            const int64_t index = (column + j) * blocks + (k + i) / block * width;
            kernels::dequantize_panel(
                bits, call.in(kWeights).data<uint32_t>() + index * block * bits / 32,
                block, floats(call, kScales) + index,
                call.has(kZeros) ? floats(call, kZeros) + index : middle, panels + j * slice + i * width);
          }
        }
        if (k + slice >= depth) part.activation = epilogue.activation;
        kernels::multiply(part);
        part.a += slice;
        part.bias = nullptr;
        part.addend = part.c;
      }
    }
  };
  kernels::for_each_block({1, call.out().size() / columns, columns, depth}, call.threads, run_block);
}

Rules block_quantized_rules() { return {rule<lower_block_quantized>("block-quantised GEMM")}; }

}  // namespace axil::cpu
