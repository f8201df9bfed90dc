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

  /// Other products or convolutions have the same weights, as in an unrolled RNN. These are rounded without
  /// regard to any one's inputs, so that the file holds them once.
  bool is_shared = false;

  /// Whether it has too few weights to gain.
  bool is_small() const { return weights->size() < 1024; }
  /// The weights as the node sees them.
  Tensor load() const;
  Shape shape() const;
};

/// The MatMuls, Convs and embedding tables of the main graph whose weights are float32.
std::vector<Layer> find_layers(const Index& index);

/// The result of the Relu or Clip that alone reads a tensor, unless that is an output. Otherwise the tensor.
std::string after_clamp(const Index& index, const std::string& tensor);

bool is_all_finite(const Tensor& tensor);

}  // namespace axil::quantizer
