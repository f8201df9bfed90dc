#include <algorithm>

#include "arrays/mxnet_list.h"
#include "axil/ndarray.h"
#include "base/machine.h"
#include "formats/mxnet/table.h"
#include "graph/analysis.h"
#include "runtime/program.h"

namespace axil::nd {
namespace {

/// A graph of one operator. The first array is its input and the rest are constants, as weights are in a
/// model.
ir::Graph graph_of(const Operator& op, const std::vector<NDArray>& inputs, const Arguments& arguments) {
  ir::Graph graph;
  ir::Builder b(graph);
  b.set_origin(op.name, "");
  ir::blaming(b.origins(), [&] {
    ir::Values values;
    for (const NDArray& input : inputs) {
      check(input.dtype() != DType::String, "the arrays must hold numbers");
      if (!input.defined()) {
        values.emplace_back();
      } else {
        values.push_back(values.empty() ? b.input("", {input.dtype(), to_dims(input.shape())})
                                        : b.constant(input));
      }
    }
    try {
      mxnet::MxnetOp context(b, op, arguments, values);
      for (const ir::Value output : mxnet::translate(context)) b.output("", output);
    } catch (const ir::Refusal& refusal) {
      throw ir::NodeError(str("{} is not supported", refusal.what()), ErrorKind::Unsupported);
    }
  });
  ir::prune(graph);
  return graph;
}

/// For a graph that is a chain of views.
NDArray view_of(const ir::Graph& graph, NDArray x) {
  for (const ir::Node& node : graph.nodes) {
    const Shape shape = *to_shape(*graph[node.outputs[0]].type.shape);
    if (!node.op->view(x.geometry(), shape, {})) x = x.dense();
    x = x.view(*node.op->view(x.geometry(), shape, {}));
  }
  return x;
}

std::vector<NDArray> compute(const ir::Graph& graph, const std::vector<NDArray>& inputs) {
  std::vector<Datum> feed;
  if (!graph.inputs.empty()) feed.emplace_back(inputs[0].with_layout({}));
  std::vector<NDArray> results;
  // A result that is a view of an input, of a constant or of another result is copied.
  for (const Datum& result : runtime::Program::compile(graph, {.threads = available_threads()})->run(feed)) {
    results.push_back(result.tensor().owner().use_count() == 1 ? result.tensor() : result.tensor().clone());
  }
  return results;
}

}  // namespace

const std::vector<Operator>& operators() { return mxnet::operator_table(); }

std::vector<NDArray> invoke(std::string_view name, const std::vector<NDArray>& inputs,
                            const Arguments& arguments, const std::vector<NDArray>& out) try {
  const Operator* op = mxnet::find_operator(name);
  check(op != nullptr, "there is no operator {}", quote(name));
  const ir::Graph graph = graph_of(*op, inputs, arguments);
  std::vector<NDArray> results =
      op->result == Operator::Result::View ? std::vector{view_of(graph, inputs[0])} : compute(graph, inputs);
  if (out.empty()) return results;

  check(out.size() == results.size(), "{}: out has {} arrays for {} results", name, out.size(),
        results.size());
  for (size_t i = 0; i < out.size(); ++i) {
    check(out[i].dtype() == results[i].dtype() && out[i].shape() == results[i].shape(),
          "{}: out is {}{}, but the result is {}{}", name, out[i].dtype(), out[i].shape(), results[i].dtype(),
          results[i].shape());
  }
  for (size_t i = 0; i < out.size(); ++i) out[i].copy_from(results[i]);
  return out;
} catch (const Error& error) {
  rethrow_as(ErrorKind::Input, error);
}

std::vector<NamedArray> load(const std::filesystem::path& path) {
  return classified(ErrorKind::Input, [&] { return mxnet::read_list(Source::open(path)); });
}

void save(const std::filesystem::path& path, const std::vector<NamedArray>& arrays) {
  mxnet::write_list(path, arrays);
}

}  // namespace axil::nd
