// Instance and group norms that follow a channels-last layer stay channels-last.
#include "kernels/group_norm.h"

#include <algorithm>

#include "cpu/gemm/operators.h"
#include "cpu/lowering.h"
#include "ops/layers/normalize.h"
#include "ops/movement/views.h"

namespace axil::cpu {
namespace {

using namespace ops;

/// (x [N, pixels, C], scale?, bias?) -> y. Scale and bias are [1, C] or [N, C].
struct GroupNorm {
  static constexpr std::string_view kName = "GroupNorm";
  static bool is_tuned() { return true; }

  enum Input : uint8_t { X, Scale, Bias, kInputs };

  int64_t groups;
  double epsilon;
  kernels::Activation activation;
  std::string activation_name;

  static Types infer(Inference& in) { return {in.type(X)}; }
  void run(const Call& call) const {
    const auto by_images = [&](Input input) {
      return call.has(input) ? kernels::Matrix{floats(call, input), row_stride(call.in(input))}
                             : kernels::Matrix{};
    };
    const Shape& shape = call.in(X).shape();
    kernels::normalize_groups({shape[0], shape[1], shape[2], groups, static_cast<float>(epsilon),
                               by_images(Scale), by_images(Bias), activation},
                              floats(call, X), call.out().data<float>(), call.threads);
  }
  std::string describe() const {
    return str("{} groups, epsilon {:g}{}{}", groups, epsilon, activation_name.empty() ? "" : ", ",
               activation_name);
  }
  static Dim flops(const Signature& in, const Dims& output) { return Norm::flops(in, output); }
  static bool may_overwrite(size_t input) { return input == X; }
};

/// Where the channels' axes start in the input of a transpose that only moves them ahead of the pixels' axes.
std::optional<int> first_channel_axis(const Axes& order) {
  if (order.size() < 3 || order[1] < 2) return std::nullopt;
  Axes rotated = axis_range(0, static_cast<int>(order.size()));
  std::rotate(rotated.begin() + 1, rotated.begin() + order[1], rotated.end());
  return order == rotated ? std::optional(order[1]) : std::nullopt;
}

/// The scale or bias of a norm over `shape` as [1, C], if it varies along no axis but those of the channels.
std::optional<ir::Value> for_each_channel(Rewriter& r, ir::Value operand, const Dims& shape,
                                          int64_t channels) {
  Dims given = r.shape(operand);
  given.insert(given.begin(), shape.size() - given.size(), 1);
  if (given[0] != 1) return std::nullopt;
  Dims full{1};
  for (size_t axis = 1; product(std::span(given).subspan(axis)) != 1; ++axis) full.push_back(shape[axis]);
  const Dim count = product(full);
  if (!count.is_constant() || count == 0 || channels % count.value() != 0) return std::nullopt;
  given.resize(full.size());
  const ir::Value each = reshape(r, expand(r, reshape(r, operand, given), full), {count, 1});
  return reshape(r, expand(r, each, {count, channels / count.value()}), {1, channels});
}

bool is_filled_with(const Rewriter& r, ir::Value value, float number) {
  return r.is_constant(value) &&
         std::ranges::all_of(r.load(value).to_vector<float>(), [&](float x) { return x == number; });
}

Replacement keep_channels_last(Rewriter& r, const Node& node, const Norm& op) {
  // With fewer, most of a vector would be empty.
  constexpr int64_t kFewestChannels = 8;
  const auto grouped = r.find<Reshape>(node.inputs[0]);
  const auto turned = r.find<Transpose>(grouped ? grouped.input() : node.inputs[0]);
  const std::optional<int> channel_axis = turned ? first_channel_axis(turned->order) : std::nullopt;
  if (!channel_axis || !op.center || op.axis == 0 || !is_float32(r, node.inputs[0])) return {};
  const Dims image = r.shape(turned.input());
  const Dims shape = r.shape(node.inputs[0]);
  const Dim channels = product(std::span(image).subspan(*channel_axis));
  const Dim groups = product(std::span(shape).first(op.axis).subspan(1));
  if (shape[0] != image[0] || !channels.is_constant() || !groups.is_constant() || groups == 0 ||
      channels.value() < kFewestChannels || channels.value() % groups.value() != 0)
    return {};

  ir::Values inputs(GroupNorm::kInputs);
  for (const auto& [input, neutral] : {std::pair{GroupNorm::Scale, 1.0F}, {GroupNorm::Bias, 0.0F}}) {
    if (!node.input(input) || is_filled_with(r, node.input(input), neutral)) continue;
    const std::optional<ir::Value> operand = for_each_channel(r, node.input(input), shape, channels.value());
    if (!operand) return {};
    inputs[input] = *operand;
  }
  const Dim pixels = product(std::span(image).first(*channel_axis).subspan(1));
  inputs[GroupNorm::X] = reshape(r, turned.input(), {image[0], pixels, channels});
  const ir::Value y = r.add(GroupNorm{groups.value(), op.epsilon}, inputs);
  return reshape(r, transpose(r, reshape(r, y, image), turned->order), shape);
}

/// The norm that alone computes `value`, if it has no activation yet.
simplify::Found<GroupNorm> find_open_norm(const Rewriter& r, ir::Value value) {
  const auto norm = find_product<GroupNorm>(r, value);
  return norm && norm->activation == kernels::Activation{} ? norm : simplify::Found<GroupNorm>{};
}

/// Exporters scale and shift a group norm afterwards, and so do networks that take a style for each image.
Replacement fuse_scale_or_bias(Rewriter& r, const Node& node, const Binary& op) {
  if (op.kind != BinaryKind::Mul && op.kind != BinaryKind::Add) return {};
  const GroupNorm::Input role = op.kind == BinaryKind::Mul ? GroupNorm::Scale : GroupNorm::Bias;
  for (size_t i = 0; i < 2; ++i) {
    const auto norm = find_open_norm(r, node.inputs[i]);
    if (!norm || norm.input(role) || norm.input(GroupNorm::Bias)) continue;
    const Dims shape = r.shape(node.inputs[i]);
    const Dim images = r.dim(norm.input(), 0);
    const Dim channels = r.dim(norm.input(), 2);
    if (shape != r.shape(node.outputs[0]) || shape.size() < 2 || shape[0] != images ||
        shape.back() != channels)
      continue;
    Dims given = r.shape(node.inputs[1 - i]);
    given.insert(given.begin(), shape.size() - given.size(), 1);
    if (given.back() != channels || product(std::span(given).subspan(1)) != channels) continue;

    ir::Values inputs = norm.node->inputs;
    inputs.resize(GroupNorm::kInputs);
    inputs[role] = reshape(r, node.inputs[1 - i], {given[0], channels});
    return reshape(r, r.add(*norm.op, inputs), shape);
  }
  return {};
}

Replacement fuse_norm_activation(Rewriter& r, const Node& node, const Unary& op) {
  const auto norm = find_open_norm(r, node.inputs[0]);
  const std::optional<kernels::Activation> activation = as_activation(op);
  if (!norm || !activation) return {};
  const GroupNorm fused{norm->groups, norm->epsilon, *activation, op.describe()};
  return reshape(r, r.add(fused, norm.node->inputs), r.shape(node.outputs[0]));
}

}  // namespace

Rules group_norm_layout_rules() { return {rule<keep_channels_last>("channels-last norm")}; }

Rules group_norm_fusion_rules() {
  return {rule<fuse_scale_or_bias>("scale or bias into a norm"),
          rule<fuse_norm_activation>("activation into a norm")};
}

}  // namespace axil::cpu
