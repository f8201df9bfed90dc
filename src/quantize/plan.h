// The changes that would narrow a model, one for each layer. The guard chooses among them.
#pragma once

#include "axil/quantize.h"
#include "quantize/layers.h"
#include "quantize/running.h"

namespace axil::quantizer {

struct Change {
  std::string layer;
  std::function<void(Editor&)> apply;
};

struct Plan {
  std::vector<Change> changes;
  std::vector<FloatLayer> float_layers;

  void leave(const Layer& layer, std::string reason) {
    float_layers.push_back({layer.name, std::move(reason)});
  }
  /// Leaves the layer in float, and says so, if it has too few weights to gain or some that are not finite.
  bool rules_out(const Layer& layer);
};

/// Weights and activations. It needs samples.
Plan plan_int8(const Index& index, const Job& job);
/// Weights alone, which makes the file smaller but leaves the arithmetic in float32.
Plan plan_int8_weights(const Index& index, const Job& job);
Plan plan_int4(const Index& index, const Job& job);
Plan plan_float16(const Index& index);

/// An embedding table as int8, with a scale for each row. Only the rows that are looked up are widened.
Change int8_table(const Layer& table, int threads);

/// Adds a DequantizeLinear, named after the layer, with a scale for each position of `axis`, and returns the
/// name of its result.
std::string dequantized(Editor& editor, const Layer& layer, const std::string& hint, const Tensor& codes,
                        const Tensor& scales, int axis);

}  // namespace axil::quantizer
