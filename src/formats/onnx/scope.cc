#include "formats/onnx/scope.h"

#include "base/watch.h"
#include "formats/onnx/operators.h"
#include "ops/control/deferred.h"

namespace axil::onnx {
namespace {

BoundNode bind_node(const NodeProto& node, const std::shared_ptr<const Context>& context) {
  BoundNode bound{context, &node, {}, context->opset_of(node.domain)};
  for (const AttributeProto& attribute : node.attributes) {
    if (attribute.reference.empty()) {
      bound.attributes[attribute.name] = &attribute;
    } else if (const auto given = context->arguments.find(attribute.reference);
               given != context->arguments.end()) {
      bound.attributes[attribute.name] = given->second;
    }
  }
  return bound;
}

Values add_unsupported(Builder& b, const NodeProto& node, std::string what, Values inputs) {
  std::erase(inputs, Value{});
  return b.add_multi(ops::Unsupported{std::move(what), node.outputs.size()}, std::move(inputs));
}

/// What can be said of a node's outputs without translating it.
ir::Types foreseen_types(const Builder& b, Keeps keeps, const Values& inputs, size_t count) {
  ir::Types types(count);
  if (keeps == Keeps::Nothing || inputs.empty() || !inputs[0] || !b.type(inputs[0]).is_tensor()) return types;
  types[0] = b.type(inputs[0]);
  if (keeps == Keeps::DType || types[0].dtype == DType::Undefined) types[0].shape.reset();
  if (keeps == Keeps::Rank && types[0].shape)
    types[0].shape = Dims(types[0].shape->size(), ops::kUnknownSize);
  return types;
}

/// Adds the tensors in a node's attributes and subgraphs, and in the functions that those call.
void collect_constants(const ModelProto& model, const AttributeProto& attribute,
                       std::vector<ir::ConstantPtr>& constants);

void collect_constants(const ModelProto& model, const GraphProto& graph,
                       std::vector<ir::ConstantPtr>& constants) {
  for (const TensorProto& tensor : graph.initializers) {
    if (tensor.value) constants.push_back(tensor.value);
  }
  for (const NodeProto& node : graph.nodes) {
    for (const AttributeProto& attribute : node.attributes) collect_constants(model, attribute, constants);
    if (const FunctionProto* function = model.callee(node))
      collect_constants(model, function->body, constants);
  }
}

void collect_constants(const ModelProto& model, const AttributeProto& attribute,
                       std::vector<ir::ConstantPtr>& constants) {
  if (attribute.tensor && attribute.tensor->value) constants.push_back(attribute.tensor->value);
  if (attribute.graph) collect_constants(model, *attribute.graph, constants);
}

/// The translation's result, with a value for every output, or else a node that tells why there is none.
Values translate_or_refuse(Builder& b, const BoundNode& bound, const Operator& known, const Values& inputs) {
  Values outputs;
  try {
    b.transaction([&] {
      ir::blaming(ir::Origins(b.origins()), [&] {
        OnnxNode node(b, bound, inputs);
        outputs = node.finish(known.translate(node));
      });
    });
  } catch (const ir::Refusal& refusal) {
    const std::string what = str("{} with {}", escape(qualified_name(*bound.proto)), refusal.what());
    return add_unsupported(b, *bound.proto, what, inputs);
  }
  return outputs;
}

Values translate(Builder& b, BoundNode node, const Values& inputs) {
  const NodeProto& proto = *node.proto;
  const Operator* known = find_operator(proto.domain, proto.op);
  if (known == nullptr) return add_unsupported(b, proto, escape(qualified_name(proto)), inputs);
  const std::string domain = proto.domain.empty() ? "ai.onnx" : proto.domain;
  check(node.opset > 0, "the model does not say which opset of {} it uses", domain);
  if (const int64_t newest = newest_opset(proto.domain); node.opset > newest) {
    return add_unsupported(b, proto, str("{} opset {} (the newest known is {})", domain, node.opset, newest),
                           inputs);
  }

  const auto bound = std::make_shared<const BoundNode>(std::move(node));
  const auto translation = [bound, known](Builder& builder, const Values& values) {
    return translate_or_refuse(builder, *bound, *known, values);
  };
  ops::Deferred later{translation, foreseen_types(b, known->traits, inputs, proto.outputs.size()), bound};
  for (const auto& [name, attribute] : bound->attributes)
    collect_constants(*bound->context->model, *attribute, later.constants);
  return ops::translate(b, inputs, std::move(later));
}

}  // namespace

int64_t Context::opset_of(const std::string& domain) const {
  const bool is_local = function != nullptr && function->opsets.contains(domain);
  const Opsets& opsets = is_local ? function->opsets : model->opsets;
  const auto found = opsets.find(domain);
  return found != opsets.end() ? found->second : newest_opset(domain);
}

void Scope::define(std::string_view name, Value value) {
  if (name.empty()) return;
  values_[name] = value;
  if (records_names_ && value) builder_.name(std::string(name), value);
}

std::optional<Value> Scope::find(std::string_view name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? std::nullopt : std::optional(found->second);
}

void Scope::add(const GraphProto& graph) {
  const ir::Origins outer = builder_.origins();
  for (const TensorProto& tensor : graph.initializers) {
    if (values_.contains(tensor.name)) continue;  // an input takes its place
    builder_.set_origin("Initializer", tensor.name);
    define(tensor.name, tensor.value
                            ? builder_.constant(tensor.value)
                            : builder_.add(ops::Unsupported{describe_missing_type(tensor.type_code)}, {}));
  }
  for (const NodeProto& node : graph.nodes) {
    if (node.outputs.empty()) continue;
    builder_.set_origin(qualified_name(node), context_->prefix + node.name);
    ir::blaming(ir::Origins(builder_.origins()), [&] { add(node); });
  }
  builder_.set_origins(outer);
}

Values Scope::outputs(const GraphProto& graph) const {
  Values values;
  for (const ValueInfoProto& output : graph.outputs) {
    values.push_back(find(output.name).value_or(Value{}));
    if (!values.back()) fail("nothing defines the output {}", quote(output.name));
  }
  return values;
}

void Scope::add(const NodeProto& node) {
  checkpoint();
  Values inputs;
  for (const auto* names : {&node.inputs, &node.captures}) {
    for (const std::string& name : *names) {
      const std::optional<Value> value = name.empty() ? Value{} : find(name);
      if (!value) fail("nothing defines its input {}", quote(name));
      inputs.push_back(*value);
    }
  }
  BoundNode bound = bind_node(node, context_);
  const FunctionProto* function = context_->model->callee(node);
  const Values results =
      function != nullptr ? call(bound, *function, inputs) : translate(builder_, std::move(bound), inputs);
  for (size_t i = 0; i < node.outputs.size(); ++i) define(node.outputs[i], results[i]);
}

Values Scope::call(const BoundNode& node, const FunctionProto& function, const Values& inputs) {
  const NodeProto& proto = *node.proto;
  const GraphProto& body = function.body;
  check(proto.inputs.size() <= body.inputs.size() && proto.outputs.size() <= body.outputs.size(),
        "it has {} inputs and {} outputs, but its function has {} and {}", proto.inputs.size(),
        proto.outputs.size(), body.inputs.size(), body.outputs.size());

  constexpr size_t kLongestPrefix = 256;  // each node below gets a copy
  Context context{context_->model, &function, node.attributes,
                  (context_->prefix + proto.name).substr(0, kLongestPrefix) + "/"};
  for (const AttributeProto& fallback : function.defaults)
    context.arguments.emplace(fallback.name, &fallback);
  for (const auto& [name, attribute] : context.arguments) {
    // Its nodes would have to be read in the caller's scope.
    if (attribute->graph)
      return add_unsupported(builder_, proto, "a graph as an argument of a function", inputs);
  }

  Scope scope(builder_, std::make_shared<const Context>(std::move(context)), false);
  for (size_t i = 0; i < body.inputs.size(); ++i) {
    scope.define(body.inputs[i].name, i < proto.inputs.size() ? inputs[i] : Value{});
  }
  scope.add(body);
  return scope.outputs(body);
}

}  // namespace axil::onnx
