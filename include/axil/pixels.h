// Fits a decoded picture to a model's input. docs/cli.md lists the steps.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "axil/graph.h"

#pragma GCC visibility push(default)
namespace axil {

/// A value of 0..255 becomes (value * scale - mean) / std.
struct PixelOptions {
  /// By default 1/255, or 1 where the input's type, the mean, the std or the model itself expects 0..255.
  std::optional<double> scale;
  std::vector<double> mean;  ///< None, one, or one for each channel in the model's order.
  std::vector<double> std;
  bool bgr = false;  ///< Whether the model takes blue first.

  bool operator==(const PixelOptions&) const = default;
};

struct PreparedPixels {
  Tensor tensor;
  std::vector<std::string> steps;  ///< What was done, in words.
};

/// Gives a picture the size, channels, layout and type of an input. `pixels` is uint8 or uint16, and
/// [height, width] or [height, width, channels]: grey or RGB, and then alpha if their number is even.
///
/// Sizes that neither the input nor the `other` inputs of the run fix are the picture's own, or the nearest
/// that the graph accepts.
PreparedPixels prepare_pixels(const Graph& graph, std::string_view input, const Tensor& pixels,
                              const PixelOptions& options = {}, const Inputs& other = {});

}  // namespace axil
#pragma GCC visibility pop
