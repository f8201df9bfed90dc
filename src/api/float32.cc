#include "api/float32.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "api/state.h"
#include "axil/portability.h"
#include "graph/analysis.h"
#include "graph/builder.h"
#include "graph/folding.h"
#include "ops/control/containers.h"
#include "ops/control/deferred.h"
#include "ops/elementwise/bitcast.h"
#include "ops/elementwise/elementwise.h"
#include "ops/elementwise/random.h"
#include "ops/movement/sizes.h"

namespace axil {
namespace {

bool touches_float64(const ir::Graph& graph, const ir::Node& node) {
  const auto is_wide = [&](ir::Value value) { return value && graph[value].type.dtype == DType::Float64; };
  return std::ranges::any_of(node.inputs, is_wide) || std::ranges::any_of(node.outputs, is_wide);
}

/// A new value with the shape of `like`.
ir::Value retyped_value(ir::Graph& graph, ir::Value like, DType dtype) {
  Type type = graph[like].type;
  type.dtype = dtype;
  graph.values.push_back({type});
  return {static_cast<int>(graph.values.size()) - 1};
}

ir::Node cast_between(const ir::Graph& graph, ir::Value from, ir::Value to) {
  return {ops::Cast{graph[to].type.dtype}, {from}, {to}};
}

void replace_nodes(ir::Graph& graph, std::vector<ir::Node> nodes) {
  graph.nodes = std::move(nodes);
  for (int index = 0; index < std::ssize(graph.nodes); ++index) {
    for (const ir::Value output : graph.nodes[index].outputs) graph[output].producer = index;
  }
}

class Narrowing {
 public:
  explicit Narrowing(bool widens_halves) : widens_halves_(widens_halves) {}

  void narrow(ir::Graph& graph) {
    for (const ir::Node& node : graph.nodes) {
      const DType replaced = replaced_type(graph, node);
      if (replaced == DType::Undefined) continue;
      check(node.op.as<ops::BitCast>() == nullptr, "{} needs the bits of {}", ir::label(node.origins),
            replaced);
      check(node.op.as<ops::Deferred>() == nullptr, "the ranks at {} are unknown; give the inputs' shapes",
            ir::label(node.origins));
    }
    for (ir::ValueInfo& value : graph.values) {
      value.type.dtype = narrowed_dtype(value.type.dtype);
      value.constant = narrowed(value.constant);
    }
    std::vector<ir::Node> nodes;
    for (const ir::Node& node : graph.nodes) {
      nodes.push_back(node);
      nodes.back().op = narrowed(node.op);
      if (node.op.as<ops::Random>() == nullptr) continue;
      // It draws only float64.
      const ir::Value drawn = retyped_value(graph, node.outputs[0], DType::Float64);
      nodes.back().outputs = {drawn};
      nodes.push_back(cast_between(graph, drawn, node.outputs[0]));
    }
    replace_nodes(graph, std::move(nodes));
  }

 private:
  bool is_replaced(DType dtype) const {
    return dtype == DType::Float64 || (widens_halves_ && is_half(dtype));
  }
  DType narrowed_dtype(DType dtype) const { return is_replaced(dtype) ? DType::Float32 : dtype; }

  /// Undefined if the node has no tensor of a type that is replaced.
  DType replaced_type(const ir::Graph& graph, const ir::Node& node) const {
    for (const ir::Values* values : {&node.inputs, &node.outputs}) {
      for (const ir::Value value : *values) {
        if (value && is_replaced(graph[value].type.dtype)) return graph[value].type.dtype;
      }
    }
    return DType::Undefined;
  }

  /// The exporter would write such a recipe rather than its result.
  bool is_made_from_halves(const ir::Constant& constant) const {
    const ir::Folding* recipe = constant.folding();
    return widens_halves_ && recipe != nullptr &&
           std::ranges::any_of(recipe->inputs, [&](const ir::ConstantPtr& input) {
             return input && (is_half(input->dtype()) || is_made_from_halves(*input));
           });
  }

  template <class T>
  ir::Op with_narrowed(T op, DType T::* dtype) const {
    op.*dtype = narrowed_dtype(op.*dtype);
    return op;
  }

  /// Most operators take their type from their inputs.
  ir::Op narrowed(const ir::Op& op) {
    if (const auto* cast = op.as<ops::Cast>()) return with_narrowed(*cast, &ops::Cast::to);
    if (const auto* sizes = op.as<ops::Sizes>()) return with_narrowed(*sizes, &ops::Sizes::dtype);
    if (const auto* list = op.as<ops::MakeSequence>()) return with_narrowed(*list, &ops::MakeSequence::dtype);
    if (op->bodies().empty()) return op;
    std::vector<ir::Body> bodies;
    for (const ir::Body& body : op->bodies()) {
      auto copy = std::make_shared<ir::Graph>(*body);
      narrow(*copy);
      bodies.push_back(std::move(copy));
    }
    return op->with_bodies(bodies);
  }

