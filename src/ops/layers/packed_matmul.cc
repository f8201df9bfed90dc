#include "ops/layers/packed_matmul.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/parallel.h"
#include "graph/inference.h"
#include "ops/plain.h"

namespace axil::ops {
namespace {

int code_at(const uint8_t* codes, int64_t index, int bits) {
  return codes[index * bits >> 3] >> (index * bits & 7) & ((1 << bits) - 1);
}

/// With several sums, which do not wait for each other.
double dot(const float* a, const float* b, int64_t count) {
  std::array<double, 4> sums{};
  int64_t i = 0;
  for (; i + 4 <= count; i += 4) {
#pragma GCC unroll 4
    for (int lane = 0; lane < 4; ++lane) sums[lane] += a[i + lane] * b[i + lane];
  }
  for (; i < count; ++i) sums[0] += a[i] * b[i];
  return sums[0] + sums[1] + sums[2] + sums[3];
}

/// The nearest values that int8 and a scale for each group can hold. A group that is not finite becomes NaN.
Tensor rounded_in_groups(const Tensor& a, int64_t group) {
  Tensor rounded = a.clone();
  const int64_t depth = a.dim(-1);
  for (int64_t start = 0; start < a.size();) {
    const std::span values(rounded.data<float>() + start, std::min(group, depth - start % depth));
    float top = PackedMatMul::kLeastMagnitude;
    for (const float value : values) top = greatest(top, std::abs(value));
    const float factor = INT8_MAX / top;
    for (float& value : values) value = std::nearbyint(value * factor) * (top / INT8_MAX);
    start += std::ssize(values);
  }
  return rounded;
}

/// Reads the weights a row at a time.
class PackedRows {
 public:
  PackedRows(const PackedMatMul& op, Tensor codes, const Tensor& scales, const Tensor& zeros)
      : bits_(op.bits),
        block_(op.block),
        codes_(std::move(codes)),
        scales_(scales.cast(DType::Float32)),
        zeros_(!zeros.defined() || zeros.dtype() == DType::UInt8 ? zeros : zeros.cast(DType::Float32)) {}

  /// Of a row, in whole blocks.
  int64_t length() const { return scales_.dim(1) * block_; }

  void read(int64_t row, float* weights) const {
    const int64_t blocks = scales_.dim(1);
    const uint8_t* codes = codes_.data<uint8_t>() + row * blocks * codes_.dim(2);
    for (int64_t index = 0; index < blocks; ++index) {
      const float scale = scales_.data<float>()[row * blocks + index];
      const float zero = zero_of(row, index);
      for (int64_t i = index * block_; i < (index + 1) * block_; ++i)
        weights[i] = (static_cast<float>(code_at(codes, i, bits_)) - zero) * scale;
    }
  }

 private:
  float zero_of(int64_t row, int64_t index) const {
    if (!zeros_.defined()) return static_cast<float>(1 << (bits_ - 1));
    if (zeros_.dtype() != DType::UInt8) return zeros_.data<float>()[row * zeros_.dim(1) + index];
    return static_cast<float>(code_at(zeros_.data<uint8_t>() + row * zeros_.dim(1), index, bits_));
  }

  int bits_;
  int64_t block_;
  Tensor codes_;
  Tensor scales_;
  Tensor zeros_;
};

}  // namespace

Types PackedMatMul::infer(Inference& in) const {
  check((bits == 2 || bits == 4 || bits == 8) && block > 0 && block % 8 == 0,
        "it cannot take blocks of {} codes of {} bits", block, bits);
  const DType dtype = in.float_dtype(0);
  check(dtype != DType::Float64, "it computes in float32, and cannot take float64");
  check(in.rank(0) > 0 && in.rank(1) > 0 && in.has(2), "it needs rows, codes and scales");
  Dims shape = in.shape(0);
  const Dim blocks = ceil_div(shape.back(), block);
  const Dim columns = shape.back() = in.shape(1)[0];
  in.expect_dtype(1, DType::UInt8, "the codes");
  in.expect_shape(1, {columns, blocks, block / 8 * bits}, "the codes");
  in.expect_dtype(2, dtype, "the scales");
  in.expect_shape(2, {columns, blocks}, "the scales");
  const bool has_packed_zeros = in.has(3) && in.dtype(3) == DType::UInt8;
  if (!has_packed_zeros) in.expect_dtype(3, dtype, "the zero points");
  in.expect_shape(3, {columns, has_packed_zeros ? ceil_div(blocks * bits, 8) : blocks}, "the zero points");
  return {{dtype, shape}};
}

void PackedMatMul::run(const Call& call) const {
  const int64_t depth = call.in().dim(-1);
  const int64_t columns = call.out().dim(-1);
  const int64_t rows = call.out().size() / columns;
  Tensor a = call.in().cast(DType::Float32);
  if (rounded_group > 0) a = rounded_in_groups(a, rounded_group);
  const PackedRows packed(*this, call.in(1), call.in(2), call.has(3) ? call.in(3) : Tensor());

  Elements<float> y(rows * columns);
  parallel_ranges(columns, (rows + 2) * depth, call.threads, [&](int64_t begin, int64_t end) {
    Elements<float> weights(packed.length());
    for (int64_t column = begin; column < end; ++column) {
      packed.read(column, weights.data());
      for (int64_t row = 0; row < rows; ++row)
        y[row * columns + column] =
            static_cast<float>(dot(a.data<float>() + row * depth, weights.data(), depth));
    }
  });
  call.out().assign(y);
}

Tensor PackedMatMul::unpack(const Tensor& codes, const Tensor& scales, const Tensor& zeros,
                            int64_t depth) const {
  const PackedRows packed(*this, codes, scales, zeros);
  Tensor weights = Tensor::empty(DType::Float32, {codes.dim(0), depth});
  Elements<float> whole_blocks(packed.length());
  for (int64_t row = 0; row < codes.dim(0); ++row) {
    packed.read(row, whole_blocks.data());
    std::copy_n(whole_blocks.data(), depth, weights.data<float>() + row * depth);
  }
  return weights;
}

std::string PackedMatMul::describe() const {
  return str("{} bits, blocks of {}{}", bits, block, rounded_group > 0 ? ", int8 arithmetic" : "");
}

Dim PackedMatMul::flops(const Signature& in, const Dims& output) {
  return 2 * product(output) * in.shape(0).back();
}

}  // namespace axil::ops
