// A product with weights of a few bits. They stay packed, and each piece is dequantised just before its use.
#include <algorithm>

#include "base/parallel.h"
#include "cpu/gemm/operators.h"
#include "kernels/gemm/gemm.h"
#include "kernels/gemm/quantized_gemv.h"
#include "kernels/scratch.h"
#include "ops/elementwise/quantize.h"
#include "ops/layers/matmul.h"
#include "ops/layers/packed_matmul.h"

namespace axil::cpu {
namespace {

using namespace ops;

/// uint8 [N, blocks, bytes] -> the same bits as [N, words].
struct AsWords {
  static constexpr std::string_view kName = "AsWords";
  static bool is_tuned() { return true; }

  static Types infer(Inference& in) {
    return {{DType::UInt32, Dims{in.shape(0)[0], floor_div(in.shape(0)[1] * in.shape(0)[2], 4)}}};
  }
  static void run(const Call& call) {
    std::copy_n(call.in().bytes(), call.in().byte_size(), call.out().bytes());
  }
};

PackedWeights unsigned_weights(int bits) {
  return {bits == 2 ? DType::UInt2 : bits == 4 ? DType::UInt4 : DType::UInt8};
}

Replacement lower_block_quantized(Rewriter& r, const Node& node, const PackedMatMul& op) {
  const std::optional<Shape> scales = to_shape(r.shape(node.inputs[2]));
  if (!is_float32(r, node.outputs[0]) || op.block * op.bits % 32 != 0 || !scales ||
      element_count(*scales) == 0)
    return {};
  const ir::Value zeros = zero_points_as_floats(r, node, op.bits);
  const auto panels = [&](ir::Value rows) {
    return rows ? PackedWeights{}.pack(r, swapaxes(r, rows, 0, 1)) : rows;
  };
  const PackedWeights weights = unsigned_weights(op.bits);
  const ir::Value words = weights.pack(r, swapaxes(r, r.add(AsWords{}, {node.inputs[1]}), 0, 1));
  return r.add(BlockQuantizedGemm{r.shape(node.outputs[0]), weights, op.block},
               {node.inputs[0], words, {}, {}, panels(node.inputs[2]), panels(zeros)});
}

/// Integers [K, N] of up to 8 bits -> words [rows / per word, N] of unsigned ones, filled up to `rows`.
struct WordsOfRows {
  static constexpr std::string_view kName = "WordsOfRows";
  static bool is_tuned() { return true; }

  int64_t rows;