  /// A constant that is shared stays so, and one that is a small one's broadcast stays small in the file.
  ir::ConstantPtr narrowed(const ir::ConstantPtr& constant) {
    if (!constant) return constant;
    const bool is_widened = constant->dtype() == DType::Float32 && is_made_from_halves(*constant);
    if (!is_widened && !is_replaced(constant->dtype())) return constant;
    if (const auto known = constants_.find(constant); known != constants_.end()) return known->second;
    const ir::Folding* recipe = constant->folding();
    if (recipe == nullptr || !recipe->op->moves(0)) {
      return constants_[constant] = ir::Constant::computed(DType::Float32, constant->shape(), [constant] {
               return constant->load().cast(DType::Float32);
             });
    }
    ir::Folding folding = *recipe;
    for (ir::ConstantPtr& input : folding.inputs) input = narrowed(input);
    for (Type& type : folding.outputs) type.dtype = narrowed_dtype(type.dtype);
    return constants_[constant] = ir::Constant::folded(std::move(folding));
  }

  bool widens_halves_;
  std::unordered_map<ir::ConstantPtr, ir::ConstantPtr> constants_;
};

void make_float32(ir::Graph& graph, bool widens_halves) try {
  Narrowing(widens_halves).narrow(graph);
  ir::verify(graph);
} catch (const Error& error) {
  if (error.kind() == ErrorKind::Cancelled || error.kind() == ErrorKind::MemoryLimit) throw;
  throw UnsupportedError(str("the model cannot be written in float32: {}", error.what()));
}

}  // namespace

void api::narrow_to_float32(ir::Graph& graph) { make_float32(graph, false); }
void api::convert_to_float32(ir::Graph& graph) { make_float32(graph, true); }

ir::Graph api::with_types_of(const ir::Graph& original, ir::Graph narrowed) {
  const auto is_wide = [&](const std::vector<ir::NamedValue>& ends, const std::string& name) {
    const auto end = std::ranges::find(ends, name, &ir::NamedValue::name);
    return end != ends.end() && original[end->value].type.dtype == DType::Float64;
  };
  std::vector<ir::Node> nodes;
  for (ir::NamedValue& input : narrowed.inputs) {
    if (!is_wide(original.inputs, input.name)) continue;
    const ir::Value wide = retyped_value(narrowed, input.value, DType::Float64);
    nodes.push_back(cast_between(narrowed, wide, input.value));
    input.value = wide;
  }
  nodes.insert(nodes.end(), narrowed.nodes.begin(), narrowed.nodes.end());
  for (ir::NamedValue& output : narrowed.outputs) {
    if (!is_wide(original.outputs, output.name)) continue;
    const ir::Value wide = retyped_value(narrowed, output.value, DType::Float64);
    nodes.push_back(cast_between(narrowed, output.value, wide));
    output.value = wide;
  }
  replace_nodes(narrowed, std::move(nodes));
  return narrowed;
}

std::optional<std::string> float64_caveat(const Graph& graph) {
  // Those that release 1.32 cannot run in float64 on a CPU, at opset 17.
  constexpr std::string_view kOnlyFloat32 =
      " Acos Acosh Asin Asinh Atan Atanh AveragePool Col2Im Conv ConvTranspose Cosh Det Elu Erf GRU Gelu "
      "GlobalAveragePool GlobalMaxPool HardSigmoid HardSwish Hardmax InstanceNormalization LRN LSTM "
      "LpPool NonZero RNN Resize Selu Sinh Softplus Softsign Tan ThresholdedRelu ";
  std::set<std::string> found;
  ir::for_each_node(graph.state().graph, [&](const ir::Graph& owner, const ir::Node& node) {
    if (node.origins.empty() || !touches_float64(owner, node)) return;
    const std::string& op = node.origins[0]->op;
    if (kOnlyFloat32.find(" " + op + " ") != std::string_view::npos) found.insert(op);
  });
  if (found.empty()) return std::nullopt;
  std::string list;
  for (const std::string& op : found) {
    if (!list.empty()) list += op == *found.rbegin() ? " or " : ", ";
    list += op;
  }
  return str("ONNX Runtime cannot run {} in float64", list);
}

}  // namespace axil
