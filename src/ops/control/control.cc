#include "ops/control/control.h"

#include <algorithm>
#include <array>

#include "base/watch.h"
#include "graph/analysis.h"
#include "graph/folding.h"
#include "ops/control/deferred.h"
#include "ops/plain.h"

namespace axil::ops {
namespace {

/// A type that covers both, with kUnknownSize where their sizes differ.
Type covering(const Type& a, const Type& b) {
  const bool both_typed = a.dtype != DType::Undefined && b.dtype != DType::Undefined;
  check(!both_typed || (a.dtype == b.dtype && a.sequence == b.sequence), "one value is both {} and {}", a, b);
  Type type{a.dtype == DType::Undefined ? b.dtype : a.dtype, a.shape, a.sequence || b.sequence,
            a.optional || b.optional};
  if (!a.shape || !b.shape || a.shape->size() != b.shape->size() || (type.sequence && a.shape != b.shape)) {
    type.shape.reset();
    return type;
  }
  for (size_t i = 0; i < a.shape->size(); ++i) {
    if ((*a.shape)[i] != (*b.shape)[i]) (*type.shape)[i] = kUnknownSize;
  }
  return type;
}

/// The type of a body's output as the graph around it can state it.
Type seen_from_outside(const ir::Graph& body, size_t output) {
  Type type = body[body.outputs[output].value].type;
  if (!type.shape) return type;
  for (Dim& size : *type.shape) {
    const std::vector<std::string> symbols = size.symbols();
    if (std::ranges::find_first_of(symbols, body.own_symbols) != symbols.end()) size = kUnknownSize;
  }
  return type;
}

template <class Namer>
Type with_symbols(Type type, Namer& namer) {
  if (type.shape && !type.is_tensor() && std::ranges::count(*type.shape, Dim(kUnknownSize)) > 0)
    type.shape.reset();
  if (!type.shape) return type;
  for (Dim& size : *type.shape) {
    if (size == kUnknownSize) size = namer.fresh_symbol("size");
  }
  return type;
}

bool is_true(const ir::ValueInfo& value) { return ir::content_of(value) == Dims{1}; }

bool truth_of(const Datum& condition) {
  const Tensor& tensor = condition.tensor();
  check(tensor.size() == 1, "the condition must have one element, but is {}", tensor.shape());
  return tensor.dtype() == DType::Bool ? *tensor.bytes() != std::byte{0} : tensor.item<bool>();
}

struct BuiltBody {
  Body graph;
  Values captured;
};

BuiltBody build_body(Builder& outer, BranchBuilder build, int attempt = 1) {
  ir::Graph graph;
  Builder body(graph, outer, attempt);
  for (const Value result : build(body)) body.output({}, result);
  ir::prune(graph);
  return {std::make_shared<const ir::Graph>(std::move(graph)), body.captured()};
}

BuiltBody build_failing_body(Builder& outer, const std::string& message, const ir::Graph& like) {
  Types types;
  for (size_t i = 0; i < like.outputs.size(); ++i) types.push_back(seen_from_outside(like, i));
  return build_body(outer, [&](Builder& body) {
    for (Type& type : types) type = with_symbols(type, body);
    return body.add_multi(Fail{message, types}, {});
  });
}

Tensor stack(const std::vector<Datum>& parts, const Type& type, const Bindings& sizes) {
  Shape shape{std::ssize(parts)};
  if (parts.empty()) {
    check(type.dtype != DType::Undefined, "no iteration has run, so the type of a result is unknown");
    for (const Dim& size : type.shape.value_or(Dims{})) {
      shape.push_back(size == kUnknownSize ? 0 : size.evaluate(sizes));
    }
    return Tensor::empty(type.dtype, shape);
  }
  const Tensor& first = parts[0].tensor();
  shape.insert(shape.end(), first.shape().begin(), first.shape().end());
  Tensor result = Tensor::empty(first.dtype(), shape);
  Tensor slot = result.view(Geometry::dense(first.shape()));
  for (int64_t i = 0; i < shape[0]; ++i) {
    const Tensor& part = parts[i].tensor();
    check(part.shape() == first.shape(), "results {} and {} cannot be stacked", first.shape(), part.shape());
    slot.rebase(result.bytes() + i * slot.byte_size());
    slot.copy_from(part);
  }
  return result;
}

}  // namespace

Types If::infer(Inference& in) const {
  const size_t count = bodies[0]->outputs.size();
  check(count == bodies[1]->outputs.size(), "one branch has {} results and the other {}", count,
        bodies[1]->outputs.size());
  Types types;
  std::vector<std::array<Dim, 3>> choices;  // a size in each branch, and the symbol for whichever is taken
  const auto symbol_for = [&](const Dim& first, const Dim& second) {
    for (const auto& [then, otherwise, symbol] : choices) {
      if (then == first && otherwise == second) return symbol;
    }
    constexpr size_t kMostChoices = 256;  // the search would otherwise take quadratic time
    Dim symbol = in.fresh_symbol("size");
    if (first != kUnknownSize && second != kUnknownSize && choices.size() < kMostChoices)
      choices.push_back({first, second, symbol});
    return symbol;
  };
  for (size_t i = 0; i < count; ++i) {
    const Type first = seen_from_outside(*bodies[0], i);
    const Type second = seen_from_outside(*bodies[1], i);
    Type type = covering(first, second);
    for (size_t axis = 0; type.is_tensor() && type.shape && axis < type.shape->size(); ++axis) {
      Dim& size = (*type.shape)[axis];
      if (size == kUnknownSize) size = symbol_for((*first.shape)[axis], (*second.shape)[axis]);
    }
    types.push_back(with_symbols(type, in));
  }
  return types;
}

std::vector<Datum> If::evaluate(DynamicCall& call) const {
  const bool takes_first = truth_of(call.inputs[0]);
  // What stayed here would keep the branch from changing a sequence in place.
  std::vector<Datum> inputs = std::move(call.inputs);
  const auto second = inputs.begin() + 1 + std::ssize(bodies[0]->inputs);
  if (takes_first) inputs.erase(second, inputs.end());
  inputs.erase(inputs.begin(), takes_first ? inputs.begin() + 1 : second);
  return call.run_body(takes_first ? 0 : 1, std::move(inputs));
}

Types Loop::infer(Inference& in) const {
  const ir::Graph& body = *bodies[0];
  check(body.outputs.size() > carried, "the body has {} results, but {} values are carried",
        body.outputs.size(), carried);
  Types types;
  for (size_t i = 0; i < carried; ++i) {
    types.push_back(with_symbols(covering(in.type(2 + i), seen_from_outside(body, 1 + i)), in));
  }
  if (body.outputs.size() == 1 + carried) return types;

  const bool runs_to_the_end = (!in.has(1) || is_true(in.info(1))) && is_true(body[body.outputs[0].value]);
  const std::optional<Dims> limit = runs_to_the_end && in.has(0) ? in.content(0) : std::nullopt;
  const Dim trips = limit && limit->size() == 1 ? max(limit->front(), 0) : in.fresh_symbol("trips");
  for (size_t i = 1 + carried; i < body.outputs.size(); ++i) {
    Type type = seen_from_outside(body, i);
    check(type.is_tensor(), "a {} cannot be stacked", type);
    if (type.shape) type.shape->insert(type.shape->begin(), trips);
    types.push_back(with_symbols(type, in));
  }
  return types;
}

std::vector<Datum> Loop::evaluate(DynamicCall& call) const {
  const ir::Graph& body = *bodies[0];
  const int64_t trips = call.has(0) ? call.in(0).item<int64_t>() : INT64_MAX;
  bool go_on = !call.has(1) || truth_of(call.inputs[1]);
  call.inputs.resize(body.inputs.size() + 1);
  std::vector<Datum> state = std::move(call.inputs);
  state.erase(state.begin());
  std::vector<std::vector<Datum>> stacked(body.outputs.size() - 1 - carried);
  std::vector<Reservation> overhead;
  for (int64_t iteration = 0; go_on && iteration < trips; ++iteration) {
    checkpoint();
    state[0] = Tensor::empty(DType::Int64, {});
    *state[0].tensor().data<int64_t>() = iteration;
    // What the body captures is needed again, and the rest is handed over.
    std::vector<Datum> inputs;
    inputs.reserve(state.size());
    for (size_t i = 0; i < state.size(); ++i) inputs.push_back(i <= carried ? std::move(state[i]) : state[i]);
    std::vector<Datum> results = call.run_body(0, std::move(inputs));
    go_on = truth_of(results[0]);
    std::move(results.begin() + 1, results.begin() + 1 + static_cast<ptrdiff_t>(carried), state.begin() + 1);
    for (size_t i = 0; i < stacked.size(); ++i) stacked[i].push_back(std::move(results[1 + carried + i]));
    if (!stacked.empty()) overhead.emplace_back(stacked.size() * kTensorOverhead);
  }
  std::vector<Datum> outputs(state.begin() + 1, state.begin() + 1 + static_cast<ptrdiff_t>(carried));
  for (size_t i = 0; i < stacked.size(); ++i) {
    outputs.emplace_back(stack(stacked[i], seen_from_outside(body, 1 + carried + i), call.sizes));
  }
  return outputs;
}

Values branch(Builder& b, Value condition, BranchBuilder then, BranchBuilder otherwise) {
  const ir::Origins origins = b.origins();
  if (b.is_constant(condition)) {
    Values results = truth_of(b.load(condition)) ? then(b) : otherwise(b);
    b.set_origins(origins);
    return results;
  }

  std::array<BuiltBody, 2> built;
  std::string failure;
  for (size_t i = 0; i < 2; ++i) {
    try {
      built[i] = build_body(b, i == 0 ? then : otherwise);
    } catch (const ir::NotYetKnown&) {
      throw;
    } catch (const ir::NodeError& error) {
      if (!failure.empty()) throw;
      failure = error.what();
    }
  }
  Values inputs{condition};
  for (size_t i = 0; i < 2; ++i) {
    if (!built[i].graph) built[i] = build_failing_body(b, failure, *built[1 - i].graph);
    inputs.insert(inputs.end(), built[i].captured.begin(), built[i].captured.end());
  }
  return b.add_multi(If{{built[0].graph, built[1].graph}}, inputs);
}

Values loop(Builder& b, Value trips, Value condition, const Values& initial, LoopBuilder build) {
  Types types;
  for (const Value value : initial) types.push_back(b.type(value));

  // Each attempt that does not settle makes some type more general.
  for (int attempt = 1;; ++attempt) {
    const auto build_once = [&](Builder& body) {
      const Value iteration = body.input({}, {DType::Int64, Dims{}});
      Values carried;
      for (const Type& type : types) carried.push_back(body.input({}, with_symbols(type, body)));
      Values results = build(body, iteration, carried);
      check(results.size() > carried.size(), "the body has {} results, but {} values are carried",
            results.size(), carried.size());
      return results;
    };
    const BuiltBody built = build_body(b, build_once, attempt);
    const Types assumed = types;
    for (size_t i = 0; i < types.size(); ++i)
      types[i] = covering(types[i], seen_from_outside(*built.graph, 1 + i));
    if (types != assumed) continue;

    Values inputs{trips, condition};
    inputs.insert(inputs.end(), initial.begin(), initial.end());
    inputs.insert(inputs.end(), built.captured.begin(), built.captured.end());
    return b.add_multi(Loop{{built.graph}, initial.size()}, inputs);
  }
}

}  // namespace axil::ops
