#include "report/coverage.h"

#include <algorithm>

#include "base/error.h"
#include "graph/inference.h"
#include "ops/control/control.h"
#include "ops/control/deferred.h"
#include "ops/elementwise/elementwise.h"

namespace axil::report {
namespace {

/// An If or a Loop that notes the bodies that it runs.
struct TracedControl {
  static constexpr std::string_view kName = "TracedControl";

  ir::Op op;
  std::vector<ir::Body> bodies;
  size_t first_way;
  std::shared_ptr<Coverage::Ways> taken;

  ir::Types infer(ir::Inference& in) const { return op->infer(in); }
  std::vector<Datum> evaluate(ir::DynamicCall& call) const {
    ir::DynamicCall traced = call;
    traced.run_body = [&](size_t body, std::vector<Datum> inputs) {
      taken->insert(first_way + body);
      return call.run_body(body, std::move(inputs));
    };
    return op->evaluate(traced);
  }
};

/// A decision that notes its outcomes: false, then true.
struct TracedDecision {
  static constexpr std::string_view kName = "TracedDecision";

  ir::Op op;
  size_t first_way;
  std::shared_ptr<Coverage::Ways> taken;

  ir::Types infer(ir::Inference& in) const { return op->infer(in); }
  Dims dims() const { return op->dims(); }
  void run(const ir::Call& call) const {
    op->run(call);
    for (const uint8_t outcome : call.out().to_vector<uint8_t>()) taken->insert(first_way + outcome);
  }
};

/// Whether it is an input of the graph, perhaps in another shape or type.
bool is_input(const ir::Graph& graph, ir::Value value) {
  while (const ir::Node* node = graph.producer(value)) {
    if (node->op->mode() != ir::Op::Mode::View && node->op.as<ops::Cast>() == nullptr) return false;
    value = node->inputs[0];
  }
  return !graph[value].constant;
}

std::string body_name(const ir::Node& node, size_t body) {
  const auto fails = [](const ir::Node& inner) { return inner.op.as<ops::Fail>() != nullptr; };
  if (std::ranges::any_of(node.op->bodies()[body]->nodes, fails)) return {};
  const char* part = node.op.as<ops::If>() == nullptr ? "body" : body == 0 ? "then branch" : "else branch";
  return str("the {} of {}", part, ir::label(node.origins));
}

}  // namespace

bool is_decision(const ir::Graph& graph, const ir::Node& node) {
  if (node.op->mode() != ir::Op::Mode::Kernel) return false;
  const Type& result = graph[node.outputs[0]].type;
  if (result.dtype != DType::Bool) return false;
  if (result.shape && product(*result.shape) == 1) return true;
  const auto* binary = node.op.as<ops::Binary>();
  const auto is_integer_input = [&](ir::Value x) {
    return is_integer(graph[x].type.dtype) && is_input(graph, x);
  };
  return binary != nullptr && binary->kind == ops::Binary::Kind::Equal &&
         std::ranges::any_of(node.inputs, is_integer_input);
}

ir::Graph Coverage::instrument(ir::Graph graph) {
  instrument(graph, std::nullopt);
  return graph;
}

void Coverage::instrument(ir::Graph& graph, std::optional<size_t> outer) {
  for (ir::Node& node : graph.nodes) {
    const size_t first_way = ways_.size();
    if (is_decision(graph, node)) {
      ways_.resize(first_way + 2);
      node.op = TracedDecision{node.op, first_way, taken_};
    }
    const std::span<const ir::Body> bodies = node.op->bodies();
    if (bodies.empty()) continue;
    for (size_t i = 0; i < bodies.size(); ++i) ways_.push_back({body_name(node, i), outer});
    TracedControl traced{node.op, {}, first_way, taken_};
    for (size_t i = 0; i < bodies.size(); ++i) {
      ir::Graph body = *bodies[i];
      instrument(body, first_way + i);
      traced.bodies.push_back(std::make_shared<const ir::Graph>(std::move(body)));
    }
    node.op = std::move(traced);
  }
}

Coverage::Ways Coverage::take() { return std::exchange(*taken_, {}); }

std::vector<std::string> Coverage::bodies_missing_from(const Ways& taken) const {
  std::vector<std::string> names;
  for (size_t i = 0; i < ways_.size(); ++i) {
    const auto& [body, outer] = ways_[i];
    if (body.empty() || taken.contains(i) || (outer && !taken.contains(*outer))) continue;
    if (std::ranges::count(names, body) == 0) names.push_back(body);  // Two graphs may have the same nodes.
  }
  return names;
}

}  // namespace axil::report
