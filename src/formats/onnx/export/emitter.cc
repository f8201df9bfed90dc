#include "formats/onnx/export/emitter.h"

#include <algorithm>

#include "formats/onnx/export/carry_over.h"
#include "formats/onnx/export/site.h"
#include "graph/folding.h"
#include "ops/control/control.h"
#include "ops/control/deferred.h"
#include "ops/movement/sizes.h"
#include "ops/text/keys.h"

namespace axil::onnx {

struct Emitter::Shared {
  WeightBudget budget;
  std::unordered_map<const ir::Constant*, std::string> file_names;
  std::unordered_map<ir::ConstantPtr, std::string> stored;
};

/// A core graph whose nodes go into the block: the model's own, a body, or one that a rule has built.
struct Emitter::Frame {
  explicit Frame(const ir::Graph& source) : graph(source), names(source.values.size()), wanted(names) {}

  const ir::Graph& graph;
  Names names;       ///< For each value that has been written.
  Names wanted;      ///< What the file called it, if anything.
  std::string stem;  ///< For the names of what a rule adds.
};

namespace {

ir::Types output_types(const ir::Graph& graph, const ir::Node& node) {
  ir::Types types;
  for (const Value output : node.outputs) types.push_back(graph[output].type);
  return types;
}

Value append_value(ir::Graph& graph, ir::ValueInfo info) {
  graph.values.push_back(std::move(info));
  return {static_cast<int>(graph.values.size()) - 1};
}

/// The type of an input that is a map, or of an output that is a sequence of them.
std::optional<TypeProto> map_type(const ir::Graph& graph, const ops::MapKeys& keys, Value value) {
  if (!keys.contains(value.id)) return std::nullopt;
  const bool is_output = graph.producer(value) != nullptr;
  return TypeProto{.dtype = is_output ? DType::Float32 : graph[value].type.dtype,
                   .sequence = is_output,
                   .key = keys.at(value.id).dtype()};
}

}  // namespace

Emitter::Emitter(Draft& draft, const ir::Graph& graph)
    : graph_(graph), shared_(std::make_shared<Shared>(Shared{WeightBudget(graph)})), block_(draft) {}

Emitter::Emitter(const Emitter& outer, const ir::Graph& body, std::string witness)
    : graph_(body),
      shared_(outer.shared_),
      block_(outer.draft(), &outer.block_),
      witness_(std::move(witness)),
      computed_constants_(outer.computed_constants_) {}

GraphProto Emitter::run() {
  for (const auto* ends : {&graph_.inputs, &graph_.outputs})
    check(std::ranges::count(*ends, "", &ir::NamedValue::name) == 0,
          "ONNX needs a name for each input and output");
  Frame frame(graph_);
  std::unordered_set<std::string_view> seen;
  for (const auto* list : {&graph_.inputs, &graph_.outputs, &graph_.names}) {
    for (const ir::NamedValue& named : *list) {
      if (!seen.insert(named.name).second) continue;
      draft().value_names.reserve(named.name);
      if (frame.wanted[named.value.id].empty()) frame.wanted[named.value.id] = named.name;
      if (graph_[named.value].constant)
        shared_->file_names.emplace(graph_[named.value].constant.get(), named.name);
    }
  }
  for (const ir::NamedValue& input : graph_.inputs)
    add_input(frame, input.value, draft().value_names.claim(input.name));
  walk(frame);

  std::unordered_set<std::string_view> written;
  for (const ir::NamedValue& output : graph_.outputs) {
    if (!written.insert(output.name).second) continue;
    const Type& type = graph_[output.value].type;
    if (const std::string name = name_of(frame, output.value); name != output.name) {
      check(draft().value_names.claim(output.name) == output.name,
            "{} names both an output and another tensor", quote(output.name));
      block_.add({.op = "Identity", .inputs = {name}, .outputs = {output.name}}, {type});
    }
    block_.proto().outputs.push_back(
        {output.name, map_type(graph_, map_keys_, output.value).value_or(draft().describe(type))});
  }
  return std::move(block_.proto());
}

void Emitter::add_input(Frame& frame, Value value, const std::string& name) {
  frame.names[value.id] = name;
  const std::optional<TypeProto> map = map_type(frame.graph, map_keys_, value);
  block_.proto().inputs.push_back({name, map.value_or(draft().describe(frame.graph[value].type))});
  if (!map) block_.observe(name, frame.graph[value].type);
}

/// Each output of a body must come from a node of that body, and no two from the same.
void Emitter::add_outputs(Frame& frame) {
  GraphProto& proto = block_.proto();
  std::unordered_set<std::string> unclaimed;
  for (const NodeProto& node : proto.nodes) unclaimed.insert(node.outputs.begin(), node.outputs.end());
  for (const ir::NamedValue& output : frame.graph.outputs) {
    const Type& type = frame.graph[output.value].type;
    std::string name = name_of(frame, output.value);
    if (unclaimed.erase(name) == 0) name = block_.add("Identity", {name}, type);
    proto.outputs.push_back({name, draft().describe(type)});
  }
}

std::string Emitter::name_of(Frame& frame, Value value) {
  if (!value) return {};
  std::string& name = frame.names[value.id];
  if (name.empty()) name = constant(frame.graph[value].constant);
  return name;
}

Names Emitter::names_of(Frame& frame, const Values& values) {
  Names names;
  for (const Value value : values) names.push_back(name_of(frame, value));
  return names;
}

std::string Emitter::constant(const ir::ConstantPtr& constant) {
  if (const auto found = shared_->stored.find(constant); found != shared_->stored.end()) return found->second;
  if (const auto found = computed_constants_.find(constant); found != computed_constants_.end())
    return found->second;

  const auto file_name = [&](const ir::Constant* of) {
    const auto found = shared_->file_names.find(of);
    return found == shared_->file_names.end() ? std::string() : found->second;
  };
  std::string name = file_name(constant.get());
  if (name.empty() && constant->size() > ir::Constant::kSmall) {
    if (const std::string source = file_name(main_source(*constant)); !source.empty())
      name = source + "_folded";
  }
  if (shared_->budget.should_store(*constant))
    return shared_->stored[constant] = draft().initializer(constant, name);

  const ir::Folding& folding = *constant->folding();
  ir::Graph graph;
  ir::Node node{folding.op};
  for (const ir::ConstantPtr& input : folding.inputs) {
    node.inputs.push_back(input ? append_value(graph, {{input->dtype(), to_dims(input->shape())}, -1, input})
                                : Value{});
  }
  for (const Type& type : folding.outputs) node.outputs.push_back(append_value(graph, {type}));
  Frame frame(graph);
  const Value result = node.outputs[folding.output];
  frame.wanted[result.id] = name;
  apply_rule(frame, node);
  return computed_constants_[constant] = name_of(frame, result);
}

void Emitter::walk(Frame& frame) {
  for (const ir::Node& node : frame.graph.nodes) {
    if (std::ranges::all_of(node.outputs,
                            [&](Value output) { return frame.graph[output].constant != nullptr; }))
      continue;
    // What a rule builds has no origins, and its errors are blamed on the node that it stands for.
    if (&frame.graph != &graph_) {
      add(frame, node);
      continue;
    }
    frame.stem = node.origins.empty() ? std::string() : node.origins[0]->name;
    try {
      ir::blaming(node.origins, [&] { add(frame, node); });
    } catch (const NeedsOpset& need) {
      throw NeedsOpset(str("{}: {}", ir::label(node.origins), need.what()), need.opset());
    }
    // A map has no shape to read sizes from.
    if (node.op.as<ops::Keyed>() != nullptr && map_type(graph_, map_keys_, node.outputs[0])) continue;
    for (const Value output : node.outputs) block_.observe(name_of(frame, output), frame.graph[output].type);
  }
}

Names Emitter::name_outputs(Frame& frame, const ir::Node& node) {
  for (const Value output : node.outputs) {
    const std::string& wanted = frame.wanted[output.id];
    NamePool& pool = draft().value_names;
    frame.names[output.id] =
        wanted.empty() ? pool.fresh(frame.stem.empty() ? "value" : frame.stem) : pool.claim(wanted);
  }
  return names_of(frame, node.outputs);
}

void Emitter::add_as(Frame& frame, const ir::Node& node, NodeProto proto) {
  proto.name = frame.stem;
  proto.outputs = name_outputs(frame, node);
  block_.add(std::move(proto), output_types(frame.graph, node));
}

void Emitter::add(Frame& frame, const ir::Node& node) {
  const ir::Op& op = node.op;
  if (const auto* verbatim = op.as<Verbatim>()) {
    NodeProto proto = verbatim->node;
    proto.inputs = names_of(frame, node.inputs);
    add_as(frame, node, std::move(proto));
  } else if (const auto* sizes = op.as<ops::Sizes>();
             sizes != nullptr && sizes->dtype == DType::Int64 && sizes->shape.size() == 1) {
    frame.names[node.outputs[0].id] = block_.sizes(sizes->values);
  } else if (const auto* deferred = op.as<ops::Deferred>()) {
    const Names inputs = names_of(frame, node.inputs);
    carry_over(block_, *deferred, inputs, name_outputs(frame, node), output_types(frame.graph, node));
  } else if (const auto* unsupported = op.as<ops::Unsupported>()) {
    fail("{} is not supported", unsupported->what);
  } else if (op.as<ops::BindSizes>() != nullptr) {
    bind_sizes(frame, node);
  } else if (op.as<ops::If>() != nullptr) {
    branch(frame, node);
  } else if (op.as<ops::Loop>() != nullptr) {
    loop(frame, node);
  } else if (op.as<ops::Fail>() != nullptr) {
    fail_if_reached(frame, node);
  } else {
    apply_rule(frame, node);
  }
}

void Emitter::apply_rule(Frame& frame, const ir::Node& node) {
  const Rule* rule = find_rule(node.op);
  check(rule != nullptr, "Axil cannot write its {} operator as ONNX", node.op->name());
  ir::Graph scratch;
  Values inputs;
  for (const Value input : node.inputs) {
    inputs.push_back(input ? append_value(scratch, {frame.graph[input].type, -1, frame.graph[input].constant})
                           : input);
  }
  Site site(draft(), scratch, node.op, inputs, output_types(frame.graph, node));
  const Values results = rule->write(site);

  Frame inner(scratch);
  inner.stem = frame.stem;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i]) inner.names[inputs[i].id] = frame.names[node.inputs[i].id];
  }
  for (size_t i = 0; i < results.size(); ++i) inner.wanted[results[i].id] = frame.wanted[node.outputs[i].id];
  walk(inner);
  for (size_t i = 0; i < results.size(); ++i) frame.names[node.outputs[i].id] = name_of(inner, results[i]);
}

