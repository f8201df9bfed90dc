// Operators whose result is the same memory, seen another way. Each is (x) -> y.
#pragma once

#include "ops/common.h"

namespace axil::ops {

struct Reshape {
  static constexpr std::string_view kName = "Reshape";

  Dims shape;  ///< Every size is meant as it stands.

  Types infer(Inference& in) const;
  static std::optional<Geometry> view(const Geometry& input, const Shape& output, const Bindings& sizes);
  bool operator==(const Reshape&) const = default;
};

struct Transpose {
  static constexpr std::string_view kName = "Transpose";

  Axes order;

  Types infer(Inference& in) const;
  std::optional<Geometry> view(const Geometry& input, const Shape& output, const Bindings& sizes) const;
  std::string describe() const;
  bool operator==(const Transpose&) const = default;
};

/// `count` elements of one axis, from `start` on and `step` apart. All must exist: see clamped_slice().
struct Slice {
  static constexpr std::string_view kName = "Slice";

  int axis;
  Dim start;
  Dim count;
  int64_t step = 1;

  Types infer(Inference& in) const;
  std::optional<Geometry> view(const Geometry& input, const Shape& output, const Bindings& sizes) const;
  Dims dims() const { return {start}; }
  std::string describe() const;
  bool operator==(const Slice&) const = default;
};

struct Expand {
  static constexpr std::string_view kName = "Expand";

  Dims shape;  ///< Of the result.

  Types infer(Inference& in) const;
  static std::optional<Geometry> view(const Geometry& input, const Shape& output, const Bindings& sizes);
  bool operator==(const Expand&) const = default;
};

}  // namespace axil::ops
