// The translations of DL4J's layers, vertices and preprocessors into core operators, one file for each
// family.
#pragma once

#include <map>

#include "arrays/nd4j_stream.h"
#include "formats/nd4j/dl4j/config.h"
#include "formats/nd4j/recurrence.h"
#include "graph/refusal.h"
#include "ops/registry.h"

namespace axil::nd4j::dl4j {

[[noreturn]] void refuse(const Config& unknown);

/// What all layers of a network share.
struct Context {
  Builder& b;
  const StoredArray& parameters;  ///< One flat vector, which the layers take their parts of in turn.
  bool states_data_type;
  int64_t taken = 0;
  Dim batch;
  std::map<std::string, Value> values;  ///< Of the inputs, and the vertices so far.
  std::map<std::string, Expr> masks;    ///< Of the same. See masks.h.
};

/// What a recurrent layer carries from run to run: h, and an LSTM's c. Each is [N, units].
struct RecurrentState {
  Exprs before;
  Exprs after;
};

enum class Order : uint8_t { RowMajor, ColumnMajor };

/// One use of a layer.
struct Dl4jLayer {
  Context& context;
  Config config;
  Exprs inputs;
  std::string weight_prefix;
  Exprs masks;  ///< For each input.
  /// Whether a wrapper has set the mask. Some layers, such as LSTM, ignore one that only reaches them.
  bool is_mask_imposed = false;
  RecurrentState* state = nullptr;  ///< If the run goes on from another.

  const Expr& in() const { return inputs[0]; }
  // These are left out where there is no mask.
  Expr mask(size_t index = 0) const { return index < masks.size() ? masks[index] : Expr(); }
  Expr imposed_mask() const { return is_mask_imposed ? mask() : Expr(); }
  /// That of the network's input which the setting `key` names.
  Expr mask_of_input(const std::string& key) const;
  /// The next parameters.
  Expr weight(const std::string& name, const Shape& shape, Order order = Order::RowMajor) const;
  /// The same, or nothing if the layer is set to have no bias.
  Expr bias(int64_t size) const { return config.flag("hasBias", true) ? weight("b", {size}) : Expr(); }
  Expr activate(const Expr& x) const;
  /// A layer that this one wraps, with this one's mask and state.
  Dl4jLayer around(const Config& inner, const Expr& x, const std::string& prefix = "") const;
  /// Translates that layer.
  Expr run(const Config& inner, const Expr& x, const std::string& prefix = "") const;
};

/// From an object, an enum's name or, in release 0.5.0, a string under another key.
Activation activation_at(const Config& config, const std::string& key);

/// Whether the layer's format puts the features after the steps or the positions.
bool has_channels_last(const Config& config);

/// The layer in a wrapper. Of a bidirectional pair, the forward one.
std::optional<Config> wrapped_in(const Config& config);

/// For a convolution or a pool of x, which is [N, C, spatial...].
ops::Window window_of(const Dl4jLayer& layer, const Expr& x);

/// The order that a PermutePreprocessor gives to all axes.
Axes permutation_of(const Config& config);

/// What a layer tells of the shape of its input.
enum class Takes : uint8_t { Anything, Indices, Vectors, Series, Pictures, Volumes };

/// By Config::kind().
using Layers = ops::Registry<const Dl4jLayer, Takes>;

void add_attention_layers(Layers& layers);
void add_convolutions(Layers& layers);
void add_dense_layers(Layers& layers);
void add_preprocessors(Layers& layers);
void add_recurrent_layers(Layers& layers);
void add_vertices(Layers& layers);

/// Null if there is no translation.
const Layers::Entry* find_layer(const Config& config);
Expr translate(const Dl4jLayer& layer);
/// What the axes of the layer's input mean. Undefined if it takes any shape.
Layout input_layout(const Config& config);

}  // namespace axil::nd4j::dl4j