void Emitter::bind_sizes(Frame& frame, const ir::Node& node) {
  const Type& type = frame.graph[node.outputs[0]].type;
  const Dims& symbols = node.op.as<ops::BindSizes>()->symbols;
  std::string name = name_of(frame, node.inputs[0]);
  if (frame.graph[node.inputs[0]].type.dtype != DType::Int64) {
    name = block_.add("Cast", {name}, type, {{"to", code_of(DType::Int64)}});
  }
  frame.names[node.outputs[0].id] = name;
  const Type flat{DType::Int64, Dims{std::ssize(symbols)}};
  block_.observe_elements(type == flat ? name : block_.add("Reshape", {name, block_.sizes({-1})}, flat),
                          symbols);
}

void Emitter::branch(Frame& frame, const ir::Node& node) {
  const Names inputs = names_of(frame, node.inputs);
  NodeProto proto{.op = "If", .inputs = {inputs[0]}};
  auto next_input = inputs.begin() + 1;
  for (const ir::Body& body : node.op->bodies()) {
    Emitter emitter(*this, *body, inputs[0]);
    Frame inner(*body);
    for (const ir::NamedValue& input : body->inputs) {
      emitter.block_.observe(*next_input, (*body)[input.value].type);
      inner.names[input.value.id] = *next_input++;
    }
    emitter.walk(inner);
    emitter.add_outputs(inner);
    proto.attributes.push_back(Attribute(proto.attributes.empty() ? "then_branch" : "else_branch",
                                         std::move(emitter.block_.proto())));
  }
  add_as(frame, node, std::move(proto));
}

