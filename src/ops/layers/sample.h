#pragma once

#include <array>

#include "ops/layers/resize.h"

namespace axil::ops {

/// (x [N, C, spatial...], positions [N, P, spatial axes]) -> [N, C, P]: x between its elements. Element i of
/// an axis lies at position i.
struct Sample {
  static constexpr std::string_view kName = "Sample";

  /// What lies outside x.
  enum class Border : uint8_t {
    Zero,
    Edge,
    Reflect,    ///< c b | a b c
    Symmetric,  ///< b a | a b c
  };

  Resize::Filter filter = Resize::Filter::Linear;  ///< Nearest rounds halves to even.
  Border border = Border::Zero;

  /// The elements of one axis that a position reads.
  struct Taps {
    int count = 0;
    std::array<int64_t, 4> indices;
    std::array<double, 4> weights;
  };
  Taps taps(double position, int64_t size) const;

  static Types infer(Inference& in);
  void run(const Call& call) const;
  bool operator==(const Sample&) const = default;
};

}  // namespace axil::ops
