// Small codes in a stream of bits. Both directions regroup digits: codes to groups to bits to words, and
// back.
#include <bit>

#include "base/checked.h"
#include "formats/onnx/operators.h"

namespace axil::onnx {
namespace {

/// Numbers of `length` digits in base `radix`, least significant first.
struct Numerals {
  int64_t radix;
  int64_t length;

  Expr place_values(const OnnxNode& node) const {
    Integers values{1};
    while (std::ssize(values) < length) values.push_back(values.back() * radix);
    return node.vector(values);
  }

  /// Along the last axis, turns each run of digits into its number. The last run is filled with zeros.
  Expr join(const OnnxNode& node, const Expr& digits) const {
    const Dim count = ceil_div(digits.dim(-1), length);
    const Dims runs = joined(sizes_between(digits.shape(), 0, digits.rank() - 1), {count, length});
    return (digits.pad(-1, 0, count * length - digits.dim(-1)).reshape(runs) * place_values(node))
        .sum({-1})
        .squeeze({-1});
  }

  /// The reverse, which keeps the first `count` digits.
  Expr split(const OnnxNode& node, const Expr& numbers, const Dim& count) const {
    const Dims row =
        joined(sizes_between(numbers.shape(), 0, numbers.rank() - 1), {numbers.dim(-1) * length});
    return (numbers.unsqueeze({-1}) / place_values(node) % Dim(radix)).reshape(row).slice(-1, 0, count);
  }
};

/// A group of codes, and the bits that hold it.
std::pair<Numerals, Numerals> read_group(OnnxNode& node) {
  constexpr int64_t kMostBits = 8;
  const Numerals codes = node.has("bits")
                             ? Numerals{int64_t{1} << std::min(node.count("bits"), kMostBits + 1), 1}
                             : Numerals{node.count("radix"), node.count("group_size")};
  check(codes.radix >= 2 && codes.radix <= 1 << kMostBits, "its codes must have from 1 to {} bits",
        kMostBits);
  int64_t limit = 1;
  for (int64_t i = 0; i < codes.length; ++i) limit = checked_mul(limit, codes.radix);
  return {codes, {2, static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(limit - 1)))}};
}

Numerals word_of(DType dtype) {
  check(dtype == DType::UInt8 || dtype == DType::UInt32, "its words must be uint8 or uint32, not {}", dtype);
  return {2, bits_of(dtype)};
}

Values pack(OnnxNode& node) {
  const int axis = node.axis(node.in().rank(), -1);
  const DType dtype = node.dtype("output_type", DType::UInt8);
  const auto [codes, bits] = read_group(node);
  const Expr groups = codes.join(node, node.in().move_axis(axis, -1).cast(DType::Int64));
  const Expr stream = bits.split(node, groups, groups.dim(-1) * bits.length);
  return {word_of(dtype).join(node, stream).cast(dtype).move_axis(-1, axis)};
}

Values unpack(OnnxNode& node) {
  const int axis = node.axis(node.in().rank(), -1);
  const Dim count = node.in(1).only_dim();
  const auto [codes, bits] = read_group(node);
  const Expr words = node.in().move_axis(axis, -1).cast(DType::Int64);
  const Expr stream =
      word_of(node.in().dtype()).split(node, words, ceil_div(count, codes.length) * bits.length);
  return {codes.split(node, bits.join(node, stream), count).cast(DType::UInt8).move_axis(-1, axis)};
}

}  // namespace

void add_packing_operators(Operators& operators) {
  operators.add({
      {"Pack", pack},
      {"Unpack", unpack},
  });
}

}  // namespace axil::onnx
