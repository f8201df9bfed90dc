// The nodes of a model that hold its weights.
#pragma once

#include "quantize/editor.h"

namespace axil::quantizer {

struct Layer {
  enum class Kind : uint8_t { Product, Convolution, Table };

  Kind kind;
  size_t position;  ///< Of its node.
  std::string name;
  std::string input;   ///< The activations, or a table's indices.
  std::string stored;  ///< The initializer with its weights.
  ir::ConstantPtr weights;
  bool is_transposed = false;  ///< The node reads the initializer through a Transpose, as tied weights are.

  /// The weights as the node sees them.
  Tensor load() const;
  Shape shape() const;
};

/// The MatMuls, Convs and embedding tables of the main graph whose weights are float32.
std::vector<Layer> find_layers(const Index& index);

bool is_all_finite(const Tensor& tensor);

}  // namespace axil::quantizer
