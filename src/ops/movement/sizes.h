// The bridges between formulas and tensors.
#pragma once

#include "ops/common.h"

namespace axil::ops {

/// () -> a tensor whose elements are the values of formulas.
struct Sizes {
  static constexpr std::string_view kName = "Sizes";
  static bool is_tuned() { return true; }

  Dims values;
  Shape shape;
  DType dtype = DType::Int64;

  Types infer(Inference& in) const;
  void run(const Call& call) const;
  std::optional<Dims> content(const Signature& /*in*/, const Type& /*output*/) const { return values; }
  Dims dims() const { return values; }
  std::string describe() const;
  bool operator==(const Sizes&) const = default;
};

/// (x) -> x as int64, with a fresh symbol for each element, so that data can decide a shape.
struct BindSizes {
  static constexpr std::string_view kName = "BindSizes";
  static bool is_tuned() { return true; }

  Dims symbols;

  Types infer(Inference& in) const;
  static std::vector<Datum> evaluate(DynamicCall& call);
  std::optional<Dims> content(const Signature& /*in*/, const Type& /*output*/) const { return symbols; }
  Dims defines() const { return symbols; }
};

/// (start, step) -> [count] with start + i * step. Both are scalars of one type.
struct Range {
  static constexpr std::string_view kName = "Range";
  static bool is_tuned() { return true; }

  Dim count;

  Types infer(Inference& in) const;
  static void run(const Call& call);
  bool operator==(const Range&) const = default;
};

/// A tensor of one axis that holds `values`, or a scalar that holds `value`.
Value sizes(Builder& b, const Dims& values, DType dtype = DType::Int64);
Value size_scalar(Builder& b, const Dim& value, DType dtype = DType::Int64);

/// The elements of a short tensor as formulas: its own if they are known, or else fresh symbols that are
/// bound when it has been computed. Unless `is_signed`, a negative element is then an error.
Dims as_dims(Builder& b, Value tensor, bool is_signed = false);

}  // namespace axil::ops
