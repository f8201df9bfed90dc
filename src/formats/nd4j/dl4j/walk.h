// Translates the vertices of a network in turn, with their masks and their state.
#pragma once

#include "formats/nd4j/dl4j/layer.h"
#include "formats/nd4j/dl4j/network.h"
#include "formats/nd4j/dl4j/normalizer.h"

namespace axil::nd4j::dl4j {

/// Whether DL4J's rnnTimeStep takes the network, and has state to keep.
bool can_step(const Network& network);

class Walk {
 public:
  /// Adds the network's inputs.
  Walk(Builder& b, const Network& network, const StoredArray& parameters, const Normalizer& normalizer,
       const ir::ImportOptions& options);

  /// Returns the vertex's result as the user sees it.
  Value add(const Vertex& vertex);

  /// Whether every vertex so far has a translation.
  bool is_complete() const { return !unknown_; }
  int64_t parameters_taken() const { return context_.taken; }
  /// What the layers' state has become. Each is named after its input, with "_out".
  const std::vector<ir::NamedValue>& next_state() const { return next_state_; }

 private:
  void add_features(size_t index, const Normalizer& normalizer);
  /// For an input that the file does not have. It gets `shape`, unless the options give it another.
  Expr add_extra_input(const std::string& name, const Dims& shape, const Layout& layout);
  void check_unused(const std::string& name) const;
  Expr translate_with_mask(const Vertex& vertex, const Dl4jLayer& layer);
  Values with_unknown(const Dl4jLayer& layer) const;

  Builder& b_;
  const Network& network_;
  const ir::ImportOptions& options_;
  Context context_;
  Value unknown_;  ///< The result of the last layer that has no translation.
  bool is_single_step_ = false;
  std::vector<ir::NamedValue> next_state_;
};

}  // namespace axil::nd4j::dl4j
