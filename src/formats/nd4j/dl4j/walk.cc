#include "formats/nd4j/dl4j/walk.h"

#include <algorithm>

#include "formats/nd4j/dl4j/inputs.h"
#include "formats/nd4j/dl4j/masks.h"
#include "ops/control/deferred.h"

namespace axil::nd4j::dl4j {
namespace {

/// A layer, and then each layer that is wrapped in it.
std::vector<Config> nested_layers(const Config& outermost) {
  std::vector<Config> layers{outermost};
  while (const std::optional<Config> inner = wrapped_in(layers.back())) layers.push_back(*inner);
  return layers;
}

/// The letters of the tensors that a layer carries from step to step.
std::string_view state_letters(const Config& config) {
  if (config.kind() == "lstm" || config.kind() == "graveslstm") return "hc";
  return config.kind() == "simplernn" ? "h" : "";
}

}  // namespace

bool can_step(const Network& network) {
  bool has_state = false;
  for (const Vertex& vertex : network.vertices) {
    for (const Config& layer : nested_layers(vertex.config)) {
      if (layer.kind() == "bidirectional" || layer.kind() == "gravesbidirectionallstm") return false;
      has_state = has_state || !state_letters(layer).empty();
    }
  }
  return has_state;
}

Walk::Walk(Builder& b, const Network& network, const StoredArray& parameters, const Normalizer& normalizer,
           const ir::ImportOptions& options)
    : b_(b), network_(network), options_(options), context_{b, parameters, network.states_data_type} {
  for (size_t index = 0; index < network.inputs.size(); ++index) add_features(index, normalizer);
}

void Walk::add_features(size_t index, const Normalizer& normalizer) {
  const std::string& name = network_.inputs[index];
  const InputGuess guess = guess_input(network_, index);
  const auto given = options_.shapes.find(name);
  const Dims shape = given == options_.shapes.end() ? guess.shape : given->second;
  check(!shape.empty(), "input {} must have a batch axis", quote(name));
  const bool is_as_guessed = shape.size() == guess.shape.size();
  b_.set_origin("Input", name);
  Expr x(b_, b_.input(name, {context_.parameters.dtype, shape}, is_as_guessed ? guess.layout : Layout()));
  b_.name(name, x);
  if (index == 0) context_.batch = x.dim(0);

  const std::optional<int> guessed_time = guess.layout.axis('T');
  // rnnTimeStep takes one step without an axis for it, and then gives none.
  if (options_.states && guessed_time && shape.size() == 2 && !is_as_guessed) {
    x = x.unsqueeze({*guessed_time});
    is_single_step_ = true;
  }
  // A shape that the user gives may make it a series too, or make indices [N, 1, T].
  const int time = guessed_time && x.rank() == std::ssize(guess.shape) ? *guessed_time : x.rank() - 1;
  Expr mask;
  if (options_.masks && (guessed_time || x.rank() == 3)) {
    mask = ~equal(add_extra_input(name + "_mask", {x.dim(0), x.dim(time)}, Layout("NT")), 0.0);
    context_.masks[name] = mask;
  }

  if (!normalizer.inputs.empty()) {
    b_.set_origin(normalizer.name, name + "/normalized");
    ir::blaming(b_.origins(), [&] {
      x = normalizer.inputs[index].apply(x);
      if (x.rank() == 3) x = without_padding(x, mask, time);
    });
    b_.name(name + "/normalized", x);
  }
  context_.values[name] = x;
}

void Walk::check_unused(const std::string& name) const {
  const bool is_used = std::ranges::count(network_.inputs, name) > 0 ||
                       std::ranges::count(network_.vertices, name, &Vertex::name) > 0;
  check(!is_used, "a mask or a state needs the name {}, which the network uses itself", quote(name));
}

Expr Walk::add_extra_input(const std::string& name, const Dims& shape, const Layout& layout) {
  check_unused(name);
  const auto given = options_.shapes.find(name);
  const Dims declared = given == options_.shapes.end() ? shape : given->second;
  b_.set_origin("Input", name);
  const bool has_rank = declared.size() == shape.size();
  const Expr input(b_, b_.input(name, {context_.parameters.dtype, declared}, has_rank ? layout : Layout()));
  b_.name(name, input);
  ir::blaming(b_.origins(), [&] {
    input.of_rank(2, "it");
    require_size(input, 0, shape[0], "rows");
    require_size(input, 1, shape[1], "columns");
  });
  return input;
}

Value Walk::add(const Vertex& vertex) {
  Dl4jLayer layer{context_, vertex.config, {}, vertex.weight_prefix};
  for (const std::string& input : vertex.inputs) {
    layer.inputs.emplace_back(b_, context_.values.at(input));
    layer.masks.push_back(context_.masks[input]);
  }
  RecurrentState state;
  std::vector<std::string> state_names;
  if (options_.states && is_complete()) {
    const Config cell = nested_layers(vertex.config).back();
    for (const char letter : state_letters(cell)) {
      state_names.push_back(str("{}_{}", vertex.name, letter));
      check_unused(state_names.back() + "_out");
      state.before.push_back(
          add_extra_input(state_names.back(), {layer.in().dim(0), cell.integer("nout")}, Layout("NC")));
    }
    if (!state_names.empty()) layer.state = &state;
  }

  b_.set_origin(vertex.config.name(), vertex.name);
  Expr result;
  try {
    b_.transaction([&] { ir::blaming(b_.origins(), [&] { result = translate_with_mask(vertex, layer); }); });
  } catch (const ir::Refusal& refusal) {
    unknown_ = b_.add(ops::Unsupported{refusal.what()}, with_unknown(layer));
    result = {b_, unknown_};
  }
  context_.values[vertex.name] = result;
  if (!is_complete()) return result;

  for (size_t i = 0; i < state_names.size(); ++i) {
    next_state_.push_back({state_names[i] + "_out", state.after[i]});
    b_.name(next_state_.back().name, state.after[i]);
  }
  const int time = input_layout(vertex.config).axis('T').value_or(2);
  return is_single_step_ && result.rank() == 3 && result.dim(time) == 1 ? result.squeeze({time}) : result;
}

Expr Walk::translate_with_mask(const Vertex& vertex, const Dl4jLayer& layer) {
  // Nothing tells how many parameters an unknown layer has, and so where those of later layers begin. They
  // are made to depend on it, which keeps them from being compiled.
  if (!is_complete() && find_layer(vertex.config) != nullptr)
    return {b_,
            b_.add(ops::Fail{"it follows a layer that is not supported", ir::Types(1)}, with_unknown(layer))};
  const Expr result = translate(layer);
  context_.masks[vertex.name] = mask_after(layer, result);
  return result;
}

Values Walk::with_unknown(const Dl4jLayer& layer) const {
  Values inputs = values_of(layer.inputs);
  inputs.push_back(unknown_);
  return inputs;
}

}  // namespace axil::nd4j::dl4j
