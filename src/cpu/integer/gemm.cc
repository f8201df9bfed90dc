// Products and convolutions of 8-bit integers, and what they can do as they store their sums.
#include <algorithm>

#include "cpu/conv/windows.h"
#include "cpu/gemm/operators.h"
#include "kernels/gemm/block.h"
#include "kernels/integer/winograd.h"
#include "ops/elementwise/quantize.h"
#include "ops/layers/matmul.h"
#include "ops/movement/views.h"

namespace axil::cpu {
namespace {

using namespace ops;
using kernels::Word;
using Result = kernels::IntegerOutput::Kind;
using Algorithm = IntegerGemm::Algorithm;

/// The zero points are int32, one for each filter, or null.
kernels::ByteFilters filters_of(const Tensor& weights, const Tensor* zeros, int64_t group) {
  const int64_t count = weights.dim(1);
  return {bytes_of(weights) + group * weights.size() / weights.dim(0), is_signed(weights.dtype()),
          zeros != nullptr ? zeros->data<int32_t>() + group * count : nullptr, count};
}

/// (weights [groups, filters, channels, taps], int32 zero points [groups, filters]?) -> panels of words
struct PackIntegers {
  static constexpr std::string_view kName = "PackIntegers";
  static bool is_tuned() { return true; }

  Word word;
  int64_t joined;
  bool is_winograd;

