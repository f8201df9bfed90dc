#include "formats/mxnet/roles.h"

#include <algorithm>

#include "base/unpacking.h"
#include "formats/mxnet/table.h"
#include "formats/mxnet/text.h"

namespace axil::mxnet {
namespace {

using Names = std::set<std::string>;

/// These number even a lone output, as they have more that are hidden.
constexpr std::string_view kNumbering[] = {
    "split",         "_split_v2",   "sort",          "_contrib_box_nms", "_npi_normal",
    "_npi_normal_n", "_npi_gumbel", "_npi_logistic", "_npi_exponential", "_npi_rayleigh",
    "_npi_weibull",  "_npi_pareto", "_npi_norm",     "_npi_average"};
constexpr std::string_view kNamingOut[] = {"_npi_matmul", "_npi_concatenate", "_npi_hstack", "_npi_dstack"};

/// The table's entry for one of a node's inputs.
nd::Operand operand(const SymbolNode& node, size_t input) {
  const nd::Operator* op = find_operator(node.op);
  return op != nullptr && input < op->inputs.size() ? op->inputs[input] : nd::Operand{};
}

std::string_view canonical_op(const SymbolNode& node) {
  const nd::Operator* op = find_operator(node.op);
  return op != nullptr ? op->name : node.op;
}

bool looks_like_weight(const SymbolNode& variable) {
  constexpr std::string_view kEndings[] = {"_weight",      "_bias",       "_gamma",        "_beta",
                                           "_moving_mean", "_moving_var", "_running_mean", "_running_var",
                                           "_parameters",  "_quantize",   "_quantize_min", "_quantize_max"};
  const auto noted = [&](const char* key) { return variable.annotations.contains(key); };
  // Gluon writes all three notes on each of its parameters.
  return noted("__init__") || (noted("__shape__") && noted("__lr_mult__") && noted("__wd_mult__")) ||
         std::ranges::any_of(kEndings,
                             [&](std::string_view ending) { return variable.name.ends_with(ending); });
}

bool is_loss(const SymbolNode& node) {
  return canonical_op(node) == "MakeLoss" || node.op == "softmax_cross_entropy" ||
         lower_case(node.op).ends_with("ctcloss") || node.op.ends_with("ctc_loss");
}

bool is_label(const SymbolNode& variable) {
  return lower_case(variable.name).find("label") != std::string::npos;
}

/// The last tensors that come from the inputs and from no label.
std::vector<Entry> before_labels(const Symbol& symbol, const Names& weights,
                                 const std::vector<bool>& labelled) {
  const auto from_inputs =
      depending_on(symbol, [&](size_t node) { return !weights.contains(symbol.nodes[node].name); });
  std::vector<Entry> frontier;
  std::vector<bool> covered(symbol.nodes.size());
  for (size_t index = symbol.nodes.size(); index-- > 0;) {
    for (const Entry& input : inputs_read(symbol.nodes[index])) {
      if (labelled[input.node] || covered[input.node] || !from_inputs[input.node]) continue;
      if (labelled[index] && !symbol.nodes[input.node].is_variable())
        frontier.insert(frontier.begin(), input);
      if (labelled[index] || covered[index]) covered[input.node] = true;
    }
  }
  return frontier;
}

std::string parameter(const SymbolNode& node, const std::string& key) {
  return node.parameters.contains(key) ? node.parameters.at(key) : "";
}

}  // namespace

std::vector<Entry> inputs_read(const SymbolNode& node) {
  const nd::Operand second = operand(node, 1);
  if (node.inputs.size() == 2 && second.name == "label" && second.optional) return {node.inputs[0]};
  return node.inputs;
}

std::vector<bool> needed_for(const Symbol& symbol, const std::vector<Entry>& heads) {
  std::vector<bool> needed(symbol.nodes.size());
  for (const Entry& head : heads) needed[head.node] = true;
  for (size_t index = needed.size(); index-- > 0;) {
    if (!needed[index]) continue;
    for (const Entry& input : inputs_read(symbol.nodes[index])) needed[input.node] = true;
  }
  return needed;
}

std::vector<bool> depending_on(const Symbol& symbol, FunctionRef<bool(size_t)> marked) {
  std::vector<bool> depends;
  for (const SymbolNode& node : symbol.nodes) {
    const auto reads_one = [&](const Entry& input) { return depends[input.node]; };
    depends.push_back(node.is_variable() ? marked(depends.size())
                                         : std::ranges::any_of(inputs_read(node), reads_one));
  }
  return depends;
}

Names weight_names(const Symbol& symbol, const StoredWeights& stored) {
  const Names roles{"weight", "bias", "gamma", "beta", "moving_mean", "moving_var", "parameters"};
  Names weights;
  for (const SymbolNode& node : symbol.nodes) {
    if (node.is_variable() && (stored.by_name.contains(node.name) || looks_like_weight(node)))
      weights.insert(node.name);
    for (size_t input = 0; input < node.inputs.size(); ++input) {
      const SymbolNode& source = symbol.nodes[node.inputs[input].node];
      if (source.is_variable() && roles.contains(operand(node, input).name)) weights.insert(source.name);
    }
  }
  // Some programs save every array that they had bound, the last batch among them.
  weights.erase("data");
  return weights;
}

std::vector<Entry> predictions(const Symbol& symbol, const Names& weights) {
  const auto ends_in_loss = [&](const Entry& head) { return is_loss(symbol.nodes[head.node]); };
  const auto drops_label = [](const SymbolNode& node) {
    return inputs_read(node).size() < node.inputs.size();
  };
  if (std::ranges::none_of(symbol.heads, ends_in_loss) && std::ranges::none_of(symbol.nodes, drops_label))
    return symbol.heads;

  // A label is an input that is named so, or that only losses need.
  std::vector<Entry> others = symbol.heads;
  std::erase_if(others, ends_in_loss);
  const std::vector<bool> needed = needed_for(symbol, others);
  const std::vector<bool> labelled = depending_on(symbol, [&](size_t index) {
    const SymbolNode& variable = symbol.nodes[index];
    return !weights.contains(variable.name) && (is_label(variable) || (!others.empty() && !needed[index]));
  });
  std::vector<Entry> heads = symbol.heads;
  std::erase_if(heads, [&](const Entry& head) { return labelled[head.node]; });
  if (heads.empty() && others.empty()) heads = before_labels(symbol, weights, labelled);
  return heads.empty() ? symbol.heads : heads;
}

size_t output_count(const SymbolNode& node) {
  if (node.is_variable()) return 1;
  const Shape declared = parse_ints(parameter(node, "num_outputs")).value_or(Shape{});
  const size_t count = std::max<size_t>(node.outputs_used, parameter(node, "ret_typ") == "both" ? 2 : 1);
  return declared.empty() ? count
                          : std::max<size_t>(count, std::clamp<int64_t>(declared[0], 1, kMostOutputs));
}

void check_output_counts(const Symbol& symbol, const Source& file) {
  UnpackingLimit limit(file);
  for (const SymbolNode& node : symbol.nodes) {
    constexpr size_t kBytesBesideName = 256;
    limit.count(output_count(node) * (node.name.size() + kBytesBesideName),
                "the outputs that its nodes claim");
  }
}

std::vector<std::string> output_names(const SymbolNode& node) {
  if (node.is_variable()) return {node.name};
  const std::string_view op = canonical_op(node);
  const size_t count = output_count(node);
  std::vector<std::string> names;
  if (std::ranges::count(kNamingOut, op) > 0) names = {"out"};
  if (op == "_contrib_quantize_asym") names = {"output", "scale", "shift"};
  if (op == "_npi_std") names = {"std"};
  if (op == "_npi_var") names = {"var"};
  if (op == "_contrib_MultiBoxTarget") names = {"loc_target", "loc_mask", "cls_target"};
  if (op.starts_with("_contrib_quantized_") || op.starts_with("_sg_mkldnn_"))
    names = {"output", "min_output", "max_output"};
  if (op == "RNN" || op == "_contrib_quantized_rnn") names = {"output", "state_output", "statecell_output"};
  if (op.ends_with("Proposal")) names = {"output", "score"};
  const bool numbered = std::ranges::count(kNumbering, op) > 0 || parameter(node, "ret_typ") == "value";
  if (names.empty() && count == 1 && !numbered) names = {"output"};
  while (names.size() < count) names.push_back(str("output{}", names.size()));
  names.resize(count);
  for (std::string& name : names) name = str("{}_{}", node.name, name);
  return names;
}

std::vector<std::vector<std::string>> tensor_names(const Symbol& symbol, const std::vector<Entry>& heads) {
  const std::vector<bool> needed = needed_for(symbol, heads);
  std::vector<std::vector<std::string>> names;
  Names taken;
  for (const SymbolNode& node : symbol.nodes) {
    names.push_back(output_names(node));
    if (node.is_variable()) taken.insert(node.name);
  }
  for (const bool turn : {true, false}) {
    for (size_t index = 0; index < names.size(); ++index) {
      if (needed[index] != turn || symbol.nodes[index].is_variable()) continue;
      for (std::string& name : names[index]) {
        while (!taken.insert(name).second) name += str("#{}", index);
      }
    }
  }
  return names;
}

Entry find_tensor(const Symbol& symbol, const std::string& name) {
  std::vector<std::string> known;
  std::optional<Entry> by_node;
  for (size_t index = 0; index < symbol.nodes.size(); ++index) {
    const std::vector<std::string> names = output_names(symbol.nodes[index]);
    const auto found = std::ranges::find(names, name);
    if (found != names.end()) return {index, static_cast<size_t>(found - names.begin())};
    if (!by_node && symbol.nodes[index].name == name) by_node = Entry{index};
    known.push_back(names[0]);
  }
  if (by_node) return *by_node;
  const std::string* near = nearest(name + (name.ends_with("_output") ? "" : "_output"), known);
  throw InputError(str("there is no tensor named {}{}", quote(name),
                       near ? str("; the nearest name is {}", quote(*near)) : ""));
}

}  // namespace axil::mxnet
