// Products and convolutions of uint8 activations and int8 weights, in the QDQ form that runtimes fuse.
#include <algorithm>
#include <cmath>

#include "quantize/equalization.h"
#include "quantize/plan.h"
#include "quantize/rounding.h"
#include "quantize/short_filters.h"
#include "quantize/statistics.h"

namespace axil::quantizer {
namespace {

/// Without VNNI, x86 adds pairs of byte products in 16 bits. 2 * 255 * 64 fits, so nothing saturates.
constexpr int kHighestCode = 64;
constexpr float kByteDamping = 0.03F;

bool is_convolution(const Layer& layer) { return layer.kind == Layer::Kind::Convolution; }
Site input_site(const Layer& layer) { return {layer.input, is_convolution(layer) ? 1 : -1}; }

/// Where a convolution's result is quantised, which ONNX Runtime needs to fuse it: after its ReLU, if any.
std::optional<Site> result_site(const Index& index, const Layer& layer) {
  if (!is_convolution(layer)) return std::nullopt;
  const std::string tensor = after_clamp(index, index.node(layer.position).outputs[0]);
  return index.is_output(tensor) ? std::nullopt : std::optional(Site(tensor, 1));
}

int64_t groups_of(const Index& index, const Layer& layer) {
  return integer_attribute(index.node(layer.position), "group", 1);
}

bool has_finite_constants(const Index& index, const Layer& layer) {
  const onnx::Names& inputs = index.node(layer.position).inputs;
  const bool has_bias = inputs.size() > 2 && !inputs[2].empty();
  if (has_bias && !(index.weights(inputs[2]) && is_all_finite(index.weights(inputs[2])->load())))
    return false;
  return is_all_finite(layer.weights->load());
}

/// Why int8 would not make a layer faster. Empty if it would.
std::string int8_objection(const Index& index, const Layer& layer) {
  constexpr int64_t kFewestChannels = 16;
  const Shape shape = layer.shape();
  if (layer.is_small()) return "too small to gain";
  if (groups_of(index, layer) != 1) return "a grouped convolution";
  if (std::min(shape[0], shape[1]) < kFewestChannels) return "too few channels to get faster";

  return "";
}

/// Whether it reads the few channels of a picture, which has 8 bits to begin with.
bool reads_picture(const Index& index, const Layer& layer) {
  constexpr int64_t kMostColors = 4;
  const Shape shape = layer.shape();
  return is_convolution(layer) && shape.size() == 4 && shape[1] <= kMostColors &&
         groups_of(index, layer) == 1;
}

/// Whether a tensor is one of the sites, or leads to one through nothing but max pools and `slow` layers.
bool leads_to_bytes(const Index& index, const std::map<Site, bool>& sites, const std::vector<Layer>& slow,
                    std::optional<Site> site) {
  while (site && !sites.contains(*site)) {
    const std::optional<size_t> user = index.only_user(site->first);
    if (!user) return false;
    if (is_op(index.node(*user), "MaxPool")) {
      site->first = index.node(*user).outputs[0];
    } else {
      const auto layer = std::ranges::find(slow, *user, &Layer::position);
      site = layer != slow.end() ? result_site(index, *layer) : std::nullopt;
    }
  }
  return site.has_value();
}

/// The position of the convolution that makes a tensor, if scaling its filters scales the tensor's channels.
std::optional<size_t> scalable_maker(const Index& index, const std::string& tensor) {
  std::optional<size_t> maker = index.producer(tensor);
  if (!maker) return std::nullopt;
  const NodeProto& node = index.node(*maker);
  const ir::ConstantPtr floor =
      is_op(node, "Clip") && node.inputs.size() > 1 ? index.weights(node.inputs[1]) : nullptr;
  const bool is_relu =
      is_op(node, "Relu") || (floor && floor->load().to_vector<float>() == std::vector{0.0F});
  if (is_relu) maker = index.producer(node.inputs[0]);
  return maker && is_op(index.node(*maker), "Conv") ? maker : std::nullopt;
}

/// The tensor with a layer's bias, and the node that reads it: the Conv itself, or the Add after a product.
struct BiasUse {
  size_t position;
  size_t input;
  Tensor values;
};

std::optional<BiasUse> find_bias(const Index& index, const Layer& layer, int64_t filters) {
  const std::optional<size_t> user =
      is_convolution(layer) ? layer.position : index.only_user(index.node(layer.position).outputs[0]);
  if (!user || (!is_convolution(layer) && !is_op(index.node(*user), "Add"))) return std::nullopt;
  const onnx::Names& inputs = index.node(*user).inputs;
  for (size_t input = is_convolution(layer) ? 2 : 0; input < inputs.size(); ++input) {
    const ir::ConstantPtr bias = index.weights(inputs[input]);
    if (bias && bias->shape() == Shape{filters} && is_all_finite(bias->load()))
      return BiasUse{*user, input, bias->load()};
  }
  return std::nullopt;
}

struct RoundedLayer {
  Tensor codes;   ///< In the shape of the weights.
  Tensor scales;  ///< One for each filter.
  Tensor bias;    ///< With the mean error of the weights taken out.
};

/// Unless its filters are short, each tap of a convolution is rounded as a product of its own, with the scale
/// of its filter.
RoundedLayer round_layer(const Layer& layer, int64_t groups, Tensor bias, const Moments& moments,
                         const Encoding& input, const Encoding& output, const Multiplier& multiplier) {
  bias = with_results_scaled(bias, output.factors);
  const int64_t filters = bias.size();
  const int64_t channels = std::ssize(moments.mean) / groups;
  const bool fits_inputs = groups == 1 && !layer.is_shared;
  const int64_t taps = layer.weights->size() / filters / channels;
  const Tensor original =
      is_convolution(layer)
          ? with_results_scaled(with_inputs_scaled(layer.load(), input.factors), output.factors)
          : layer.load();
  const Tensor weights =
      (is_convolution(layer) ? original.reshape({filters, channels * taps}).swapaxes(0, 1) : original)
          .clone();

  std::vector<float> factors = input.factors;
  factors.resize(moments.mean.size(), 1);
  std::vector<float> importance;
  float* w = weights.data<float>();
  for (int64_t k = 0; k < channels; ++k) {
    if (fits_inputs) importance.insert(importance.end(), taps, moments.power[k] * factors[k] * factors[k]);
    for (int64_t i = 0; i < filters && !is_convolution(layer); ++i) *w++ /= factors[k];
  }
  const Tensor hessian = fits_inputs && moments.hessian.defined() ? moments.hessian.clone() : Tensor();
  for (int64_t k = 0; k < channels && hessian.defined(); ++k) {
    float* row = hessian.data<float>() + k * channels;
    for (int64_t j = 0; j < channels; ++j) row[j] *= factors[k] * factors[j];
  }

  const Tensor scales = choose_scales(weights, {-kHighestCode, kHighestCode, channels * taps}, importance,
                                      multiplier.threads());
  float* scale = scales.data<float>();
  float* offset = bias.data<float>();
  // The bias must fit int32 in units of the sums, even if its filter is nearly zero.
  for (int64_t n = 0; n < filters; ++n)
    scale[n] = std::max(scale[n], std::abs(offset[n]) / input.scale / (1 << 29));
  const Tensor codes =
      is_convolution(layer) && has_short_filters(layer.shape())
          ? round_short_filters(weights, layer.shape(), kHighestCode, scales, hessian, multiplier)
          : round_with_feedback(weights.reshape({channels, taps * filters}),
                                {-kHighestCode, kHighestCode, channels},
                                scales.broadcast_to({taps, filters}).reshape({1, taps * filters}).dense(),
                                hessian, kByteDamping, multiplier);

  const int8_t* code = codes.data<int8_t>();
  w = weights.data<float>();
  for (int64_t row = 0; row < channels * taps; ++row) {
    for (int64_t n = 0; n < filters; ++n) {
      const int64_t k = n / (filters / groups) * channels + row / taps;
      offset[n] += moments.mean[k] * factors[k] * (*w++ - static_cast<float>(*code++) * scale[n]);
    }
  }
  const Tensor matrix = codes.reshape({channels * taps, filters});
  return {(is_convolution(layer) ? matrix.swapaxes(0, 1) : matrix).reshape(original.shape()).dense(),
          scales.reshape({filters}), std::move(bias)};
}

/// The convolutions on both sides of a tensor take its factors into their float weights. Those count if the
/// guard leaves one of them in float.
void scale_neighbors(Editor& editor, const Index& index, const std::string& tensor,
                     std::span<const float> factors) {
  const auto scale = [&](size_t position, size_t input, auto scaled) {
    const onnx::Names inputs = editor.node(position).inputs;
    if (input >= inputs.size() || inputs[input].empty()) return;
    editor.node(position).inputs[input] =
        editor.store(inputs[input] + "_equalized", scaled(editor.load(inputs[input]), factors));
  };
  scale(*scalable_maker(index, tensor), 1, with_results_scaled);
  scale(*scalable_maker(index, tensor), 2, with_results_scaled);
  scale(*index.only_user(tensor), 1, with_inputs_scaled);
}

/// Defines `result` as `source`, quantised and dequantised.
void add_round_trip(Editor& editor, const std::string& source, const std::string& result,
                    const Encoding& encoding) {
  const std::string scale = editor.store(result + "_scale", Tensor::scalar(encoding.scale));
  const std::string zero = editor.store(result + "_zero", Tensor::scalar(encoding.zero));
  const std::string bytes = editor.add(result + "_quantized", "QuantizeLinear", {source, scale, zero});
  editor.define(result, "DequantizeLinear", {bytes, scale, zero});
}

/// The name of the tensor after its round trip. Between convolutions, all readers get that, so that the
/// tensor is only ever held as bytes. A product's input often feeds a residual too, which keeps the exact
/// values.
std::string as_bytes(Editor& editor, const Index& index, const Site& site, const Encoding& encoding) {
  const std::string& tensor = site.first;
  return editor.once(str("{} {}", site.second, tensor), [&] {
    const bool is_for_all = site.second == 1 && index.producer(tensor) && !index.is_output(tensor);
    std::string result = is_for_all ? tensor : editor.fresh(tensor + "_rounded");
    std::string source = is_for_all ? editor.detach(tensor) : tensor;
    // With a zero point of 0, quantising is a ReLU too.
    const NodeProto* maker = is_for_all ? &index.node(*index.producer(tensor)) : nullptr;
    if (maker != nullptr && is_op(*maker, "Relu") && encoding.zero == 0) source = maker->inputs[0];
    if (!encoding.factors.empty() && site.second == 1) {
      scale_neighbors(editor, index, tensor, encoding.factors);
    } else if (!encoding.factors.empty()) {
      const Tensor factors = Tensor::of({std::ssize(encoding.factors)}, encoding.factors);
      source = editor.add(result + "_equalized", "Mul", {source, editor.store(result + "_factors", factors)});
    }
    add_round_trip(editor, source, result, encoding);
    return result;
  });
}

/// In units of the sums, as fused kernels add it.
std::string integer_bias(Editor& editor, const Layer& layer, const RoundedLayer& rounded, float input_scale) {
  std::vector<float> units = rounded.scales.to_vector<float>();
  std::vector<double> sums = rounded.bias.to_vector<double>();
  for (size_t n = 0; n < units.size(); ++n) {
    units[n] *= input_scale;
    sums[n] = std::round(sums[n] / units[n]);
  }
  const Shape& shape = rounded.bias.shape();
  return dequantized(editor, layer, layer.name + "_bias", Tensor::of(shape, sums, DType::Int32),
                     Tensor::of(shape, units), 0);
}

Change int8_layer(const Index& index, const Layer& layer, const Moments& moments,
                  const std::map<Site, Encoding>& encodings, const Multiplier& multiplier) {
  const int filter_axis = is_convolution(layer) ? 0 : 1;
  const int64_t filters = layer.shape()[filter_axis];
  const Encoding& input = encodings.at(input_site(layer));
  const std::optional<Site> result = result_site(index, layer);
  const Encoding output = result ? encodings.at(*result) : Encoding();
  const std::optional<BiasUse> bias = find_bias(index, layer, filters);
  const RoundedLayer rounded = round_layer(
      layer, groups_of(index, layer), bias ? bias->values.clone() : Tensor::zeros(DType::Float32, {filters}),
      moments, input, output, multiplier);

  const auto apply = [=, &index](Editor& editor) {
    onnx::Names inputs{as_bytes(editor, index, input_site(layer), input),
                       dequantized(editor, layer, layer.stored, rounded.codes, rounded.scales, filter_axis)};
    const std::string corrected = integer_bias(editor, layer, rounded, input.scale);
    if (is_convolution(layer)) {
      inputs.push_back(corrected);
    } else if (bias) {
      editor.node(bias->position).inputs[bias->input] = corrected;
    } else {
      const std::string& product = index.node(layer.position).outputs[0];
      editor.define(product, "Add", {editor.detach(product), corrected});
    }
    if (result) as_bytes(editor, index, *result, output);
    editor.node(layer.position).inputs = inputs;
  };
  return {layer.name, apply};
}

/// Whether a depthwise convolution alone reads what another of the layers makes, so that the two can trade
/// factors.
bool has_partner(const Index& index, const std::vector<Layer>& layers, const Layer& layer) {
  if (layer.shape()[1] != 1 || layer.is_shared || !index.only_user(layer.input)) return false;
  const std::optional<size_t> position = scalable_maker(index, layer.input);
  const auto maker = position ? std::ranges::find(layers, *position, &Layer::position) : layers.end();
  return maker != layers.end() && !maker->is_shared && result_site(index, *maker) == input_site(layer);
}

std::map<Site, Encoding> choose_encodings(const Index& index, const std::vector<Layer>& layers,
                                          const std::map<Site, Moments>& moments, const Job& job) {
  std::map<Site, Encoding> encodings;
  for (const Layer& layer : layers) {
    if (const std::optional<Site> result = result_site(index, layer)) encodings[*result];
    const auto [entry, is_new] = encodings.try_emplace(input_site(layer));
    // A picture has no outliers, and what is rare in the samples may fill the next one.
    if (reads_picture(index, layer)) entry->second.may_clip = false;
    if (is_convolution(layer) && has_partner(index, layers, layer))
      entry->second.factors = depthwise_factors(moments.at(entry->first));
    if (!is_new || is_convolution(layer)) continue;
    std::vector<Tensor> readers;
    bool has_shared_reader = false;
    for (const Layer& other : layers) {
      if (input_site(other) != entry->first) continue;
      readers.push_back(other.load().dense());
      has_shared_reader = has_shared_reader || other.is_shared;
    }
    if (has_shared_reader) continue;
    entry->second.factors = equalizing_factors(moments.at(entry->first), readers, kHighestCode);
  }
  choose_ranges(index.model(), moments, encodings, job);

  // With one encoding on both sides, a MaxPool runs on the bytes.
  for (const NodeProto& node : index.model().graph.nodes) {
    if (!is_op(node, "MaxPool")) continue;
    const auto before = encodings.find({node.inputs[0], 1});
    const auto after = encodings.find({node.outputs[0], 1});
    if (before != encodings.end() && after != encodings.end()) after->second = before->second;
  }
  return encodings;
}

}  // namespace

Plan plan_int8(const Index& index, const Job& job) {
  Plan plan;
  std::vector<Layer> layers;
  std::map<Site, bool> sites;
  std::vector<Layer> slow;
  for (const Layer& layer : find_layers(index)) {
    if (layer.kind == Layer::Kind::Table) {
      if (!plan.rules_out(layer)) plan.changes.push_back(int8_table(layer, job.threads));
    } else if (!has_finite_constants(index, layer)) {
      plan.leave(layer, "its weights or bias are not finite constants");
    } else if (!int8_objection(index, layer).empty()) {
      slow.push_back(layer);
    } else {
      layers.push_back(layer);
      sites[input_site(layer)] |= !layer.is_shared;
      if (const std::optional<Site> result = result_site(index, layer)) sites.emplace(*result, false);
    }
  }

  // Between two tensors of bytes, as a depthwise convolution is, a layer saves converting them. So does
  // a first layer, as its picture is smaller than its result.
  for (const Layer& layer : slow) {
    const std::optional<Site> result = result_site(index, layer);
    if ((sites.contains(input_site(layer)) || reads_picture(index, layer)) &&
        leads_to_bytes(index, sites, slow, result)) {
      layers.push_back(layer);
      sites[input_site(layer)] |= !layer.is_shared && groups_of(index, layer) == 1;
      sites.emplace(*result, false);
    } else {
      plan.leave(layer, int8_objection(index, layer));
    }
  }

  const std::map<Site, Moments> moments = gather_moments(index.model(), sites, job);
  std::erase_if(layers, [&](const Layer& layer) {
    const std::optional<Site> result = result_site(index, layer);
    if (moments.at(input_site(layer)).is_usable() && (!result || moments.at(*result).is_usable()))
      return false;
    plan.leave(layer, "its activations have no finite range");
    return true;
  });
  const std::map<Site, Encoding> encodings = choose_encodings(index, layers, moments, job);
  const Multiplier multiplier(job.threads);
  size_t done = 0;
  for (const Layer& layer : layers) {
    plan.changes.push_back(int8_layer(index, layer, moments.at(input_site(layer)), encodings, multiplier));
    job.progress("layers rounded", ++done, layers.size());
  }
  return plan;
}

}  // namespace axil::quantizer
