// The operators that end in an epilogue: (x, packed weights, bias?, addend?) -> activation(x * w + bias +
// addend).
#pragma once

#include "cpu/gemm/packing.h"
#include "cpu/integer/quantization.h"
#include "kernels/conv/winograd.h"
#include "kernels/gemm/partition.h"
#include "kernels/integer/block_weights.h"
#include "kernels/integer/conv.h"
#include "ops/layers/window.h"
#include "ops/movement/views.h"

namespace axil::cpu {

enum GemmInput : uint8_t { kData, kWeights, kBias, kAddend };

/// What a kernel does to its sums before it stores them. The bias and the addend are inputs of the node.
struct Epilogue {
  kernels::Activation activation;
  bool has_bias = false;
  bool has_addend = false;
  std::string activation_name;

  bool is_empty() const { return !has_bias && !has_addend && activation == kernels::Activation{}; }
  /// As in ", bias, Relu".
  std::string describe() const;
};

/// An operand with one element, or one for each column, as a vector of the second kind.
inline ir::Value as_columns(Rewriter& r, ir::Value operand, const Dim& columns) {
  const ir::Value flat = ops::reshape(r, operand, {product(r.shape(operand))});
  return r.dim(flat, 0) == columns ? flat : r.add_folded(ops::Expand{{columns}}, {flat});
}

/// The product that alone computes `value`, perhaps through a reshape.
template <class Product>
simplify::Found<Product> find_product(const Rewriter& r, ir::Value value) {
  if (const auto reshaped = r.find_unshared<ops::Reshape>(value)) value = reshaped.input();
  return r.find_unshared<Product>(value);
}

inline kernels::Weights weights_of(const Call& call, size_t input) {
  return call.has(input) ? kernels::Weights(call.in(input).bytes(), call.in(input).dtype()) : nullptr;
}

/// Where the matrices of (x [..., M, K], packed matrices) -> [..., M, N] start, in elements.
class GemmOperands {
 public:
  explicit GemmOperands(const Call& call);

  int64_t a_offset(int64_t item) const {
    return batch_.empty() ? 0 : item_offset(call_.in(kData), 2, batch_, item);
  }
  int64_t b_offset(int64_t item) const {
    return batch_.empty() ? 0 : item_offset(call_.in(kWeights), 3, batch_, item);
  }
  int64_t c_offset(int64_t item) const { return item * shape.rows * shape.columns; }

  kernels::GemmShape shape;

 private:
  const Call& call_;
  std::span<const int64_t> batch_;
};

/// The zero points of an ops::PackedMatMul as floats [N, blocks], if it has any.
ir::Value zero_points_as_floats(Rewriter& r, const Node& node, int bits);

/// One thread's share of a product.
struct ProductPart {
  kernels::GemmPartition::Block block;
  const kernels::RoundedGroup* rounded = nullptr;  ///< The block's rows, if the product rounds them.
};
using PartTask = FunctionRef<void(const ProductPart&)>;

/// x [..., M, K] times packed matrices.
struct Gemm {
  static constexpr std::string_view kName = "Gemm";
  static bool is_tuned() { return true; }

  Dims shape;
  PackedWeights weights;
  Epilogue epilogue;

  static bool takes_addend() { return true; }

  // For products that run as one step.
  static int64_t panel_width() { return kernels::panel_width(); }
  static bool shares_data_with(const Gemm& /*other*/) { return true; }
  /// Shares out that many columns, each of which is computed for several `products`.
  void for_each_part(const Call& call, int64_t columns, int64_t products, PartTask task) const;
  void multiply(const Call& call, const ProductPart& part) const;

  Types infer(Inference& in) const;
  void run(const Call& call) const;
  std::string describe() const { return "product" + weights.describe() + epilogue.describe(); }
  static Dim flops(const Signature& in, const Dims& output) {
    return 2 * product(output) * in.shape(kData).back();
  }
  static bool may_overwrite(size_t input) { return input == kAddend; }
};

/// A convolution of x [N, spatial..., C].
struct Convolve {
  static constexpr std::string_view kName = "Convolve";
  static bool is_tuned() { return true; }

  enum class Algorithm : uint8_t { Indirect, Taps, Im2col, Dots, Narrow, Depthwise, Winograd };

  Dims shape;
  ops::Window window;
  int64_t groups;
  Algorithm algorithm = Algorithm::Indirect;
  kernels::Winograd scheme{};
  PackedWeights weights;  ///< Only its element type holds for the algorithms without panels.
  Epilogue epilogue;

