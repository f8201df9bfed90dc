#pragma once

#include "base/budget.h"
#include "ops/common.h"

namespace axil::ops {

/// (x) -> y, resampled along one axis after another.
struct Resize {
  static constexpr std::string_view kName = "Resize";

  enum class Filter : uint8_t { Nearest, Linear, Cubic };
  /// Where result i lies in the input. These are ONNX's coordinate transformations.
  enum class Mapping : uint8_t {
    HalfPixel,           ///< (i + 0.5) / scale - 0.5
    HalfPixelSymmetric,  ///< The same, centred if the size was rounded.
    HalfPixelOrZero,     ///< The same, but 0 if there is one result.
    HalfPixelUnshifted,  ///< (i + 0.5) / scale
    AlignCorners,
    Asymmetric,  ///< i / scale
    Crop,        ///< Corners aligned with those of the axis's region.
  };
  enum class Rounding : uint8_t { HalfDown, HalfUp, Floor, Ceil };

  struct Axis {
    int axis;
    Dim size;
    double scale = 0;         ///< Zero for the ratio of the sizes.
    double region_begin = 0;  ///< For Crop, as fractions of the axis.
    double region_end = 1;

    bool operator==(const Axis&) const = default;
  };

  /// Along one axis, result i is the sum over j < width of weights[i * width + j] * x[indices[i * width +
  /// j]].
  struct Taps {
    int64_t width = 1;
    Elements<int64_t> indices;
    Elements<double> weights;
    std::vector<bool> outside;  ///< For each result: whether Crop has put it outside the input.
  };

  std::vector<Axis> axes;
  Filter filter = Filter::Nearest;
  Mapping mapping = Mapping::HalfPixel;
  Rounding rounding = Rounding::HalfDown;  ///< For Nearest.
  double cubic_a = -0.75;
  bool antialias = false;
  bool exclude_outside = false;  ///< Taps outside the input get no weight, instead of repeating the edge.
  double outside_value = 0;      ///< For Crop.

  Taps taps(const Axis& axis, int64_t input_size, int64_t output_size) const;

  Types infer(Inference& in) const;
  void run(const Call& call) const;
  std::string describe() const;
  bool operator==(const Resize&) const = default;
};

}  // namespace axil::ops
