#include "formats/nd4j/dl4j/releases.h"

#include <algorithm>

namespace axil::nd4j::dl4j {
namespace {

bool is_beta4_or_later(const Dl4jLayer& layer) { return layer.context.states_data_type; }

/// For a 2-D or 1-D convolution.
bool is_beta7_or_later(const Dl4jLayer& layer) {
  return std::ranges::count(layer.config.keys(), "cnn2dDataFormat") > 0;
}

/// Earlier releases save the parameters as a row, not as a vector.
bool is_m2_1(const Dl4jLayer& layer) { return layer.context.parameters.geometry.rank() == 1; }

/// How many numbers of a list are greater than `limit`.
int64_t count_above(const Dl4jLayer& layer, const std::string& key, int64_t limit) {
  if (!layer.config.has(key)) return 0;
  return std::ranges::count_if(layer.config.integers(key), [&](int64_t number) { return number > limit; });
}

bool has_same_mode(const Dl4jLayer& layer) { return layer.config.text("convolutionMode", "") == "Same"; }

[[noreturn]] void refuse_fault(const Dl4jLayer& layer, std::string_view fault) {
  ir::refuse(
      "{} from a release of DL4J that may have {}. To get M2.1's results, load and save the "
      "model with M2.1",
      layer.config.name(), fault);
}

void check_average_pool(const Dl4jLayer& layer) {
  const bool is_beta4 = is_beta4_or_later(layer) && !layer.config.has("avgPoolIncludePadInDivisor");
  const bool pads = has_same_mode(layer) || count_above(layer, "padding", 0) > 0;
  if (!is_beta4 || !pads || layer.config.text("poolingType") != "AVG") return;
  ir::refuse(
      "{} saved by DL4J 1.0.0-beta4, whose averages left out the padding only with MKL-DNN. In "
      "configuration.json, give the layer \"avgPoolIncludePadInDivisor\": false if it was "
      "trained on a CPU, and true otherwise",
      layer.config.name());
}

}  // namespace

void refuse_if_ambiguous(const Dl4jLayer& layer) {
  const std::string& kind = layer.config.kind();
  if (kind == "subsampling") check_average_pool(layer);
  if (kind == "deconvolution2d" && has_same_mode(layer) && count_above(layer, "stride", 1) > 0 &&
      !is_beta7_or_later(layer))
    refuse_fault(layer, "shifted its result in Same mode, as beta3 to beta5 did");
  if ((kind == "convolution" || kind == "convolution2d") && has_same_mode(layer) &&
      count_above(layer, "dilation", 1) > 0 && is_beta4_or_later(layer) && !is_beta7_or_later(layer))
    refuse_fault(layer, "ignored its dilation in Same mode, as beta4 and beta5 did on a CPU");
  if (kind == "prelu" && count_above(layer, "inputShape", 1) > 1 && !is_beta4_or_later(layer))
    refuse_fault(layer, "mixed up its slopes, as beta3 did");
  if (kind.starts_with("locallyconnected") && layer.config.flag("hasBias", true) &&
      !layer.config.has("format") && !is_m2_1(layer))
    refuse_fault(layer, "added its bias along the wrong axis, as beta5 did");
}

Order order_of_1d_weights(const Dl4jLayer& layer) {
  // Only M2 and M2.1 repeat the kernel's size.
  if (is_m2_1(layer) || layer.config.integers("kernelSize", 2)[1] > 1) return Order::ColumnMajor;
  if (!is_beta7_or_later(layer)) return Order::RowMajor;
  ir::refuse(
      "{} saved by DL4J 1.0.0-beta7, M1, M1.1 or M2, whose files look alike but differ in the order of its "
      "weights. If beta7 trained it, delete the layer's \"cnn2dDataFormat\" from configuration.json. "
      "Otherwise, load and save the model with M2.1",
      layer.config.name());
}

}  // namespace axil::nd4j::dl4j
