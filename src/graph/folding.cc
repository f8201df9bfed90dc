#include "graph/folding.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "graph/analysis.h"
#include "graph/inference.h"

namespace axil::ir {
namespace {

/// How many times larger than the weights behind them constants may be. Packing pads and transforms them.
constexpr double kLargestExpansion = 16;
/// In bytes, for constants that are not in proportion to anything.
constexpr size_t kFoldedAllowance = 256 << 20;

/// Narrower types would wrap or round where a formula does not.
bool can_hold_formulas(DType dtype) {
  return dtype == DType::Bool || dtype == DType::Int32 || dtype == DType::Int64 || dtype == DType::Float32 ||
         dtype == DType::Float64;
}

bool has_fixed_sizes(const Graph& graph, const Node& node) {
  return to_shape(node.op->dims()) &&
         std::all_of(node.outputs.begin(), node.outputs.end(), [&](Value output) {
           return graph[output].type.is_plannable() && to_shape(*graph[output].type.shape);
         });
}

double bytes_of(const Constant& constant) {
  return static_cast<double>(constant.size()) * static_cast<double>(size_of(constant.dtype()));
}

/// The constants that the file itself holds, behind some others.
std::unordered_set<const Constant*> originals_of(const std::vector<ConstantPtr>& constants) {
  std::unordered_set<const Constant*> originals;
  for (const ConstantPtr& constant : constants) {
    if (!constant) continue;
    for_each_ingredient(*constant, [&](const Constant& part) {
      if (!part.has_lost_recipe()) originals.insert(&part);
    });
  }
  return originals;
}

/// A result may be as large as its inputs together, but joining a constant to itself over and over must end.
bool is_in_proportion(double size, const std::vector<ConstantPtr>& inputs) {
  double largest = 0;
  double total = 0;
  for (const ConstantPtr& input : inputs) {
    const double elements = input ? static_cast<double>(input->size()) : 0;
    largest = std::max(largest, elements);
    total += elements;
  }
  if (size <= largest || size > total) return size <= largest;
  double original = 0;
  for (const Constant* part : originals_of(inputs)) original += static_cast<double>(part->size());
  return size <= kLargestExpansion * original;
}

void fold_constants(Graph& graph, const Node& node, int64_t max_growth) {
  std::vector<ConstantPtr> inputs;
  double elements = 0;
  for (const Value input : node.inputs) {
    inputs.push_back(input ? graph[input].constant : nullptr);
    if (input && !inputs.back()) return;
    if (input) elements += static_cast<double>(inputs.back()->size());
  }
  if (!has_fixed_sizes(graph, node)) return;
  Types types;
  for (const Value output : node.outputs) {
    types.push_back(graph[output].type);
    const auto size = static_cast<double>(product(*types.back().shape).value());
    // A mask takes a byte for each element, so more of them fit the memory of a table of indices.
    const bool is_mask = graph[node.outputs[0]].type.dtype == DType::Bool && max_growth > Constant::kSmall;
    const auto allowance = static_cast<double>(is_mask ? 8 * max_growth : max_growth);
    if (!is_in_proportion(size - allowance, inputs)) return;
    elements += size;
  }
  // Plain kernels are slow. What is too much for them is folded once it is lowered, or else left to the run.
  constexpr double kFewFlops = 1e7;
  const auto flops =
      static_cast<double>(node.op->flops(Signature(graph, node.inputs), *types[0].shape).value());
  const double most_for_each_element = node.op->is_tuned() || flops <= kFewFlops ? 1024 : 128;
  if (flops > most_for_each_element * elements) return;

  std::vector<ConstantPtr> results;  // all of them or none
  while (results.size() < types.size())
    results.push_back(Constant::folded({node.op, inputs, types, results.size(), node.origins}));
  for (size_t i = 0; i < results.size(); ++i) graph[node.outputs[i]].constant = results[i];
}

/// Runs the node's own kernel on positions in a table of formulas. Position 0 is for the zeros of padding.
std::optional<Dims> move_formulas(const Graph& graph, const Node& node) {
  Dims table{0};
  std::vector<Tensor> inputs(node.inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!node.inputs[i]) continue;
    const ValueInfo& input = graph[node.inputs[i]];
    if (!node.op->moves(i)) {
      if (!input.constant || input.constant->size() > Constant::kSmall) return std::nullopt;
      inputs[i] = input.constant->load();
      continue;
    }
    const std::optional<Dims> content = content_of(input);
    if (!content) return std::nullopt;
    Shape positions(content->size());
    std::iota(positions.begin(), positions.end(), std::ssize(table));
    table.insert(table.end(), content->begin(), content->end());
    inputs[i] = Tensor::of(*to_shape(*input.type.shape), positions);
  }
  Dims moved;
  const Type type{DType::Int64, graph[node.outputs[0]].type.shape};
  for (const int64_t position : run_once(node.op, inputs, {type})[0].to_vector<int64_t>()) {
    moved.push_back(table[position]);
  }
  return moved;
}

void fold_content(Graph& graph, const Node& node) {
  ValueInfo& output = graph[node.outputs[0]];
  if (output.constant || !output.type.is_plannable() || !can_hold_formulas(output.type.dtype)) return;
  const std::optional<Shape> shape = to_shape(*output.type.shape);
  if (!shape || element_count(*shape) > kMaxContent) return;

  if (node.op->moves(0)) {
    if (has_fixed_sizes(graph, node)) output.content = move_formulas(graph, node);
  } else {
    output.content = node.op->content(Signature(graph, node.inputs), output.type);
  }
  if (const std::optional<Shape> numbers = output.content ? to_shape(*output.content) : std::nullopt) {
    output.constant = Constant::of(Tensor::of(*shape, *numbers, output.type.dtype));
    output.content.reset();
  }
}

}  // namespace

