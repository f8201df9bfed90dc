// Concat, split and shuffle of channels, as in ShuffleNet. Whatever views spell them out, they come down to
// picking channels of the same pixel from a few images. The picks are found by taking labels of the channels
// through the same views.
#include "cpu/conv/channels.h"

#include <algorithm>
#include <array>

#include "cpu/conv/windows.h"
#include "cpu/gemm/operators.h"
#include "kernels/mix_channels.h"
#include "kernels/target.h"
#include "ops/movement/joining.h"

namespace axil::cpu {
namespace {

using namespace ops;

constexpr size_t kMostMixed = 32;
constexpr int64_t kMostChannels = 1 << 14;

/// (images [..., channels of each]...) -> [..., picks].
struct MixChannels {
  static constexpr std::string_view kName = "MixChannels";
  static bool is_tuned() { return true; }

  Dims shape;
  std::vector<kernels::SourceChannel> picks;
  kernels::ChannelMix mix;

  bool operator==(const MixChannels&) const = default;

  Types infer(Inference& /*in*/) const { return float32_of(shape); }
  void run(const Call& call) const {
    std::array<kernels::Matrix, kMostMixed> sources{};
    for (size_t i = 0; i < call.inputs.size(); ++i) sources[i] = {floats(call, i), call.in(i).dim(-1)};
    kernels::mix_channels(mix, sources.data(), call.out().size() / mix.channels, call.out().data<float>(),
                          call.threads);
  }
};

/// Where the elements of a tensor come from, if it has the pixels of its sources in their order.
struct Labels {
  /// The tensor's shape, but with size 1 along the axes that count pixels.
  Tensor channels;
  std::vector<bool> counts_pixels;
  bool has_passed_mix = false;

  static int64_t label(ir::Value source, int64_t channel) { return source.id * kMostChannels + channel; }
  static ir::Value source_of(int64_t label) { return {static_cast<int>(label / kMostChannels)}; }

  static Labels of_last_axis(const Dims& shape, const std::vector<int64_t>& labels) {
    Shape own(shape.size(), 1);
    own.back() = std::ssize(labels);
    std::vector<bool> counts_pixels;
    for (const Dim& size : shape) counts_pixels.push_back(size != 1);
    counts_pixels.back() = false;
    return {Tensor::of(own, labels), counts_pixels};
  }

