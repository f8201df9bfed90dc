#include "formats/nd4j/dl4j/layer.h"

#include <algorithm>

#include "base/checked.h"
#include "formats/nd4j/dl4j/masks.h"
#include "formats/nd4j/dl4j/releases.h"

namespace axil::nd4j::dl4j {

void refuse(const Config& unknown) {
  if (!unknown.is_users_own()) ir::refuse("{}", escape(unknown.name()));
  ir::refuse("the user's own Java class {}, which only Java can run", escape(unknown.name()));
}

Expr Dl4jLayer::weight(const std::string& name, const Shape& shape, Order order) const {
  StoredArray part = context.parameters;
  part.count = element_count(shape);
  check(part.count <= context.parameters.count - context.taken,
        "the parameter count does not fit the configuration: the file holds {} parameters, but the layers up "
        "to this "
        "one need at least {}",
        context.parameters.count, checked_add(context.taken, part.count));
  part.offset += context.taken * size_of(part.dtype);
  part.geometry = Geometry::dense(shape);
  for (size_t axis = 0; order == Order::ColumnMajor && axis < shape.size(); ++axis) {
    part.geometry.strides[axis] = element_count(std::span(shape).first(axis));
  }
  context.taken += part.count;
  const Value value =
      context.b.constant(ir::Constant::computed(part.dtype, shape, [part] { return part.load(); }));
  context.b.name(weight_prefix + name, value);
  return {context.b, value};
}

Expr Dl4jLayer::activate(const Expr& x) const { return activation_at(config, "activationFn")(x); }

Expr Dl4jLayer::mask_of_input(const std::string& key) const {
  const auto found = context.masks.find(config.text(key, ""));
  return found == context.masks.end() ? Expr() : found->second;
}

Dl4jLayer Dl4jLayer::around(const Config& inner, const Expr& x, const std::string& prefix) const {
  return {context, inner, {x}, weight_prefix + prefix, masks, is_mask_imposed, state};
}

Expr Dl4jLayer::run(const Config& inner, const Expr& x, const std::string& prefix) const {
  return translate(around(inner, x, prefix));
}

std::optional<Config> wrapped_in(const Config& config) {
  static const std::map<std::string_view, const char*> kKeys{
      {"bidirectional", "fwd"},       {"frozen", "layer"},        {"frozenlayerwithbackprop", "underlying"},
      {"lasttimestep", "underlying"}, {"maskzero", "underlying"}, {"timedistributed", "underlying"}};
  const auto key = kKeys.find(config.kind());
  return key == kKeys.end() ? std::nullopt : std::optional(config.instance(key->second));
}

bool has_channels_last(const Config& config) {
  // Nearly every class has its own name for this setting, and may inherit others that it does not use.
  for (const char* key : {"rnnDataFormat", "rnndataFormat", "dataFormat", "format", "outputFormat",
                          "cnn2dDataFormat", "cnn2DFormat"}) {
    if (config.holds_text(key)) return config.text(key).ends_with('C');
  }
  return !config.flag("ncdhw", true);
}

const Layers::Entry* find_layer(const Config& config) {
  static const Layers kAll{add_attention_layers, add_convolutions,     add_dense_layers,
                           add_preprocessors,    add_recurrent_layers, add_vertices};
  return kAll.find(config.kind());
}

Expr translate(const Dl4jLayer& layer) {
  const Layers::Entry* entry = find_layer(layer.config);
  if (entry == nullptr) refuse(layer.config);
  refuse_if_ambiguous(layer);
  return masked_result(layer, {layer.context.b, entry->translate(layer)[0]});
}

Layout input_layout(const Config& config) {
  const Layers::Entry* entry = find_layer(config);
  const bool last = has_channels_last(config);
  switch (entry == nullptr ? Takes::Anything : entry->traits) {
    case Takes::Vectors: return Layout("NC");
    case Takes::Indices: return Layout("NT");
    case Takes::Series: return Layout(last ? "NTC" : "NCT");
    case Takes::Pictures: return Layout(last ? "NHWC" : "NCHW");
    case Takes::Volumes: return Layout(last ? "NDHWC" : "NCDHW");
    case Takes::Anything: break;
  }
  constexpr const char* kBySpatialRank[] = {"NC", "NCT", "NCHW", "NCDHW"};
  if (config.kind() == "prelu")
    return Layout(kBySpatialRank[std::clamp<size_t>(config.integers("inputShape").size(), 1, 4) - 1]);
  if (config.kind() == "globalpooling") {
    const size_t pooled = config.has("poolingDimensions") ? config.integers("poolingDimensions").size() : 2;
    return Layout(kBySpatialRank[std::min<size_t>(pooled, 3)]);
  }
  // A wrapper takes what the first thing in it does.
  if (const std::optional<Config> inner = wrapped_in(config)) return input_layout(*inner);
  const std::vector<Config> steps =
      config.has("inputPreProcessors") ? config.instances("inputPreProcessors") : std::vector<Config>();
  return steps.empty() ? Layout() : input_layout(steps[0]);
}

}  // namespace axil::nd4j::dl4j