Tensor Folding::compute(FunctionRef<Tensor(const Constant&)> load) const {
  std::vector<Tensor> tensors;
  tensors.reserve(inputs.size());
  for (const ConstantPtr& input : inputs) tensors.push_back(input ? load(*input) : Tensor());
  Tensor result;
  blaming(origins, [&] { result = run_once(op, tensors, outputs)[output]; });
  return result;
}

Tensor Folding::compute() const {
  return compute([](const Constant& input) { return input.load(); });
}

BudgetPtr folding_budget() { return std::make_shared<Budget>(64 << 20); }

void for_each_ingredient(const Constant& constant, FunctionRef<void(const Constant&)> visit) {
  if (constant.folding() == nullptr) return visit(constant);
  for (const ConstantPtr& input : constant.folding()->inputs) {
    if (input) for_each_ingredient(*input, visit);
  }
}

void check_folded_size(const Graph& graph) {
  std::vector<ConstantPtr> constants;
  double total = 0;
  const auto add = [&](const Graph& part) {
    std::unordered_set<const Constant*> seen;  // each graph loads its own
    for (const ValueInfo& value : part.values) {
      if (value.constant && seen.insert(value.constant.get()).second)
        total += bytes_of(*constants.emplace_back(value.constant));
    }
  };
  add(graph);
  for_each_node(graph, [&](const Graph& /*owner*/, const Node& node) {
    for (const Body& body : node.op->bodies()) add(*body);
  });
  if (total <= kFoldedAllowance) return;
  double original = 0;
  for (const Constant* part : originals_of(constants)) original += bytes_of(*part);
  const double limit = kFoldedAllowance + kLargestExpansion * original;
  check(total <= limit, "the model's {:.0f} bytes of weights fold into {:.0f}, over the limit of {:.0f}",
        original, total, limit);
}

void fold(Graph& graph, const Node& node, const BudgetPtr& budget, int64_t max_growth) {
  if (node.outputs.empty()) return;
  const BudgetScope scope(budget);
  try {
    if (node.op->foldable()) fold_constants(graph, node, max_growth);
    fold_content(graph, node);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // The node stays, and reports this if it is ever run. In a branch, it may never be.
  }
}

std::optional<Dims> content_of(const ValueInfo& value) {
  const ConstantPtr& constant = value.constant;
  if (!constant) return value.content;
  if (constant->size() > kMaxContent || constant->dtype() == DType::String) return std::nullopt;
  const Tensor tensor = constant->load();
  if (is_float(tensor.dtype()) || tensor.dtype() == DType::UInt64) {
    for (const double number : tensor.to_vector<double>()) {
      const bool negative_zero = number == 0 && std::signbit(number);
      if (number != std::trunc(number) || std::abs(number) > 0x1p53 || negative_zero) return std::nullopt;
    }
  }
  return to_dims(tensor.to_vector<int64_t>());
}

std::vector<Tensor> run_once(const Op& op, const std::vector<Tensor>& inputs, const Types& outputs) {
  const Bindings none;
  std::vector<Tensor> dense;
  std::vector<const Tensor*> in;
  dense.reserve(inputs.size());
  in.reserve(inputs.size());
  for (const Tensor& input : inputs)
    in.push_back(input.defined() ? &dense.emplace_back(input.dense()) : nullptr);
  if (op->mode() == Op::Mode::View) {
    return {in[0]->view(*op->view(in[0]->geometry(), evaluate(*outputs[0].shape, none), none))};
  }

  std::vector<Tensor> results;
  std::vector<const Tensor*> out;
  results.reserve(outputs.size());
  out.reserve(outputs.size());
  for (const Type& type : outputs) {
    out.push_back(&results.emplace_back(Tensor::empty(type.dtype, evaluate(*type.shape, none))));
  }
  if (std::any_of(results.begin(), results.end(), [](const Tensor& result) { return result.size() > 0; })) {
    op->run({in, out, none});
  }
  return results;
}

}  // namespace axil::ir