void Emitter::loop(Frame& frame, const ir::Node& node) {
  const ir::Graph& body = *node.op->bodies()[0];
  const size_t carried = node.op.as<ops::Loop>()->carried;
  Names inputs = names_of(frame, node.inputs);
  inputs.resize(body.inputs.size() + 1);
  // Without a condition, ONNX would ignore that of the body.
  if (inputs[1].empty()) inputs[1] = draft().initializer(ir::Constant::of(Tensor::scalar(true)));

  Emitter emitter(*this, body, draft().value_names.fresh("iteration"));
  Frame inner(body);
  emitter.add_input(inner, body.inputs[0].value, emitter.witness_);
  const Type condition = node.input(1) ? frame.graph[node.input(1)].type : Type{DType::Bool, Dims{}};
  emitter.block_.proto().inputs.push_back(
      {draft().value_names.fresh("running"), draft().describe(condition)});
  for (size_t i = 1; i < body.inputs.size(); ++i) {
    const Value input = body.inputs[i].value;
    if (i <= carried) {
      emitter.add_input(inner, input, draft().value_names.fresh("carried"));
    } else {
      inner.names[input.id] = inputs[i + 1];
    }
  }
  emitter.walk(inner);
  emitter.add_outputs(inner);
  // In ONNX, what is optional in one iteration is so in all.
  for (size_t i = 1; i <= carried; ++i) {
    const Type& type = body[body.inputs[i].value].type;
    if (!type.optional) continue;
    if (!frame.graph[node.inputs[i + 1]].type.optional)
      inputs[i + 1] = block_.add("Optional", {inputs[i + 1]}, type);
    if (body[body.outputs[i].value].type.optional) continue;
    const std::string wrapped =
        emitter.block_.add("Optional", {emitter.block_.proto().outputs[i].name}, type);
    emitter.block_.proto().outputs[i] = {wrapped, draft().describe(type)};
  }
  inputs.resize(carried + 2);
  add_as(
      frame, node,
      {.op = "Loop", .inputs = inputs, .attributes = {Attribute("body", std::move(emitter.block_.proto()))}});
}

