// The heads of segmenters and the necks of detectors enlarge coarse images, join them with a fine one, and
// mix the channels. A resize treats all channels alike, so each part can be mixed while it is small.
#include <algorithm>
#include <utility>

#include "cpu/lowering.h"
#include "ops/layers/conv.h"
#include "ops/layers/resize.h"
#include "ops/movement/joining.h"

namespace axil::cpu {
namespace {

using namespace ops;

/// The pixels of an image, if each symbol stands for a usual side.
double likely_pixels(const Dims& image) {
  constexpr int64_t kUsualSide = 512;
  double pixels = 1;
  for (const Dim& size : std::span(image).subspan(2)) {
    Bindings usual;
    for (const std::string& symbol : size.symbols()) usual.set(symbol, kUsualSide);
    pixels *= static_cast<double>(size.evaluate(usual));
  }
  return pixels;
}

/// The resize that makes `part`, if it is quicker to mix its input into `filters` channels.
simplify::Found<Resize> find_costly_enlarging(const Rewriter& r, ir::Value part, int64_t filters) {
  // What a pass over memory costs for each element, in multiply-adds.
  constexpr double kPassCost = 24;
  const auto resize = r.find_unshared<Resize>(part);
  if (!resize || resize->mapping == Resize::Mapping::Crop ||
      std::ranges::any_of(resize->axes, [](const Resize::Axis& axis) { return axis.axis < 2; }))
    return {};
  const auto inputs = static_cast<double>(r.dim(part, 1).value());
  const auto outputs = static_cast<double>(filters);
  const double share = likely_pixels(r.shape(resize.input())) / likely_pixels(r.shape(part));
  // The input's channels were resized and joined. Now the output's are resized and added.
  const bool is_quicker = inputs * outputs * (1 - share) > 2 * kPassCost * (outputs - inputs);
  return share <= 0.5 && is_quicker ? resize : simplify::Found<Resize>{};
}

Replacement mix_before_enlarging(Rewriter& r, const Node& node, const Conv& op) {
  const ir::Value x = node.inputs[0];
  const ir::Value weights = node.inputs[1];
  if (op != Conv{Window::of(Shape(op.window.rank(), 1))} || !is_float32(r, x) || !r.is_constant(weights))
    return {};
  const auto joined = r.find_unshared<Concat>(x);
  const ir::Values parts = joined && joined->axis == 1 ? joined.node->inputs : ir::Values{x};
  if (!std::ranges::all_of(parts, [&](ir::Value part) { return r.dim(part, 1).is_constant(); })) return {};

  struct Enlarged {
    simplify::Found<Resize> resize;
    ir::Value weights;
  };
  const int64_t filters = r.dim(weights, 0).value();
  if (std::ranges::none_of(parts, [&](ir::Value part) { return !!find_costly_enlarging(r, part, filters); }))
    return {};
  std::vector<Enlarged> enlarged;
  ir::Values fine;
  ir::Values fine_weights;
  Dim start = 0;
  for (const ir::Value part : parts) {
    const ir::Value own_weights = slice(r, weights, 1, start, r.dim(part, 1));
    start = start + r.dim(part, 1);
    if (const auto resize = find_costly_enlarging(r, part, filters)) {
      enlarged.push_back({resize, own_weights});
    } else {
      fine.push_back(part);
      fine_weights.push_back(own_weights);
    }
  }

  // Sizes that are equal may have different formulas, and a sum is fused only if they have the same.
  const ir::Value rest = fine.empty() ? ir::Value{} : concat(r, fine, 1);
  const Dims shape = r.shape(rest ? rest : x);
  // The weights of a resize add up to one, so any one term may have the bias.
  ir::Value bias = node.input(2);
  ir::Value sum;
  for (const auto& [resize, own_weights] : enlarged) {
    const ir::Value mixed = r.add(op, {resize.input(), own_weights, std::exchange(bias, {})});
    Resize restated = *resize.op;
    for (Resize::Axis& axis : restated.axes) axis.size = shape[axis.axis];
    const ir::Value term = r.add(restated, {mixed});
    sum = sum ? add(r, sum, term) : term;
  }
  return rest ? add(r, r.add(op, {rest, concat(r, fine_weights, 1)}), sum) : sum;
}

}  // namespace

Rules upsampled_part_rules() { return {rule<mix_before_enlarging>("pointwise convolution above enlarging")}; }

}  // namespace axil::cpu