  bool takes_addend() const { return algorithm != Algorithm::Depthwise; }
  bool runs_in_bands() const { return algorithm != Algorithm::Winograd && algorithm != Algorithm::Taps; }
  /// Whether each pixel of the result is made of the same pixel of x alone.
  bool is_pointwise() const;
  /// Adds this operator's attributes to the operands, and runs its kernel.
  void apply(kernels::Convolution conv, int threads) const;

  Types infer(Inference& /*in*/) const { return float32_of(shape); }
  void run(const Call& call) const;
  std::string describe() const;
  Dim flops(const Signature& in, const Dims& output) const;
  Access access(size_t input) const {
    return input == kData && algorithm == Algorithm::Im2col ? Access::Strided : Access::Dense;
  }
  static bool may_overwrite(size_t input) { return input == kAddend; }
};

/// x [..., K] times panels of quantised weights, with a scale and a zero point for each block of a column.
struct BlockQuantizedGemm {
  static constexpr std::string_view kName = "BlockQuantizedGemm";
  static bool is_tuned() { return true; }

  enum Input : uint8_t { kScales = kAddend + 1, kZeros };

  Dims shape;
  PackedWeights weights;
  int64_t block;
  Epilogue epilogue;

  static bool takes_addend() { return true; }

  Types infer(Inference& in) const;
  void run(const Call& call) const;
  std::string describe() const {
    return str("{} bits, blocks of {}{}", bits_of(weights.element), block, epilogue.describe());
  }
  static Dim flops(const Signature& in, const Dims& output) { return Gemm::flops(in, output); }
};

/// The same in int8 arithmetic: x is rounded in groups. See Gemm for the members that they have in common.
struct Int8BlockGemm {
  static constexpr std::string_view kName = "Int8BlockGemm";
  static bool is_tuned() { return true; }

  Dims shape;
  kernels::BlockFormat format;
  Epilogue epilogue;

  static bool takes_addend() { return true; }

  static int64_t panel_width() { return kernels::block_panel_width(); }
  bool shares_data_with(const Int8BlockGemm& other) const;
  void for_each_part(const Call& call, int64_t columns, int64_t products, PartTask task) const;
  void multiply(const Call& call, const ProductPart& part) const;

  Types infer(Inference& in) const;
  void run(const Call& call) const;
  std::string describe() const {
    return str("{} bits, blocks of {}{}", format.bits, format.block, epilogue.describe());
  }
  static Dim flops(const Signature& in, const Dims& output) { return Gemm::flops(in, output); }
  static bool may_overwrite(size_t input) { return input == kAddend; }
};

/// A convolution of 8-bit integers x [N, spatial..., C] or, with a window of no axes, a product of x [...,
/// K]. Its epilogue starts from the sums times their unit.
struct IntegerGemm {
  static constexpr std::string_view kName = "IntegerGemm";
  static bool is_tuned() { return true; }

  /// From kResidual on, they are a quantised tensor that is added to the quantised result, and the parameters
  /// of that sum.
  enum Input : uint8_t {
    kZero = kAddend + 1,
    kIntegerBias,
    kUnit,
    kFactors,
    kResultScale,
    kResultZero,
    kResidual,
    kResidualScale,
    kResidualZero,
    kSumScale,
    kSumZero,
    kInputs
  };
  enum class Algorithm : uint8_t { Direct, Depthwise, Winograd };

  Dims shape;
  ops::Window window;
  int64_t groups = 1;
  PackedWeights weights{DType::Int16};
  bool is_scaled = false;  ///< By the input kUnit.
  kernels::IntegerOutput::Kind result = kernels::IntegerOutput::Kind::Sums;
  DType quantized_type = DType::Undefined;  ///< Of the result.
  DType sum_type = DType::Undefined;        ///< Undefined unless there is a quantised residual.
  Epilogue epilogue;
  Algorithm algorithm = Algorithm::Direct;

  static bool takes_addend() { return true; }
  kernels::Word word() const {
    return weights.element == DType::Int8 ? kernels::Word::U8S8 : kernels::Word::S16S16;
  }

  Types infer(Inference& in) const;
  void run(const Call& call) const;
  std::string describe() const;
  Dim flops(const Signature& in, const Dims& output) const;
  static bool may_overwrite(size_t input) { return input == kAddend || input == kResidual; }
};

}  // namespace axil::cpu
