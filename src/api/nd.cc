#include <algorithm>
#include <functional>

#include "arrays/mxnet_list.h"
#include "axil/ndarray.h"
#include "base/lru_cache.h"
#include "base/machine.h"
#include "formats/mxnet/table.h"
#include "graph/analysis.h"
#include "ops/layers/conv.h"
#include "runtime/program.h"

namespace axil::nd {
namespace {

/// All that a prepared operator depends on. The arrays' elements are no part of it: each call feeds them.
struct Signature {
  struct Array {
    DType dtype;  ///< Undefined for an input that is left out.
    Shape shape;

    bool operator==(const Array&) const = default;
  };

  const Operator* op;
  int threads;
  std::vector<Array> inputs;
  Arguments arguments;

  bool operator==(const Signature&) const = default;
};

Signature signature_of(const Operator& op, const std::vector<NDArray>& inputs, const Arguments& arguments) {
  Signature signature{.op = &op, .threads = available_threads(), .arguments = arguments};
  for (const NDArray& input : inputs) signature.inputs.push_back({input.dtype(), input.shape()});
  return signature;
}

/// The arrays after the first stand where a model has its weights.
class ArrayOp final : public mxnet::MxnetOp {
 public:
  using MxnetOp::MxnetOp;

  bool is_weight(size_t index) override { return index > 0; }
};

/// A graph of one operator, with an input for each array that is given. With `arrays`, those after the
/// first are constants instead.
ir::Graph graph_of(const Signature& signature, std::span<const NDArray> arrays = {}) {
  ir::Graph graph;
  ir::Builder b(graph);
  b.set_origin(signature.op->name, "");
  ir::blaming(b.origins(), [&] {
    ir::Values values;
    for (const auto& [dtype, shape] : signature.inputs) {
      check(dtype != DType::String, "the arrays must hold numbers");
      if (dtype == DType::Undefined) {
        values.emplace_back();
      } else if (values.empty() || arrays.empty()) {
        values.push_back(b.input("", {dtype, to_dims(shape)}));
      } else {
        values.push_back(b.constant(arrays[values.size()]));
      }
    }
    try {
      ArrayOp context(b, *signature.op, signature.arguments, values);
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

std::vector<NDArray> compute(const runtime::Program& program, std::span<const NDArray> inputs) {
  std::vector<Datum> feed;
  for (const NDArray& input : inputs) {
    if (input.defined()) feed.emplace_back(input.with_layout({}));
  }
  std::vector<NDArray> results;
  // A result that is a view of an input, of a constant or of another result is copied.
  for (const Datum& result : program.run(std::move(feed))) {
    results.push_back(result.tensor().owner().use_count() == 1 ? result.tensor() : result.tensor().clone());
  }
  return results;
}

/// At most what a program of this graph keeps between runs: its constants, and room for the values between
/// its inputs and its outputs. Nothing if that depends on data.
std::optional<size_t> retained_bytes(const ir::Graph& graph) {
  size_t bytes = 0;
  for (const ir::ValueInfo& value : graph.values) {
    if (value.constant) bytes += value.constant->size() * size_of(value.type.dtype);
  }
  for (const ir::Node& node : graph.nodes) {
    for (const ir::Value value : node.outputs) {
      const Type& type = graph[value].type;
      const std::optional<Shape> shape = type.shape ? to_shape(*type.shape) : std::nullopt;
      if (!shape) return std::nullopt;
      if (std::ranges::count(graph.outputs, value, &ir::NamedValue::value) == 0)
        bytes += element_count(*shape) * size_of(type.dtype);
    }
  }
  return bytes;
}

/// A convolution's best kernels need constant weights. In a large one, that gains more than compiling costs.
bool gains_from_constant_weights(const ir::Graph& graph) {
  constexpr int64_t kLeastFlops = 30'000'000;
  return std::ranges::any_of(graph.nodes, [&](const ir::Node& node) {
    return node.op.as<ops::Conv>() != nullptr && ir::count_flops(graph, node).value() >= kLeastFlops;
  });
}

/// An operator that is ready for any arrays of one signature, from any number of threads at once.
struct Prepared {
  std::function<std::vector<NDArray>(const std::vector<NDArray>& inputs)> run;
  std::optional<size_t> bytes = 0;  ///< As retained_bytes() gives them.
};

Prepared prepare(const Signature& signature) {
  using Arrays = std::vector<NDArray>;
  const runtime::Options options{.threads = signature.threads};
  ir::Graph graph = graph_of(signature);
  if (signature.op->result == Operator::Result::View)
    return {[graph](const Arrays& inputs) { return Arrays{view_of(graph, inputs[0])}; }};
  if (gains_from_constant_weights(graph)) {
    return {[signature, options](const Arrays& inputs) {
      return compute(*runtime::Program::compile(graph_of(signature, inputs), options), {inputs.data(), 1});
    }};
  }
  const std::shared_ptr program = runtime::Program::compile(std::move(graph), options);
  return {[program](const Arrays& inputs) { return compute(*program, inputs); },
          retained_bytes(program->graph())};
}

std::shared_ptr<const Prepared> find_or_prepare(Signature signature) {
  constexpr size_t kMostOperators = 256;
  constexpr size_t kMostBytes = size_t{64} << 20;
  // Never destroyed, as threads may still call while the process exits.
  static auto* const cache =
      new LruCache<Signature, std::shared_ptr<const Prepared>>(kMostOperators, kMostBytes);
  if (auto known = cache->find(signature)) return *std::move(known);
  auto prepared = std::make_shared<const Prepared>(prepare(signature));
  if (prepared->bytes) cache->add(std::move(signature), prepared, *prepared->bytes);
  return prepared;
}

const Operator& operator_named(std::string_view name) {
  const Operator* op = mxnet::find_operator(name);
  check(op != nullptr, "there is no operator {}", quote(name));
  return *op;
}

std::vector<NDArray> apply(const Operator& op, const std::vector<NDArray>& inputs,
                           const Arguments& arguments) {
  return find_or_prepare(signature_of(op, inputs, arguments))->run(inputs);
}

}  // namespace

const std::vector<Operator>& operators() { return mxnet::operator_table(); }

NDArray view(std::string_view name, const NDArray& array, const Arguments& arguments) try {
  const Operator& op = operator_named(name);
  check(op.result == Operator::Result::View, "{} computes new elements, so it has no view", name);
  return apply(op, {array}, arguments)[0];
} catch (const Error& error) {
  rethrow_as(ErrorKind::Input, error);
}

std::vector<NDArray> invoke(std::string_view name, const std::vector<NDArray>& inputs,
                            const Arguments& arguments, const std::vector<NDArray>& out) try {
  const Operator& op = operator_named(name);
  std::vector<NDArray> results = apply(op, inputs, arguments);
  if (out.empty()) return op.result == Operator::Result::View ? std::vector{results[0].clone()} : results;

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
