// Fits a decoded picture to a model's input. docs/cli.md lists the steps.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "axil/graph.h"

#pragma GCC visibility push(default)
namespace axil {

/// A stretch of a picture's rows or columns. Pixel i reaches from i to i + 1.
struct PixelSpan {
  double start = 0;
  double length = 0;

  bool operator==(const PixelSpan&) const = default;
};

/// A value of 0..255 becomes (value * scale - mean) / std.
struct PixelOptions {
  /// By default 1/255, or 1 where the input's type, the mean, the std or the model itself expects 0..255.
  std::optional<double> scale;
  std::vector<double> mean;  ///< None, one, or one for each channel in the model's order.
  std::vector<double> std;
  bool bgr = false;  ///< Whether the model takes blue first.
  /// What is resized, if not all. The edges of a picture that was decoded at reduced size cut through pixels.
  std::optional<PixelSpan> rows;
  std::optional<PixelSpan> columns;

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

/// The longer side that prepare_pixels() gives every picture for this input, which tells a decoder how much
/// detail is of use. Nothing if that depends on the picture, and 0 if no picture fits.
std::optional<int64_t> longer_picture_side(const Value& input);

}  // namespace axil
#pragma GCC visibility pop
