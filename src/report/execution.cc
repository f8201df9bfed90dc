#include "report/execution.h"

#include "graph/analysis.h"
#include "ops/elementwise/random.h"
#include "simplify/rewriter.h"

namespace axil::report {
namespace {

void restart_random_streams(ir::Graph& graph) {
  for (ir::Node& node : graph.nodes) {
    if (const auto* random = node.op.as<ops::Random>()) {
      node.op = ops::Random(graph[node.outputs[0]].type.shape.value(), random->seed().value_or(0));
    }
  }
  simplify::rewrite_bodies(graph, [](ir::Graph& body) { restart_random_streams(body); });
}

}  // namespace

std::vector<Datum> compute(ir::Graph graph, const NamedValues& tensors, const std::vector<Datum>& inputs,
                           const runtime::Options& options) {
  graph.outputs = tensors;
  graph.names.clear();
  ir::prune(graph);
  restart_random_streams(graph);
  return runtime::Program::compile(std::move(graph), options)->run(inputs);
}

}  // namespace axil::report
