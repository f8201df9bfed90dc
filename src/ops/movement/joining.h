// Operators that put a tensor inside a larger one.
#pragma once

#include "ops/common.h"

namespace axil::ops {

/// (x...) -> y
struct Concat {
  static constexpr std::string_view kName = "Concat";
  static bool is_tuned() { return true; }

  int axis;

  Types infer(Inference& in) const;
  void run(const Call& call) const;
  std::string describe() const;
  static bool moves(size_t /*input*/) { return true; }
  static Access access(size_t /*input*/) { return Access::Strided; }
  bool operator==(const Concat&) const = default;
};

/// (x, fill?) -> y. The fill is a scalar, and zero if left out.
struct Pad {
  static constexpr std::string_view kName = "Pad";
  static bool is_tuned() { return true; }

  enum class Mode : uint8_t {
    Constant,
    Edge,
    Reflect,    ///< c b | a b c
    Symmetric,  ///< b a | a b c
    Wrap,
  };

  Dims before;  ///< For each axis, and not negative: to crop, slice first.
  Dims after;
  Mode mode = Mode::Constant;

  Types infer(Inference& in) const;
  void run(const Call& call) const;
  Dims dims() const { return before; }
  std::string describe() const;
  static bool moves(size_t /*input*/) { return true; }
  static Access access(size_t /*input*/) { return Access::Strided; }
  bool operator==(const Pad&) const = default;
};

}  // namespace axil::ops
