// What calibration learns of a model's activations.
#pragma once

#include <map>

#include "quantize/running.h"

namespace axil::quantizer {

/// A tensor, and the axis of its channels: 1 for convolutions, and -1 for products.
using Site = std::pair<std::string, int>;

/// Each vector has a number for each channel.
struct Moments {
  std::vector<float> low;   ///< At most 0.
  std::vector<float> high;  ///< At least 0.
  std::vector<float> mean;
  std::vector<float> power;  ///< The mean square.
  /// The sum of x x' over rows, which is the Hessian of a layer's squared error. Undefined if it was not
  /// asked for, or would take too much memory.
  Tensor hessian;

  /// False if the tensor was always empty, or held NaN or an infinity.
  bool is_usable() const;
};

/// The flag tells whether the Hessian is wanted.
std::map<Site, Moments> gather_moments(const onnx::ModelProto& model, const std::map<Site, bool>& sites,
                                       const Job& job);

/// How a tensor becomes uint8: round(x * factor / scale) + zero, with a factor for each channel.
struct Encoding {
  std::vector<float> factors;  ///< Empty if all are 1.
  float scale = 1;
  uint8_t zero = 0;
  bool may_clip = true;  ///< If false, the range is all that the samples have shown.
};

/// Sets each scale and zero point, given the factors, by clipping where the squared error is least.
void choose_ranges(const onnx::ModelProto& model, const std::map<Site, Moments>& moments,
                   std::map<Site, Encoding>& encodings, const Job& job);

}  // namespace axil::quantizer
