// Sequences and optionals. Where the tensors of a sequence are known one by one, it leaves no trace in the
// graph, and their shapes stay formulas.
#include "ops/control/containers.h"

#include "formats/onnx/operators.h"
#include "ops/control/control.h"

namespace axil::onnx {
namespace {

/// Longer sequences are left to the run, as each change would copy the whole list.
constexpr int64_t kMostKnownItems = 64;

/// The tensors of a short sequence that was put together in this graph.
std::optional<Exprs> known_items(const Expr& sequence) {
  const ir::Node* maker = sequence.builder().graph().producer(sequence);
  if (maker == nullptr || maker->op.as<ops::MakeSequence>() == nullptr ||
      std::ssize(maker->inputs) > kMostKnownItems)
    return std::nullopt;
  Exprs items;
  for (const Value item : maker->inputs) items.emplace_back(sequence.builder(), item);
  return items;
}

/// A position that is a constant, or `fallback` if it is left out.
std::optional<int64_t> known_position(const Expr& position, int64_t fallback) {
  if (!position) return fallback;
  return position.is_constant() ? std::optional(position.load().item<int64_t>()) : std::nullopt;
}

Value make_sequence(Builder& b, const Exprs& items, DType dtype) {
  return b.add(ops::MakeSequence{dtype}, {items.begin(), items.end()});
}

/// The element type, which may be undefined.
DType held_dtype(const Expr& sequence) { return sequence.builder().type(sequence).dtype; }

Values empty(OnnxNode& node) {
  return {make_sequence(node.builder(), {}, node.dtype("dtype", DType::Float32))};
}

Values construct(OnnxNode& node) { return {make_sequence(node.builder(), node.inputs(), DType::Undefined)}; }

Values length(OnnxNode& node) {
  if (const auto items = known_items(node.in()))
    return {node.scalar(static_cast<double>(items->size()), DType::Int64)};
  return {node.in().apply(ops::SequenceLength{})};
}

Values at(OnnxNode& node) {
  const auto items = known_items(node.in());
  const auto position = known_position(node.in(1), 0);
  if (!items || !position) return {node.in().apply(ops::SequenceAt{}, {node.in(1)})};
  return {(*items)[ops::sequence_position(*position, items->size())]};
}

Values insert(OnnxNode& node) {
  auto items = known_items(node.in());
  const auto position = known_position(node.optional(2), items ? std::ssize(*items) : 0);
  if (!items || !position) return {node.in().apply(ops::SequenceInsert{}, {node.in(1), node.optional(2)})};
  items->insert(items->begin() + ops::sequence_position(*position, items->size(), true), node.in(1));
  return {make_sequence(node.builder(), *items, held_dtype(node.in()))};
}

Values erase(OnnxNode& node) {
  auto items = known_items(node.in());
  const auto position = known_position(node.optional(1), -1);
  if (!items || !position) return {node.in().apply(ops::SequenceErase{}, {node.optional(1)})};
  items->erase(items->begin() + ops::sequence_position(*position, items->size()));
  return {make_sequence(node.builder(), *items, held_dtype(node.in()))};
}

Values split_to_sequence(OnnxNode& node) {
  const Expr x = node.in();
  const int axis = node.axis(x.rank(), 0);
  const bool drops_axis = !node.flag("keepdims", true) && !node.optional(1);
  Expr sizes = node.optional(1) ? node.in(1).cast(DType::Int64) : node.scalar(1, DType::Int64);
  if (sizes.rank() == 0) {
    // One size for every part but the last, which has what is left.
    const Dim each = sizes.only_dim();
    const Dim count = ceil_div(x.dim(axis), each);
    if (count.is_constant() && count.value() > 0 && count.value() <= kMostKnownItems) {
      sizes = node.sizes(joined(Dims(count.value() - 1, each), {x.dim(axis) - each * (count - 1)}));
    } else {
      sizes = minimum(x.dim(axis) - node.iota(count) * each, each);
    }
  }
  const std::optional<Dims> known = node.builder().content(sizes);
  if (!known) return {x.apply(ops::SequenceSplit{axis, drops_axis}, {sizes})};
  Exprs items = x.split(axis, *known);
  for (Expr& item : items) item = drops_axis ? item.squeeze({axis}) : item;
  return {make_sequence(node.builder(), items, x.dtype())};
}

Values join(OnnxNode& node) {
  const ops::SequenceJoin op{node.integer("axis"), node.flag("new_axis")};
  const auto items = known_items(node.in());
  if (!items || items->empty()) return {node.in().apply(op)};
  const int axis = normalize_axis(op.axis, items->front().rank() + (op.new_axis ? 1 : 0));
  return {op.new_axis ? stack(*items, axis) : concat(*items, axis)};
}

Values map(OnnxNode& node) {
  Builder& b = node.builder();
  const GraphProto& graph = node.graph("body");
  const Exprs inputs = node.inputs();
  const Expr count = node.in().apply(ops::SequenceLength{});
  for (const Expr& input : inputs) {
    if (held_dtype(input) == DType::Undefined)
      throw ir::NotYetKnown("its inputs may be tensors or sequences");
    if (!b.type(input).sequence || &input == inputs.data()) continue;
    b.require(Condition::equal(input.apply(ops::SequenceLength{}).only_dim(), count.only_dim()),
              "sequences of the same length");
  }
  Values empties;
  for (const ValueInfoProto& output : graph.outputs)
    empties.push_back(make_sequence(b, {}, output.type.dtype));

  return ops::loop(b, count, {}, empties, [&](Builder& body, Value index, const Values& gathered) {
    Values arguments;
    for (const Expr& input : inputs) {
      const Value inner = body.capture(b, input);
      arguments.push_back(b.type(input).sequence ? body.add(ops::SequenceAt{}, {inner, index}) : inner);
    }
    Values results{ops::scalar(body, 1, DType::Bool)};
    for (const Value item : node.build(graph, body, arguments)) {
      results.push_back(body.add(ops::SequenceInsert{}, {gathered[results.size() - 1], item}));
    }
    return results;
  });
}

Values optional(OnnxNode& node) {
  if (node.optional(0)) {
    node.ignore({"type"});
    return {node.in().apply(ops::MakeOptional{})};
  }
  const std::shared_ptr<const TypeProto> type = node.attribute("type").type_proto;
  check(type != nullptr, "attribute \"type\" must be a type");
  if (!type->unsupported.empty()) refuse("{}", type->unsupported);
  return {node.builder().add(ops::MakeOptional{{type->dtype, std::nullopt, type->sequence}}, {})};
}

bool may_be_absent(const Expr& x) {
  return x.builder().type(x).optional || held_dtype(x) == DType::Undefined;
}

Values has_element(OnnxNode& node) {
  const Expr x = node.optional(0);
  return {x && may_be_absent(x) ? x.apply(ops::IsPresent{}) : node.scalar(x ? 1 : 0, DType::Bool)};
}

Values get_element(OnnxNode& node) {
  return {may_be_absent(node.in()) ? node.in().apply(ops::Unwrap{}) : node.in()};
}

}  // namespace

void add_container_operators(Operators& operators) {
  operators.add({
      {"ConcatFromSequence", join},
      {"Optional", optional},
      {"OptionalGetElement", get_element},
      {"OptionalHasElement", has_element},
      {"SequenceAt", at},
      {"SequenceConstruct", construct},
      {"SequenceEmpty", empty},
      {"SequenceErase", erase},
      {"SequenceInsert", insert},
      {"SequenceLength", length},
      {"SequenceMap", map},
      {"SplitToSequence", split_to_sequence},
  });
}

}  // namespace axil::onnx