  Types infer(Inference& in) const {
    const Shape w = *to_shape(in.shape(0));
    const int64_t width = kernels::panel_width();
    const int64_t rows = is_winograd ? kernels::winograd_panel_rows(w[2]) : layout(w).panel_rows();
    return {{DType::UInt32, Dims{w[0], divide_up(w[1], width), rows, width}}};
  }
  void run(const Call& call) const {
    const Tensor& w = call.in();
    for (int64_t group = 0; group < w.dim(0); ++group) {
      const kernels::ByteFilters filters = filters_of(w, given(call, 1), group);
      auto* packed =
          reinterpret_cast<int32_t*>(call.out().data<uint32_t>()) + group * call.out().strides()[0];
      if (is_winograd) {
        kernels::pack_integer_winograd(filters, w.dim(2), packed);
      } else {
        kernels::pack_integer_panels(layout(w.shape()), filters, packed);
      }
    }
  }
  kernels::FilterLayout layout(const Shape& w) const { return {word, w[2], w[3], joined}; }
  bool operator==(const PackIntegers&) const = default;
};

/// Whether weights less their zero points are sure to be int8.
bool centre_in_int8(const Rewriter& r, ir::Value weights, ir::Value zeros) {
  const int middle = is_signed(r.dtype(weights)) ? 0 : 128;
  if (!zeros) return middle == 0;
  return r.is_constant(zeros) &&
         std::ranges::all_of(r.load(zeros).to_vector<int>(), [&](int zero) { return zero == middle; });
}

/// Whether the CPU's instruction for bytes gives exact sums with these weights.
bool suits_byte_instruction(const Rewriter& r, ir::Value weights, ir::Value zeros) {
  const int limit = kernels::byte_weight_limit();
  if (limit == 0 || !centre_in_int8(r, weights, zeros)) return false;
  if (limit > INT8_MAX) return true;
  if (!r.is_constant(weights)) return false;
  const Tensor loaded = r.load(weights);
  const uint8_t flip = is_signed(loaded.dtype()) ? 0 : 0x80;
  return std::all_of(bytes_of(loaded), bytes_of(loaded) + loaded.size(),
                     [&](uint8_t byte) { return std::abs(static_cast<int8_t>(byte ^ flip)) <= limit; });
}

bool suits_winograd(const Rewriter& r, const IntegerGemm& op, ir::Value x, ir::Value weights,
                    ir::Value zeros) {
  const Shape ones{1, 1};
  if (op.groups != 1 || op.window.kernel != Shape{3, 3} || op.window.strides != ones ||
      op.window.dilations != ones || !r.is_constant(weights) || (zeros && !r.is_constant(zeros)))
    return false;
  const Shape w = *to_shape(r.shape(weights));
  kernels::Windows windows = windows_of(op.window, usual_shape(r.shape(x)), usual_shape(op.shape));
  windows.channels = w[2];
  if (!kernels::prefers_integer_winograd(windows, w[1], op.word())) return false;
  const Tensor loaded = r.load(weights).dense();
  const Tensor loaded_zeros = zeros ? r.load(zeros).dense() : Tensor();
  return kernels::winograd_is_exact(filters_of(loaded, zeros ? &loaded_zeros : nullptr, 0), w[2]);
}

/// The weights are [groups, filters, channels, taps], and have one zero point or one for each filter.
ir::Value add_product(Rewriter& r, IntegerGemm op, ir::Value x, ir::Value x_zero, ir::Value weights,
                      ir::Value zeros, ir::Value bias) {
  if (suits_byte_instruction(r, weights, zeros)) op.weights = {DType::Int8};
  if (zeros) zeros = as_columns(r, cast(r, zeros, DType::Int32), op.shape.back());
  if (suits_winograd(r, op, x, weights, zeros)) {
    op.algorithm = Algorithm::Winograd;
    op.weights = {DType::Int16};
  }
  const int64_t joined = op.window.rank() > 0 ? kernels::joined_taps(op.groups, op.window.kernel.back(),
                                                                     op.window.dilations.back())
                                              : 1;
  ir::Values inputs(IntegerGemm::kInputs);
  inputs[kData] = x;
  inputs[kWeights] =
      r.add_folded(PackIntegers{op.word(), joined, op.algorithm == Algorithm::Winograd}, {weights, zeros});
  inputs[IntegerGemm::kZero] = x_zero;
  inputs[IntegerGemm::kIntegerBias] = bias;
  return r.add(op, inputs);
}

std::optional<Shape> quantized_weights(const Rewriter& r, const Node& node) {
  const std::optional<Shape> shape = to_shape(r.shape(node.inputs[1]));
  const bool fits =
      is_8_bit(r, node.inputs[0]) && is_8_bit(r, node.inputs[1]) && shape && element_count(*shape) > 0;
  return fits ? shape : std::nullopt;
}

Replacement lower_integer_product(Rewriter& r, const Node& node, const MatMul& /*op*/) {
  const std::optional<Shape> b = quantized_weights(r, node);
  if (!b || b->size() != 2 || !is_single(r, node.input(2)) ||
      (node.input(3) && !is_per_column(r, node.input(3), (*b)[1])))
    return {};
  const ir::Value weights = reshape(r, swapaxes(r, node.inputs[1], 0, 1), {1, (*b)[1], (*b)[0], 1});
  return add_product(r, {r.shape(node.outputs[0])}, node.inputs[0], node.input(2), weights, node.input(3),
                     {});
}

/// The longest sum of products of bytes less their zero points that float32 holds exactly.
constexpr int64_t kLongestExactSum = (1 << 24) / (255 * 255);

/// For several filters on each channel, where a GEMM for each would be nearly empty.
ir::Value convolve_depthwise_exactly(Rewriter& r, const Node& node, const Conv& op) {
  const auto centred = [&](size_t operand) {
    const ir::Value wide = cast(r, node.inputs[operand], DType::Float32);
    return node.input(operand + 3) ? sub(r, wide, cast(r, node.input(operand + 3), DType::Float32)) : wide;
  };
  const ir::Value sums = cast(r, r.add(op, {centred(0), centred(1)}), DType::Int32);
  return node.input(2) ? add(r, sums, along_axis(r, node.input(2), 1, r.rank(sums))) : sums;
}

Replacement lower_integer_convolution(Rewriter& r, const Node& node, const Conv& op) {
  const std::optional<Shape> w = quantized_weights(r, node);
  const ir::Value zeros = node.input(4);
  if (!w || !suits_kernels(op.window) || op.window.rounding != Window::Rounding::Floor ||
      !is_single(r, node.input(3)) ||
      !(is_single(r, zeros) ||
        (r.rank(zeros) == std::ssize(*w) && product(r.shape(zeros)) == r.dim(zeros, 0)))) {
    return {};
  }
  const int64_t taps = element_count(op.window.kernel);
  const Axes order = channels_last(op.window.rank() + 2);
  IntegerGemm lowered{permuted(r.shape(node.outputs[0]), order), op.window, op.groups};
  Dims arranged{op.groups, (*w)[0] / op.groups, (*w)[1], taps};
  if (op.groups > 1 && (*w)[1] == 1 && (*w)[0] == op.groups) {
    lowered.algorithm = Algorithm::Depthwise;
    // A single axis runs down the lines, so that its taps share words.
    const int64_t across = op.window.rank() > 1 ? op.window.kernel.back() : 1;
    arranged = {1, op.groups, taps / across, across};
  } else if (op.groups > 1 && (*w)[1] == 1 && taps <= kLongestExactSum) {
    return convolve_depthwise_exactly(r, node, op);
  }
  const ir::Value weights = reshape(r, node.inputs[1], arranged);
  return transpose(r,
                   add_product(r, lowered, transpose(r, node.inputs[0], order), node.input(3), weights, zeros,
                               node.input(2)),
                   inverse(order));
}

Replacement fuse_cast(Rewriter& r, const Node& node, const Cast& op) {
  const auto found = find_product<IntegerGemm>(r, node.inputs[0]);
  if (!found || found->result != Result::Sums || op.to != DType::Float32) return {};
  IntegerGemm fused = *found.op;
  fused.result = Result::Floats;
  return reshape(r, r.add(fused, found.node->inputs), r.shape(node.outputs[0]));
}

Replacement fuse_unit(Rewriter& r, const Node& node, const Binary& op) {
  for (size_t i = 0; i < 2 && op.kind == BinaryKind::Mul; ++i) {
    const auto found = find_product<IntegerGemm>(r, node.inputs[i]);
    const ir::Value unit = node.inputs[1 - i];
    const Dims shape = r.shape(node.outputs[0]);
    if (!found || found->result != Result::Floats || found->is_scaled || !found->epilogue.is_empty() ||
        r.shape(node.inputs[i]) != shape)
      continue;
    const Dim columns = found->shape.back();
    if (!is_single(r, unit) && (shape.back() != columns || !is_per_column(r, unit, columns))) continue;

    IntegerGemm fused = *found.op;
    fused.is_scaled = true;
    ir::Values inputs = found.node->inputs;
    inputs.resize(IntegerGemm::kInputs);
    inputs[IntegerGemm::kUnit] = as_columns(r, unit, columns);
    return reshape(r, r.add(fused, inputs), shape);
  }
  return {};
}

Replacement fuse_quantize(Rewriter& r, const Node& node, const Quantize& op) {
  const auto [source, factors] = find_equalized(r, node);
  const auto found = find_product<IntegerGemm>(r, source);
  if (!found || !is_quantized_per_tensor(r, node, node.inputs[0], node.outputs[0]) ||
      (factors && r.dim(source, -1) != found->shape.back()))
    return {};
  IntegerGemm fused = *found.op;
  fused.result = Result::Quantized;
  fused.quantized_type = op.to;
  ir::Values inputs = found.node->inputs;
  inputs.resize(IntegerGemm::kInputs);
  if (factors) inputs[IntegerGemm::kFactors] = as_columns(r, factors, fused.shape.back());
  inputs[IntegerGemm::kResultScale] = node.inputs[1];
  inputs[IntegerGemm::kResultZero] = node.input(2);
  return reshape(r, r.add(fused, inputs), r.shape(node.outputs[0]));
}

kernels::QuantizedResidual residual_of(const IntegerGemm& op, const Call& call) {
  using enum IntegerGemm::Input;
  if (!call.has(kResidual)) return {};
  return {
      bytes_of(call.in(kResidual)),
      quantization_of(call.in(kResidual).dtype(), given(call, kResidualScale), given(call, kResidualZero)),
      quantization_of(op.sum_type, given(call, kSumScale), given(call, kSumZero))};
}

}  // namespace

Types IntegerGemm::infer(Inference& in) const {
  weights.expect(in, kWeights);
  if (result != Result::Quantized) return {{result == Result::Sums ? DType::Int32 : DType::Float32, shape}};
  return {{sum_type != DType::Undefined ? sum_type : quantized_type, shape}};
}

void IntegerGemm::run(const Call& call) const {
  const Tensor& x = call.in(kData);
  const int64_t rows = x.size() / x.dim(-1);
  kernels::IntegerConvolution conv{
      .windows = window.rank() > 0 ? windows_of(window, x.shape(), call.out().shape())
                                   : kernels::Windows{.batch = 1, .x = {rows, rows}, .channels = x.dim(-1)},
      .groups = groups,
      .filters = call.out().dim(-1),
      .word = word(),
      .x = cpu::bytes_of(x),
      .x_quantization = quantization_of(x.dtype(), nullptr, given(call, kZero)),
      .weights = reinterpret_cast<const int32_t*>(call.in(kWeights).data<uint32_t>()),
      .output = {.kind = result,
                 .integer_bias = call.has(kIntegerBias) ? call.in(kIntegerBias).data<int32_t>() : nullptr,
                 .unit = floats(call, kUnit),
                 .bias = floats(call, kBias),
                 .addend = floats(call, kAddend),
                 .factors = floats(call, kFactors),
                 .activation = epilogue.activation,
                 .quantization =
                     quantization_of(quantized_type, given(call, kResultScale), given(call, kResultZero)),
                 .residual = residual_of(*this, call),
                 .y = call.out().bytes(),
                 .stride = call.out().dim(-1)}};
  switch (algorithm) {
    case Algorithm::Direct: return kernels::convolve_integers(conv, call.threads);
    case Algorithm::Winograd: return kernels::convolve_integers_winograd(conv, call.threads);
    case Algorithm::Depthwise:
      if (window.rank() == 1) std::swap(conv.windows.x, conv.windows.y);
      return kernels::convolve_integers_depthwise(conv, call.threads);
  }
}

std::string IntegerGemm::describe() const {
  constexpr std::array kAlgorithms{"", "depthwise, ", "Winograd, "};
  return str("{}{}, {}{}{}{}{}", kAlgorithms[static_cast<size_t>(algorithm)],
             word() == Word::U8S8 ? "u8s8" : "s16s16",
             window.rank() > 0 ? Conv{window, groups}.describe() : "product", is_scaled ? ", scaled" : "",
             epilogue.describe(), result == Result::Quantized ? str(", to {}", quantized_type) : "",
             sum_type != DType::Undefined ? str(", residual, to {}", sum_type) : "");
}

Dim IntegerGemm::flops(const Signature& in, const Dims& output) const {
  return 2 * product(output) * element_count(window.kernel) * floor_div(in.shape(kData).back(), groups);
}

Rules integer_convolution_rules() { return {rule<lower_integer_convolution>("integer convolution")}; }

Rules integer_product_rules() { return {rule<lower_integer_product>("integer GEMM")}; }

Rules integer_epilogue_rules() {
  return {
      rule<fuse_cast>("conversion into an integer GEMM"),
      rule<fuse_unit>("scale into an integer GEMM"),
      rule<fuse_quantize>("quantisation into an integer GEMM"),
  };
}

}  // namespace axil::cpu
