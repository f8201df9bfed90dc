// The numbers that quantised weights stand for.
#pragma once

#include <map>
#include <optional>

#include "graph/graph.h"
#include "ops/layers/packed_matmul.h"

namespace axil::report {

/// A weight that is (codes - zero) * scale.
struct QuantizedWeight {
  ir::ConstantPtr codes;
  ir::ConstantPtr scale;
  ir::ConstantPtr zero;  ///< May be null.
  Shape scale_shape;     ///< With this shape, the scale broadcasts to codes that are not packed.
  std::optional<ops::PackedMatMul> packing;
  int64_t depth = 0;  ///< The values in each packed row, without those that fill its last block.

  /// In float32, and in no particular shape.
  Tensor values() const;
};

/// By the stored tensor that holds the codes.
using QuantizedWeights = std::map<ir::ConstantPtr, QuantizedWeight>;

/// Those of a graph and its bodies whose scale can be told.
QuantizedWeights find_quantized_weights(const ir::Graph& graph);

}  // namespace axil::report