  Types infer(Inference& in) const {
    return {{DType::UInt32, Dims{rows * bits_of(in.dtype(0)) / 32, in.shape(0)[1]}}};
  }
  void run(const Call& call) const {
    const int bits = bits_of(call.in().dtype());
    const uint32_t flip = is_signed(call.in().dtype()) ? 1 << (bits - 1) : 0;
    const uint32_t mask = (1 << bits) - 1;
    const int64_t columns = call.in().dim(1);
    auto* words = call.out().data<uint32_t>();
    std::fill_n(words, call.out().size(), 0);
    for (int64_t row = 0; row < call.in().dim(0); ++row) {
      const uint8_t* from = bytes_of(call.in()) + row * columns;
      uint32_t* to = words + row * bits / 32 * columns;
      for (int64_t i = 0; i < columns; ++i) to[i] |= ((from[i] ^ flip) & mask) << (row * bits % 32);
    }
  }
  bool operator==(const WordsOfRows&) const = default;
};

/// Constant weights [K, N] that are dequantised as they are, or in blocks as [K / block, block, N].
simplify::Found<Dequantize> find_quantized_weights(const Rewriter& r, ir::Value weights) {
  const auto joined = r.find<Reshape>(weights);
  const auto found = r.find<Dequantize>(joined ? joined.input() : weights);
  if (!found || r.rank(weights) != 2 || r.rank(found.input()) != (joined ? 3 : 2) ||
      r.dim(found.input(), -1) != r.dim(weights, 1) || !is_integer(r.dtype(found.input())) ||
      bits_of(r.dtype(found.input())) > 8 || product(r.shape(weights)) == 0)
    return {};
  const auto is_shared_by_rows = [&](ir::Value parameter) {
    return !parameter || (r.is_constant(parameter) && (r.rank(parameter) < 2 || r.dim(parameter, -2) == 1));
  };
  return r.is_constant(found.input()) && is_shared_by_rows(found.input(1)) &&
                 is_shared_by_rows(found.input(2))
             ? found
             : simplify::Found<Dequantize>{};
}

Replacement lower_weight_only(Rewriter& r, const Node& node, const MatMul& /*op*/) {
  const auto found = is_float32(r, node.outputs[0]) ? find_quantized_weights(r, node.inputs[1])
                                                    : simplify::Found<Dequantize>{};
  if (!found) return {};
  const Dims shape = r.shape(node.inputs[1]);
  const DType dtype = r.dtype(found.input());
  const int bits = bits_of(dtype);
  constexpr int64_t kBlockOfWholeColumns = 128;
  const int64_t block = r.rank(found.input()) == 3 ? r.dim(found.input(), 1).value() : kBlockOfWholeColumns;
  if (block * bits % 32 != 0) return {};
  const int64_t blocks = divide_up(shape[0].value(), block);
  const auto for_each_block = [&](ir::Value parameter) {
    return PackedWeights{}.pack(
        r, reshape(r, r.add_folded(Expand{{blocks, 1, shape[1]}}, {parameter}), {blocks, shape[1]}));
  };

  // Signed weights become unsigned by adding the middle of their range, which is also the default zero point.
  const int middle = 1 << (bits - 1);
  const ir::Value given =
      found.input(2) ? cast(r, found.input(2), DType::Float32) : scalar(r, 0, DType::Float32);
  const ir::Value zeros = add(r, given, is_signed(dtype) ? middle : 0.0);
  const bool is_symmetric =
      std::ranges::all_of(r.load(zeros).to_vector<int>(), [&](int zero) { return zero == middle; });

  const PackedWeights weights = unsigned_weights(bits);
  const ir::Value words = r.add_folded(WordsOfRows{blocks * block}, {reshape(r, found.input(), shape)});
  return r.add(BlockQuantizedGemm{r.shape(node.outputs[0]), weights, block},
               {node.inputs[0],
                weights.pack(r, words),
                {},
                {},
                for_each_block(found.input(1)),
                is_symmetric ? ir::Value{} : for_each_block(zeros)});
}

/// So few rows would not repay writing the weights out as floats.
void run_as_gemvs(const BlockQuantizedGemm& op, const Call& call) {
  const int64_t depth = call.in(kData).dim(-1);
  const int64_t columns = call.out().dim(-1);
  const int64_t rows = call.out().size() / columns;
  const Tensor& words = call.in(kWeights);
  const int64_t width = words.dim(-1);
  const int64_t blocks = call.in(BlockQuantizedGemm::kScales).dim(1);
  const int64_t padded = blocks * op.block;
  parallel_ranges(words.dim(0), rows * padded * width / 12, call.threads, [&](int64_t begin, int64_t end) {
    float* sums = kernels::scratch<float>(kernels::Scratch::Task, width + rows * padded);
    float* x = sums + width;
    for (int64_t row = 0; row < rows; ++row)
      std::fill_n(std::copy_n(floats(call, kData) + row * depth, depth, x + row * padded), padded - depth,
                  0.0F);

    for (int64_t index = begin * rows; index < end * rows; ++index) {
      const int64_t column = index / rows * width;
      const int64_t start = index % rows * columns + column;
      const float* zeros = floats(call, BlockQuantizedGemm::kZeros);
      kernels::multiply_quantized({bits_of(op.weights.element), blocks, op.block, x + index % rows * padded,
                                   words.data<uint32_t>() + column * words.dim(1),
                                   floats(call, BlockQuantizedGemm::kScales) + column * blocks,
                                   zeros != nullptr ? zeros + column * blocks : nullptr, sums});
      const int64_t count = std::min(width, columns - column);
      for (const float* term : {call.has(kBias) ? floats(call, kBias) + column : nullptr,
                                call.has(kAddend) ? floats(call, kAddend) + start : nullptr}) {
        if (term != nullptr) std::transform(sums, sums + count, term, sums, std::plus());
      }
      kernels::activate(op.epilogue.activation, sums, call.out().data<float>() + start, count);
    }
  });
}

}  // namespace

ir::Value zero_points_as_floats(Rewriter& r, const Node& node, int bits) {
  const ir::Value given = node.input(3);
  if (!given || r.dtype(given) != DType::UInt8) return given;
  std::vector<int> shifts;
  for (int shift = 0; shift < 8; shift += bits) shifts.push_back(shift);
  const ir::Value by = r.constant(Tensor::of({std::ssize(shifts)}, shifts, DType::UInt8));
  const ir::Value shifted = r.add_folded(Binary{BinaryKind::ShiftRight}, {unsqueeze(r, given, {2}), by});
  const ir::Value zeros = flatten(r, binary(r, BinaryKind::And, shifted, (1 << bits) - 1.0), 1);
  return cast(r, slice(r, zeros, 1, 0, r.dim(node.inputs[2], 1)), DType::Float32);
}

Types BlockQuantizedGemm::infer(Inference& in) const {
  weights.expect(in, kWeights);
  for (const Input input : {kScales, kZeros}) {
    if (in.has(input)) PackedWeights{}.expect(in, input);
  }
  return float32_of(shape);
}

void BlockQuantizedGemm::run(const Call& call) const {
  constexpr int64_t kMostGemvs = 3;
  if (call.out().size() <= kMostGemvs * call.out().dim(-1)) return run_as_gemvs(*this, call);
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
            kernels::dequantize_panel(bits, call.in(kWeights).data<uint32_t>() + index * block * bits / 32,
                                      block, floats(call, kScales) + index,
                                      call.has(kZeros) ? floats(call, kZeros) + index : middle,
                                      panels + j * slice + i * width);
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

Rules weight_only_rules() { return {rule<lower_weight_only>("GEMM with quantised weights")}; }

Rules block_quantized_rules() { return {rule<lower_block_quantized>("block-quantised GEMM")}; }

}  // namespace axil::cpu
