#include "formats/onnx/node.h"

#include <algorithm>

#include "ops/movement/sizes.h"

namespace axil::onnx {

OnnxNode::OnnxNode(Builder& builder, const BoundNode& bound, const Values& inputs)
    : builder_(builder), bound_(bound), inputs_(inputs), seen_inputs_(input_count()) {
  ignore({"consumed_inputs"});  // A hint about memory in opset 1.
}

Expr OnnxNode::in(size_t index) {
  const Expr input = optional(index);
  check(static_cast<bool>(input), "input {} is missing", index);
  return input;
}

Expr OnnxNode::optional(size_t index) {
  if (index >= input_count() || index >= inputs_.size()) return {};
  seen_inputs_[index] = true;
  return wrap(inputs_[index]);
}

Exprs OnnxNode::inputs(size_t first) {
  Exprs all;
  for (size_t i = first; i < input_count(); ++i) all.push_back(in(i));
  return all;
}

const AttributeProto& OnnxNode::attribute(std::string_view name) {
  const auto found = bound_.attributes.find(name);
  check(found != bound_.attributes.end(), "attribute \"{}\" is missing", name);
  seen_attributes_.insert(found->first);
  return *found->second;
}

const AttributeProto& OnnxNode::typed(std::string_view name, AttributeType type,
                                      std::string_view description) {
  const AttributeProto& found = attribute(name);
  check(found.type == type, "attribute \"{}\" must be {}", name, description);
  return found;
}

void OnnxNode::ignore(std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    if (has(name)) attribute(name);
  }
}

int64_t OnnxNode::integer(std::string_view name, std::optional<int64_t> fallback) {
  return fallback && !has(name) ? *fallback : typed(name, AttributeType::Int, "an integer").integers[0];
}

int64_t OnnxNode::count(std::string_view name, std::optional<int64_t> fallback) {
  const int64_t value = integer(name, fallback);
  check(value >= 1 && value <= Dim::kMaxSymbol, "attribute \"{}\" is {}, but must be from 1 to {}", name,
        value, Dim::kMaxSymbol);
  return value;
}

double OnnxNode::real(std::string_view name, std::optional<float> fallback) {
  if (fallback && !has(name)) return *fallback;
  if (attribute(name).type == AttributeType::Int) return static_cast<double>(integer(name));
  return typed(name, AttributeType::Float, "a number").reals[0];
}

std::string OnnxNode::text(std::string_view name, std::optional<std::string_view> fallback) {
  return fallback && !has(name) ? std::string(*fallback)
                                : typed(name, AttributeType::String, "a string").texts[0];
}

DType OnnxNode::dtype(std::string_view name, std::optional<DType> fallback) {
  const int64_t code = fallback ? integer(name, 0) : integer(name);
  if (code == 0 && fallback) return *fallback;
  if (dtype_from_code(code) == DType::Undefined) refuse("{}", describe_missing_type(code));
  return dtype_from_code(code);
}

Expr OnnxNode::tensor(std::string_view name) {
  const std::shared_ptr<const TensorProto>& held = attribute(name).tensor;
  check(held != nullptr, "attribute \"{}\" must be a tensor", name);
  if (!held->value) refuse("{}", describe_missing_type(held->type_code));
  return wrap(builder_.constant(held->value));
}

const GraphProto& OnnxNode::graph(std::string_view name) {
  const std::shared_ptr<const GraphProto>& held = attribute(name).graph;
  check(held != nullptr, "attribute \"{}\" must be a graph", name);
  return *held;
}

Integers OnnxNode::integers(std::string_view name, Integers fallback) {
  if (!has(name) || typed(name, AttributeType::Ints, "a list of integers").integers.empty()) return fallback;
  return attribute(name).integers;
}

std::vector<float> OnnxNode::reals(std::string_view name) {
  return has(name) ? typed(name, AttributeType::Floats, "a list of floats").reals : std::vector<float>();
}

std::vector<std::string> OnnxNode::texts(std::string_view name) {
  return has(name) ? typed(name, AttributeType::Strings, "a list of strings").texts
                   : std::vector<std::string>();
}

Expr OnnxNode::list(size_t index, std::string_view name) {
  if (const Expr input = optional(index)) return input;
  const Integers values = integers(name);
  return values.empty() ? Expr() : vector(values);
}

Values OnnxNode::build(const GraphProto& graph, Builder& body, const Values& arguments) const {
  check(arguments.size() == graph.inputs.size(), "its subgraph takes {} inputs, but is given {}",
        graph.inputs.size(), arguments.size());
  // The names of a branch that is built in place could clash with those of another.
  Scope scope(body, bound_.context, &body != &builder_);
  const std::vector<std::string>& captures = bound_.proto->captures;
  for (const std::string& name : graph.captures) {
    const size_t index =
        input_count() + (std::lower_bound(captures.begin(), captures.end(), name) - captures.begin());
    const Value outer = index < inputs_.size() ? inputs_[index] : Value{};
    scope.define(name, outer ? body.capture(builder_, outer) : outer);
  }
  for (size_t i = 0; i < arguments.size(); ++i) scope.define(graph.inputs[i].name, arguments[i]);
  scope.add(graph);
  return scope.outputs(graph);
}

Values OnnxNode::finish(Values outputs) const {
  for (const auto& [name, attribute] : bound_.attributes) {
    if (!seen_attributes_.contains(name)) refuse("attribute {}", quote(name));
  }
  for (size_t i = 0; i < std::min(input_count(), inputs_.size()); ++i) {
    if (inputs_[i] && !seen_inputs_[i]) refuse("{} inputs", i + 1);
  }
  outputs.resize(output_count());
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i]) continue;
    if (wants(i)) refuse("{} outputs", i + 1);
    outputs[i] = scalar(0, DType::Bool);  // It has no name, so nothing can use it.
  }
  return outputs;
}

}  // namespace axil::onnx