/// ONNX has no operator that fails, so this reads past the end of a table, where no reader can foresee it.
void Emitter::fail_if_reached(Frame& frame, const ir::Node& node) {
  if (witness_.empty()) throw ir::NodeError(node.op.as<ops::Fail>()->message);
  const Type one{DType::Int64, Dims{1}};
  const std::string witness = block_.add("Cast", {witness_}, {DType::Int64}, {{"to", code_of(DType::Int64)}});
  const std::string past_end = block_.add("Add", {witness, block_.sizes({1})}, one);
  const std::string never = block_.add("Gather", {block_.sizes({0}), past_end}, one);
  for (const Value output : node.outputs) {
    const Type& type = frame.graph[output].type;
    Type tensor{type.dtype == DType::Undefined ? DType::Float32 : type.dtype, type.shape.value_or(Dims{1})};
    for (Dim& size : *tensor.shape) size = size.is_constant() ? size : 1;
    std::string name = block_.add("Cast", {never}, {tensor.dtype, Dims{1}}, {{"to", code_of(tensor.dtype)}});
    name =
        block_.add(tensor.shape->empty() ? "Reshape" : "Expand", {name, block_.sizes(*tensor.shape)}, tensor);
    if (type.sequence) name = block_.add("SequenceConstruct", {name}, {});
    frame.names[output.id] = type.optional ? block_.add("Optional", {name}, {}) : name;
  }
}

}  // namespace axil::onnx