  bool is_channels_last() const { return !counts_pixels.back() && channels.dim(-1) == channels.size(); }
};

std::optional<Labels> sliced(Labels labels, const Slice& op) {
  if (labels.counts_pixels[op.axis] || !op.start.is_constant() || !op.count.is_constant() || op.count == 0)
    return std::nullopt;
  labels.channels = labels.channels.slice(op.axis, op.start.value(), op.count.value(), op.step);
  return labels;
}

std::optional<Labels> transposed(const Labels& labels, const Transpose& op) {
  Axes pixel_axes = op.order;
  std::erase_if(pixel_axes, [&](int axis) { return !labels.counts_pixels[axis]; });
  if (!std::ranges::is_sorted(pixel_axes)) return std::nullopt;
  Labels moved{labels.channels.transpose(op.order), {}, labels.has_passed_mix};
  for (const int axis : op.order) moved.counts_pixels.push_back(labels.counts_pixels[axis]);
  return moved;
}

/// No new axis may count both pixels and channels.
std::optional<Labels> reshaped(const Labels& labels, const Dims& from, const Dims& to) {
  struct Run {
    Dim size;
    bool counts_pixels;
  };
  std::vector<Run> runs;
  for (size_t axis = 0; axis < from.size(); ++axis) {
    if (from[axis] == 1) continue;
    if (runs.empty() || runs.back().counts_pixels != labels.counts_pixels[axis])
      runs.push_back({1, labels.counts_pixels[axis]});
    runs.back().size = runs.back().size * from[axis];
  }

  Labels moved{.has_passed_mix = labels.has_passed_mix};
  Shape shape;
  auto run = runs.begin();
  Dim taken = 1;
  for (const Dim& size : to) {
    if (size != 1 && run == runs.end()) return std::nullopt;
    const bool counts_pixels = size != 1 && run->counts_pixels;
    if (!counts_pixels && !size.is_constant()) return std::nullopt;
    moved.counts_pixels.push_back(counts_pixels);
    shape.push_back(counts_pixels ? 1 : size.value());
    taken = taken * size;
    if (size == 1 || taken != run->size) continue;
    ++run;
    taken = 1;
  }
  if (run != runs.end() || shape.empty() || element_count(shape) != labels.channels.size())
    return std::nullopt;
  moved.channels = labels.channels.dense().reshape(shape);
  return moved;
}

/// For a tensor that has memory of its own. If `passes_mix`, the sources of a mix stand for it.
std::optional<Labels> labels_of_stored(const Rewriter& r, ir::Value value, bool passes_mix) {
  const Dims shape = r.shape(value);
  if (shape.empty() || !shape.back().is_constant() || shape.back() == 0 ||
      shape.back().value() > kMostChannels)
    return std::nullopt;
  const auto mixed = passes_mix ? r.find<MixChannels>(value) : simplify::Found<MixChannels>{};
  std::vector<int64_t> channels(shape.back().value());
  for (int64_t i = 0; i < std::ssize(channels); ++i) {
    channels[i] = mixed ? Labels::label(mixed.input(mixed->picks[i].source), mixed->picks[i].channel)
                        : Labels::label(value, i);
  }
  Labels labels = Labels::of_last_axis(shape, channels);
  labels.has_passed_mix = static_cast<bool>(mixed);
  return labels;
}

std::optional<Labels> labels_of(const Rewriter& r, ir::Value value, int views = 0) {
  constexpr int kMostViews = 16;
  const Node* view = r.producer(value);
  // A mix that others need too is best read as it is, unless it has yet to be split or shuffled.
  if (view == nullptr || view->op->mode() != ir::Op::Mode::View)
    return labels_of_stored(r, value, views > 0 || r.uses(value) == 1);
  const std::optional<Labels> labels =
      views < kMostViews ? labels_of(r, view->inputs[0], views + 1) : std::nullopt;
  if (!labels) return std::nullopt;
  if (const auto* op = view->op.as<Slice>()) return sliced(*labels, *op);
  if (const auto* op = view->op.as<Transpose>()) return transposed(*labels, *op);
  if (const auto* op = view->op.as<Reshape>()) return reshaped(*labels, r.shape(view->inputs[0]), op->shape);
  return std::nullopt;
}

ir::Value mix_of(Rewriter& r, const Dims& shape, const std::vector<int64_t>& labels) {
  if (std::ssize(labels) < kernels::lanes()) return {};
  ir::Values sources;
  std::vector<int64_t> widths;
  std::vector<kernels::SourceChannel> picks;
  for (const int64_t label : labels) {
    const ir::Value source = Labels::source_of(label);
    const auto index = static_cast<int32_t>(std::ranges::find(sources, source) - sources.begin());
    if (index == std::ssize(sources)) {
      if (sources.size() == kMostMixed) return {};
      sources.push_back(source);
      widths.push_back(r.dim(source, -1).value());
    }
    picks.push_back({index, static_cast<int32_t>(label % kMostChannels)});
  }
  return r.add(MixChannels{shape, picks, {picks, widths}}, sources);
}

Replacement mix_parts(Rewriter& r, const Node& node, const Concat& op) {
  const Dims shape = r.shape(node.outputs[0]);
  const Dim pixels = product(std::span(shape).first(op.axis));
  // The plan is as large as a few pixels.
  constexpr int64_t kFewestPixels = 16;
  if (!is_float32(r, node.outputs[0]) || shape.size() < 3 || op.axis + 1 != std::ssize(shape) ||
      (pixels.is_constant() && pixels.value() < kFewestPixels)) {
    return {};
  }
  std::vector<int64_t> all;
  for (const ir::Value part : node.inputs) {
    const std::optional<Labels> labels = labels_of(r, part);
    if (!labels || !labels->is_channels_last() || std::ssize(all) > kMostChannels) return {};
    const std::vector<int64_t> own = labels->channels.to_vector<int64_t>();
    all.insert(all.end(), own.begin(), own.end());
  }
  return mix_of(r, shape, all);
}

/// A convolution or a pool of a part of a mix gets a mix of its own.
Replacement mix_for_windows(Rewriter& r, const Node& node) {
  if (node.op.as<Convolve>() == nullptr && node.op.as<PoolChannelsLast>() == nullptr) return {};
  const ir::Value x = node.inputs[kData];
  const Node* view = r.producer(x);
  if (view == nullptr || view->op->mode() != ir::Op::Mode::View) return {};
  const bool only_reshapes = view->op.as<Reshape>() != nullptr && r.find<MixChannels>(view->inputs[0]);
  if (only_reshapes) return {};
  const std::optional<Labels> labels = labels_of(r, x);
  if (!labels || !labels->has_passed_mix || !labels->is_channels_last()) return {};
  ir::Values inputs = node.inputs;
  inputs[kData] = mix_of(r, r.shape(x), labels->channels.to_vector<int64_t>());
  return inputs[kData] ? r.add(node.op, inputs) : ir::Value{};
}

}  // namespace

ir::Values parts_of_mix(Rewriter& r, ir::Value x, int64_t shortest) {
  const auto mixed = r.find_unshared<MixChannels>(x);
  if (!mixed) return {};
  std::vector<std::span<const kernels::SourceChannel>> runs;
  for (std::span rest(mixed->picks); !rest.empty(); rest = rest.subspan(runs.back().size())) {
    const auto last =
        std::ranges::adjacent_find(rest, [](kernels::SourceChannel a, kernels::SourceChannel b) {
          return b.source != a.source || b.channel != a.channel + 1;
        });
    runs.emplace_back(rest.begin(), last == rest.end() ? last : last + 1);
    if (std::ssize(runs.back()) < shortest) return {};
  }
  ir::Values parts;
  for (const auto run : runs) {
    const ir::Value source = mixed.input(run[0].source);
    Dims shape = mixed->shape;
    shape.back() = r.dim(source, -1);
    parts.push_back(slice(r, reshape(r, source, shape), r.rank(x) - 1, run[0].channel, std::ssize(run)));
  }
  return parts;
}

Rules channel_rules() {
  return {rule<mix_parts>("channels joined by pixels"), {"channels picked by pixels", mix_for_windows}};
}

}  // namespace axil::cpu
