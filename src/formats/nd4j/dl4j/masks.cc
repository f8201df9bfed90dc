#include "formats/nd4j/dl4j/masks.h"

#include <algorithm>
#include <set>

namespace axil::nd4j::dl4j {
namespace {

bool is_present(const Expr& mask) { return static_cast<bool>(mask); }

/// A step is padding only if it is so in every input.
Expr united_mask(const Dl4jLayer& layer, const Expr& /*result*/) {
  if (!std::ranges::all_of(layer.masks, is_present)) return {};
  Expr mask = layer.mask();
  for (const Expr& other : std::span(layer.masks).subspan(1)) mask = mask | other;
  return mask;
}

Expr stacked_mask(const Dl4jLayer& layer, const Expr& /*result*/) {
  if (!std::ranges::all_of(layer.masks, is_present))
    ir::refuse("StackVertex with a mask for only some inputs");
  return concat(layer.masks, 0);
}

/// Treats the mask as the layer treats its input.
Expr alike_mask(const Dl4jLayer& layer, const Expr& /*result*/) {
  Dl4jLayer of_mask = layer.around(layer.config, layer.mask());
  of_mask.masks.clear();
  return translate(of_mask);
}

/// A window is padding only if all of its steps are. A causal window is taken to be centred.
Expr pooled_mask(const Dl4jLayer& layer, const Expr& /*result*/) {
  const Expr steps = layer.mask().of_rank(2, "the mask").cast(DType::Float32).unsqueeze({1});
  ops::Window window = window_of(layer, steps);
  if (layer.config.text("convolutionMode", "") == "Causal")
    window = make_window(window.kernel, window.strides, {}, window.dilations, Padding::Same);
  if (window.padding != ops::Window::Padding::Explicit && window.strides[0] == 1) return layer.mask();
  return steps.apply(ops::Pool{ops::Pool::Kind::Max, window}).squeeze({1}) > 0.0;
}

Expr mask_of_rows(const Dl4jLayer& layer, const Expr& /*result*/) {
  return layer.mask().rank() == 2 ? layer.mask().swapaxes(0, 1).flat() : layer.mask();
}

Expr mask_of_series(const Dl4jLayer& layer, const Expr& /*result*/) {
  if (layer.mask().rank() == 2) return layer.mask();
  return reshape(layer.mask(), {-1, layer.context.batch}).swapaxes(0, 1);
}

Expr reshaped_mask(const Dl4jLayer& layer, const Expr& result) {
  const bool by_columns = layer.config.text("reshapeOrder", "c") == "f";
  const bool is_series = result.rank() == 3;
  if (layer.config.has("maskShape")) {
    const Expr mask = reshape(layer.mask(), to_dims(layer.config.integers("maskShape")), by_columns);
    return is_series ? mask : mask.flat();
  }
  if (is_series == (layer.mask().rank() == 2)) return layer.mask();
  return reshape(layer.mask(), is_series ? Dims{result.dim(0), result.dim(2)} : Dims{-1}, by_columns);
}

Expr wrapped_mask(const Dl4jLayer& layer, const Expr& result) {
  return mask_after(layer.around(*wrapped_in(layer.config), layer.in()), result);
}

Expr composed_mask(const Dl4jLayer& layer, const Expr& result) {
  Dl4jLayer step = layer;
  for (const Config& preprocessor : layer.config.instances("inputPreProcessors")) {
    step.config = preprocessor;
    step.masks = {mask_after(step, result)};
  }
  return step.mask();
}

Expr no_mask(const Dl4jLayer& /*layer*/, const Expr& /*result*/) { return {}; }

}  // namespace

Expr spread_over(const Expr& x, const Expr& mask, int time) {
  require_size(mask, 0, x.dim(0), "sequences in its mask");
  if (mask.rank() == 1) return mask.along_axis(0, x.rank());
  if (x.rank() != 3) ir::refuse("the mask of a series, after a layer has reshaped that series");
  require_size(mask, 1, x.dim(time), "steps in its mask");
  return mask.unsqueeze({3 - time});
}

Expr without_padding(const Expr& x, const Expr& mask, int time) {
  return mask ? where(spread_over(x, mask, time), x, 0.0) : x;
}

Expr last_live_step(const Expr& x, const Expr& mask, int time) {
  x.of_rank(3, "the series");
  if (!mask) return x.pick(time, x.dim(time) - 1);
  const Expr steps = iota(x.builder(), x.dim(time)).along_axis(time, 3);
  const Expr last = where(spread_over(x, mask, time), steps, 0.0).reduce(ReduceKind::Max, {time});
  return take_along(x, last, time).squeeze({time});
}

Expr masked_result(const Dl4jLayer& layer, const Expr& result) {
  static const std::set<std::string_view> kApplyAny{"centerlossoutput",
                                                    "dense",
                                                    "elementwisemultiplication",
                                                    "embedding",
                                                    "embeddingsequence",
                                                    "loss",
                                                    "mask",
                                                    "output"};
  if (!layer.mask()) return result;
  const std::string& kind = layer.config.kind();
  Expr mask;
  if (kApplyAny.contains(kind) || (kind == "dropout" && layer.mask().rank() == 1)) {
    mask = layer.mask();
  } else if (kind == "rnnoutput") {
    mask = layer.imposed_mask();
  } else if (layer.imposed_mask() && (kind == "convolution1d" || kind == "subsampling1d")) {
    mask = pooled_mask(layer, result);
  }
  return without_padding(result, mask, has_channels_last(layer.config) ? 1 : 2);
}

Expr mask_after(const Dl4jLayer& layer, const Expr& result) {
  // Any other layer passes on the mask of its first input.
  static const std::map<std::string_view, Expr (*)(const Dl4jLayer&, const Expr&)> kRules{
      {"bidirectional", wrapped_mask},
      {"cnn3dloss", no_mask},
      {"cnnloss", no_mask},
      {"cnntornn", mask_of_series},
      {"composableinput", composed_mask},
      {"convolution1d", pooled_mask},
      {"elementwisevertex", united_mask},
      {"feedforwardtornn", mask_of_series},
      {"frozen", wrapped_mask},
      {"frozenlayerwithbackprop", wrapped_mask},
      {"globalpooling", no_mask},
      {"lasttimestep", no_mask},
      {"lasttimestepvertex", no_mask},
      {"learnedselfattention", no_mask},
      {"maskzero", no_mask},
      {"mergevertex", united_mask},
      {"reshapevertex", reshaped_mask},
      {"rnnloss", no_mask},
      {"rnnoutput", no_mask},
      {"rnntocnn", mask_of_rows},
      {"rnntofeedforward", mask_of_rows},
      {"stackvertex", stacked_mask},
      {"subsampling1d", pooled_mask},
      {"unstackvertex", alike_mask},
  };
  if (layer.config.kind() == "duplicatetotimeseriesvertex") return layer.mask_of_input("inputName");
  if (!layer.mask()) return {};
  const auto rule = kRules.find(layer.config.kind());
  return rule == kRules.end() ? layer.mask() : rule->second(layer, result);
}

}  // namespace axil::nd4j::dl4j
