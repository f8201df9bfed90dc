#include "formats/mxnet/inputs.h"

#include <algorithm>

#include "base/watch.h"
#include "formats/mxnet/attributes.h"
#include "formats/mxnet/ranks.h"
#include "formats/mxnet/roles.h"
#include "graph/importer.h"

namespace axil::mxnet {
namespace {

/// In the order in which they are tried. What fits several ranks is taken for a batch of vectors.
constexpr int kRanks[] = {2, 3, 4, 5, 1};
constexpr int kMostAttempts = 200;

Dims free_shape(size_t input, size_t rank) {
  Dims shape;
  while (shape.size() < rank) shape.push_back(ir::unnamed_axis(input, shape.size()));
  return shape;
}

void choose_outputs(const Network& network, const std::vector<std::string>& asked, Request& request) {
  request.names = asked;
  for (const std::string& name : asked) request.heads.push_back(find_tensor(*network.symbol, name));
  if (!asked.empty()) return;

  request.heads = predictions(*network.symbol, network.weights);
  std::map<std::string, int> uses;  // Gluon gives nodes of different blocks one name.
  std::map<size_t, std::vector<std::string>> names;
  for (const Entry& head : request.heads) {
    if (!names.contains(head.node)) names[head.node] = output_names(network.symbol->nodes[head.node]);
    const std::string& name = names[head.node][head.output];
    const int earlier = uses[name]++;
    request.names.push_back(earlier == 0 ? name : str("{}_{}", name, earlier));
  }
}

/// Gluon numbers its inputs data0, data1 and so on, but lists them in the order of their use.
void sort_numbered(std::vector<const SymbolNode*>& inputs) {
  const auto is_numbered = [](const SymbolNode* node) {
    return node->name.starts_with("data") &&
           node->name.find_first_not_of("0123456789", 4) == std::string::npos;
  };
  if (!std::ranges::all_of(inputs, is_numbered)) return;
  std::ranges::sort(inputs, {},
                    [](const SymbolNode* node) { return std::pair(node->name.size(), node->name); });
}

/// A reshape to (-1, 1) is written for a vector, such as the lengths of sequences.
bool makes_a_column(const SymbolNode& node) {
  if (!node.parameters.contains("shape")) return false;
  const Shape codes = parse_ints(node.parameters.at("shape")).value_or(Shape{});
  return codes.size() > 1 && codes[0] == -1 && std::ranges::count(codes, 1) + 1 == std::ssize(codes);
}

std::optional<Shape> weight_shape(const Network& network, const SymbolNode& node) {
  if (!node.is_variable() || !network.weights.contains(node.name)) return {};
  const auto stored = network.stored.by_name.find(node.name);
  return stored == network.stored.by_name.end() ? noted_shape(node) : stored->second->shape();
}

/// Where to start the search. Reshaping and broadcasting take any rank, so trying them tells nothing, but
/// they show what they were written for: a mean of shape (1, 1, 1, 3) is subtracted from [N, H, W, 3].
Dims first_guess(const Network& network, const SymbolNode& variable, size_t input) {
  const std::vector<SymbolNode>& nodes = network.symbol->nodes;
  const SymbolNode* source = &variable;
  for (const SymbolNode& node : nodes) {
    if (node.inputs.empty() || &nodes[node.inputs[0].node] != source) continue;
    if (input > 0 && makes_a_column(node)) return free_shape(input, 1);
    if (node.op.starts_with("_image_")) return free_shape(input, 4);
    if (node.op.ends_with("_scalar") || node.op == "Cast") source = &node;
    if (!node.op.starts_with("broadcast_") || node.inputs.size() != 2) continue;

    const Shape other = weight_shape(network, nodes[node.inputs[1].node]).value_or(Shape{});
    Dims shape = free_shape(input, std::max<size_t>(other.size(), kRanks[0]));
    if (other.size() == 4 && std::ranges::count(other, 1) == 3) {
      const auto channels = std::ranges::max_element(other);
      if (*channels > 1) shape[channels - other.begin()] = *channels;
    }
    return shape;
  }
  return free_shape(input, kRanks[0]);
}

/// Gluon's transforms take a picture's bytes, until to_tensor makes floats of them.
DType likely_dtype(const Symbol& symbol, const SymbolNode& variable) {
  if (variable.annotations.contains("__dtype__")) return noted_dtype(variable);
  const SymbolNode* source = &variable;
  for (const SymbolNode& node : symbol.nodes) {
    if (node.inputs.empty() || &symbol.nodes[node.inputs[0].node] != source) continue;
    if (node.op == "_image_to_tensor") return DType::UInt8;
    if (node.op.starts_with("_image_")) source = &node;
  }
  return DType::Float32;
}

/// The shape, if the user or the files tell at least the rank. The first size of a signature is the batch's,
/// and the sizes in a note are those of training, so they bind nothing.
std::optional<Dims> told_shape(const SymbolNode& node, size_t input, const Signature& signature,
                               const ReadOptions& options) {
  if (options.shapes.contains(node.name)) return free_shape(input, options.shapes.at(node.name).size());
  if (const auto layout = options.layouts.find(node.name);
      layout != options.layouts.end() && layout->second.defined()) {
    return free_shape(input, layout->second.letters().size());
  }
  if (const auto sizes = signature.find(node.name); sizes != signature.end()) {
    Dims shape = free_shape(input, sizes->second.size());
    for (size_t axis = 1; axis < shape.size(); ++axis) {
      if (sizes->second[axis] > 0) shape[axis] = sizes->second[axis];
    }
    return shape;
  }
  if (const auto noted = noted_shape(node)) return free_shape(input, noted->size());
  return {};
}

/// Changes the rank of one input after another, for as long as that gets the translation further.
Attempt search_ranks(const Network& network, const std::vector<size_t>& untold, Request& request) {
  const std::vector<SymbolNode>& nodes = network.symbol->nodes;
  Attempt best = translate_network(network, request);
  int attempts = 0;
  // Nodes that each unfold into thousands are not worth trying again and again.
  auto values_left =
      static_cast<int64_t>(25'000 + 16 * nodes.size() * kMostAttempts - best.graph.values.size());
  const auto improve = [&] {
    const std::vector<bool> involved = needed_for(*network.symbol, {{best.sound}});
    std::set<std::string> suspects;
    for (size_t index = 0; index < nodes.size(); ++index) {
      if (involved[index] && nodes[index].is_variable()) suspects.insert(nodes[index].name);
    }
    for (auto input = untold.rbegin(); input != untold.rend(); ++input) {
      if (!suspects.contains(request.inputs[*input].name)) continue;
      for (const int rank : kRanks) {
        if (attempts >= kMostAttempts || values_left < 0) return false;
        Request changed = request;
        changed.inputs[*input].type.shape = free_shape(*input, rank);
        if (changed.inputs[*input].type == request.inputs[*input].type) continue;
        ++attempts;
        Attempt attempt = translate_network(network, changed);
        values_left -= std::ssize(attempt.graph.values);
        if (std::pair(attempt.sound, attempt.reached) <= std::pair(best.sound, best.reached)) continue;
        best = std::move(attempt);
        request = std::move(changed);
        return true;
      }
    }
    return false;
  };
  while (best.sound < nodes.size() && improve()) {
  }
  return best;
}

/// Changing one rank at a time cannot get past a node at which several inputs are wrong together.
Request with_likely_ranks(const Network& network, const std::vector<size_t>& untold, Request request) {
  Ranks known;
  Ranks least;
  for (const SymbolNode& node : network.symbol->nodes) {
    if (const auto shape = weight_shape(network, node)) known[node.name] = static_cast<int>(shape->size());
  }
  for (const Input& input : request.inputs) known[input.name] = static_cast<int>(input.type.shape->size());
  for (const size_t input : untold) least.insert(known.extract(request.inputs[input].name));

  const Ranks likely = likely_ranks(*network.symbol, known, least);
  for (const size_t input : untold) {
    const std::string& name = request.inputs[input].name;
    if (likely.at(name) != least.at(name))
      request.inputs[input].type.shape = free_shape(input, likely.at(name));
  }
  return request;
}

Attempt settle_ranks(const Network& network, const std::vector<size_t>& untold, Request& request) {
  Request likely = untold.size() > 1 ? with_likely_ranks(network, untold, request) : request;
  if (std::ranges::equal(likely.inputs, request.inputs, {}, &Input::type, &Input::type))
    return search_ranks(network, untold, request);
  Attempt first = search_ranks(network, untold, likely);
  if (first.sound < network.symbol->nodes.size()) {
    Attempt second = search_ranks(network, untold, request);
    if (second.sound > first.sound) return second;
  }
  request = std::move(likely);
  return first;
}

/// An input's first axis is taken for the batch, and so stays a symbol. That of an RNN's state counts layers.
void fix_layer_counts(const ir::Graph& graph, Request& request) {
  for (const ir::Constraint& constraint : graph.constraints) {
    if (constraint.origins.empty() || constraint.origins[0]->op != "RNN") continue;
    const auto solution = constraint.condition.solve();
    if (!solution || !solution->second.is_constant()) continue;
    for (Input& input : request.inputs) {
      Dims& shape = *input.type.shape;
      if (shape.size() == 3 && shape[0] == Dim::symbol(solution->first)) shape[0] = solution->second;
    }
  }
}

}  // namespace

Request survey(const Network& network, const Signature& signature, const ReadOptions& options) {
  const Symbol& symbol = *network.symbol;
  Request request;
  choose_outputs(network, options.outputs, request);

  std::vector<const SymbolNode*> inputs;
  std::vector<std::string> missing;
  std::set<std::string> seen;
  const std::vector<bool> needed = needed_for(symbol, request.heads);
  for (size_t index = 0; index < needed.size(); ++index) {
    const SymbolNode& node = symbol.nodes[index];
    if (!needed[index] || !node.is_variable() || !seen.insert(node.name).second) continue;
    if (!network.weights.contains(node.name)) {
      inputs.push_back(&node);
    } else if (!network.stored.label.empty() && !network.stored.by_name.contains(node.name)) {
      missing.push_back(node.name);
    }
  }
  sort_numbered(inputs);

  std::vector<size_t> untold;
  for (const SymbolNode* node : inputs) {
    checkpoint();
    const size_t input = request.inputs.size();
    std::optional<Dims> shape = told_shape(*node, input, signature, options);
    if (!shape) {
      untold.push_back(input);
      shape = first_guess(network, *node, input);
    }
    const auto dtype = options.dtypes.find(node->name);
    request.inputs.push_back(
        {node->name, {dtype == options.dtypes.end() ? likely_dtype(symbol, *node) : dtype->second, shape}});
  }

  const Attempt attempt = settle_ranks(network, untold, request);
  fix_layer_counts(attempt.graph, request);
  // Where a rank that the user chose makes no sense, the weights are not at fault.
  const bool doubtful = attempt.error && !(options.shapes.empty() && options.layouts.empty());
  report_bad_weights(network.stored, missing, doubtful ? std::vector<std::string>{} : attempt.misfits);
  request.blames_weights = false;
  return request;
}

}  // namespace axil::mxnet
