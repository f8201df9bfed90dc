// What the operators on 8-bit integers share.
#pragma once

#include "cpu/lowering.h"
#include "kernels/integer/quantize.h"

namespace axil::cpu {

inline bool is_8_bit(const Rewriter& r, ir::Value value) {
  return r.dtype(value) == DType::Int8 || r.dtype(value) == DType::UInt8;
}

/// Whether a Quantize or a Dequantize goes between float32 and 8 bits, with one scale and one zero point.
inline bool is_quantized_per_tensor(const Rewriter& r, const Node& node, ir::Value real,
                                    ir::Value quantized) {
  return is_float32(r, real) && is_8_bit(r, quantized) && is_float32(r, node.inputs[1]) &&
         is_single(r, node.inputs[1]) && is_single(r, node.input(2));
}

/// A Dequantize node as casts and arithmetic.
ir::Value spelt_out_dequantize(Rewriter& r, const Node& node);

inline const uint8_t* bytes_of(const Tensor& tensor) {
  return reinterpret_cast<const uint8_t*>(tensor.bytes());
}

/// Null if the input is left out.
inline const Tensor* given(const Call& call, size_t index) {
  return call.has(index) ? &call.in(index) : nullptr;
}

/// The scale and the zero point have one element each, or are null.
inline kernels::Quantization quantization_of(DType dtype, const Tensor* scale, const Tensor* zero) {
  const uint8_t bits = zero != nullptr ? *bytes_of(*zero) : 0;
  return {is_signed(dtype), scale != nullptr ? *scale->data<float>() : 1,
          is_signed(dtype) ? static_cast<int8_t>(bits) : bits};
}

/// Whether a scale is a constant by which quantising keeps the order of numbers, and dequantising is finite.
inline bool is_ordinary_scale(const Rewriter& r, ir::Value scale) {
  const double value = r.number(scale).value_or(0);
  return value > 1e-30 && value < 1e30;
}

/// What a Quantize node reads, with any factors for each column taken off, as equalisation leaves them.
struct Equalized {
  ir::Value source;
  ir::Value factors;  ///< Left out if there are none.
};
Equalized find_equalized(const Rewriter& r, const Node& quantize);

}  // namespace axil::cpu
