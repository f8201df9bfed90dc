// A convolution of an image whose pixels were each repeated multiplies the same pixel by several taps. With
// those taps added up, it is a transposed convolution of the small image: a 3×3 kernel after doubling takes
// 4 multiplications for each result in place of 9.
#include "cpu/conv/windows.h"
#include "cpu/lowering.h"
#include "ops/layers/conv.h"
#include "ops/layers/resize.h"

namespace axil::cpu {
namespace {

using namespace ops;

/// Along one axis, from the taps over repeated pixels to those of the transposed convolution.
struct MergeTaps {
  static constexpr std::string_view kName = "MergeTaps";
  static bool is_tuned() { return true; }

  int axis;
  int64_t repeats;

  bool operator==(const MergeTaps&) const = default;

  Types infer(Inference& in) const {
    Dims shape = in.shape(0);
    shape[axis] = shape[axis] + (repeats - 1);
    return float32_of(shape);
  }

  void run(const Call& call) const {
    const int64_t taps = call.in().dim(axis);
    const int64_t inner = element_count(std::span(call.in().shape()).subspan(axis + 1));
    const float* kernel = floats(call, 0);
    float* merged = call.out().data<float>();
    std::fill_n(merged, call.out().size(), 0.0F);
    for (const float* end = kernel + call.in().size(); kernel != end;
         merged += (taps + repeats - 1) * inner) {
      for (int64_t tap = taps - 1; tap >= 0; --tap, kernel += inner) {
        for (int64_t copy = 0; copy < repeats; ++copy) {
          for (int64_t i = 0; i < inner; ++i) merged[(tap + copy) * inner + i] += kernel[i];
        }
      }
    }
  }
};

/// For each spatial axis, how often a Resize repeats each pixel, if that is all that it does.
std::optional<Shape> repeats_of(const Resize& op, const Dims& input) {
  const bool depends_on_size =
      op.mapping == Resize::Mapping::AlignCorners || op.mapping == Resize::Mapping::Crop;
  if (op.filter != Resize::Filter::Nearest || depends_on_size) return std::nullopt;
  Shape repeats(input.size() - 2, 1);
  for (const Resize::Axis& axis : op.axes) {
    constexpr int64_t kMostRepeats = 8;
    int64_t times = 1;
    while (times <= kMostRepeats && axis.size != times * input[axis.axis]) ++times;
    const bool is_whole =
        times <= kMostRepeats && (axis.scale == 0 || axis.scale == static_cast<double>(times));
    if (!is_whole || axis.axis < 2) return std::nullopt;
    // The mapping and the rounding may shift the copies.
    constexpr int64_t kPixels = 3;
    const Resize::Taps taps = op.taps(axis, kPixels, kPixels * times);
    for (int64_t i = 0; i < kPixels * times; ++i) {
      if (taps.indices[i] != i / times) return std::nullopt;
    }
    repeats[axis.axis - 2] = times;
  }
  return repeats;
}

Replacement convolve_before_repeating(Rewriter& r, const Node& node, const Conv& op) {
  const auto resized = r.find_unshared<Resize>(node.inputs[0]);
  const Window& window = op.window;
  if (!resized || op.groups != 1 || !is_float32(r, node.outputs[0]) || !r.is_constant(node.inputs[1]) ||
      !suits_kernels(window) || window.padding != Window::Padding::Explicit ||
      product(r.shape(node.inputs[1])) == 0) {
    return {};
  }
  const std::optional<Shape> repeats = repeats_of(*resized.op, r.shape(resized.input()));
  if (!repeats || element_count(*repeats) == 1 || element_count(window.kernel) == 1) return {};

  Window transposed = window;
  for (int i = 0; i < window.rank(); ++i) {
    transposed.kernel[i] += (*repeats)[i] - 1;
    transposed.strides[i] = (*repeats)[i];
    transposed.pads_before[i] = window.kernel[i] - 1 - window.pads_before[i];
    transposed.pads_after[i] = window.kernel[i] - 1 - window.pads_after[i];
    const bool is_plain = window.strides[i] == 1 && window.dilations[i] == 1;
    if (!is_plain || std::min(transposed.pads_before[i], transposed.pads_after[i]) < 0) return {};
  }

  ir::Value weights = node.inputs[1];
  for (int i = window.rank() - 1; i >= 0; --i)
    weights = r.add_folded(MergeTaps{i + 2, (*repeats)[i]}, {weights});
  return r.add(ConvTranspose{transposed}, {resized.input(), swapaxes(r, weights, 0, 1), node.input(2)});
}

}  // namespace

Rules upsampled_convolution_rules() {
  return {rule<convolve_before_repeating>("convolution above repeated pixels")};
}

}  // namespace axil::cpu
