// Operators that look along axes.
#pragma once

#include "ops/common.h"

namespace axil::ops {

/// (x) -> y, in which the reduced axes have size 1. Of no elements, the result is the operation's identity.
struct Reduce {
  static constexpr std::string_view kName = "Reduce";

  enum class Kind : uint8_t { Sum, Mean, Prod, Min, Max };

  Kind kind;
  Axes axes;  ///< Ascending.

  Types infer(Inference& in) const;
  void run(const Call& call) const;
  std::optional<Dims> content(const Signature& in, const Type& output) const;
  std::string describe() const;
  static Dim flops(const Signature& in, const Dims& output);
  bool operator==(const Reduce&) const = default;
};

/// (x) -> (values, int64 indices): the first `k` along an axis, in order. NaN is larger than any number.
/// With k = 1 this is ArgMax or ArgMin, and with the whole axis it is a stable sort.
struct TopK {
  static constexpr std::string_view kName = "TopK";

  int axis;
  Dim k;
  bool largest = true;
  bool last_of_equals = false;  ///< Equal elements come from the highest index down.

  Types infer(Inference& in) const;
  void run(const Call& call) const;
  bool operator==(const TopK&) const = default;
};

/// (x) -> y: running sums or products.
struct Accumulate {
  static constexpr std::string_view kName = "Accumulate";

  int axis;
  bool product = false;
  bool exclusive = false;
  bool reverse = false;

  Types infer(Inference& in) const;
  void run(const Call& call) const;
  bool operator==(const Accumulate&) const = default;
};

}  // namespace axil::ops
