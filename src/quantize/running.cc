#include "quantize/running.h"

#include "formats/onnx/onnx.h"
#include "graph/analysis.h"
#include "ops/compose.h"

namespace axil::quantizer {

Runner::Runner(const onnx::ModelProto& model, int threads, const std::vector<std::string>& tensors) {
  ir::Graph graph = onnx::open(model)->import({.outputs = tensors});
  graph.names.clear();
  ir::prune(graph);
  program_ = runtime::Program::compile(std::move(graph), {threads});
}

std::vector<Datum> Runner::run(Sample sample) const {
  const ir::Graph& graph = program_->graph();
  for (size_t i = 0; i < sample.size(); ++i) {
    if (sample[i].is_tensor() && is_float(sample[i].tensor().dtype()))
      sample[i] = sample[i].tensor().cast(graph[graph.inputs.at(i).value].type.dtype);
  }
  return program_->run(std::move(sample));
}

Multiplier::Multiplier(int threads) : threads_(threads) {
  ir::Graph graph;
  ir::Builder b(graph);
  const Dim depth = Dim::symbol("K");
  const ir::Value left = b.input("a", {DType::Float32, Dims{depth, Dim::symbol("M")}});
  const ir::Value right = b.input("b", {DType::Float32, Dims{depth, Dim::symbol("N")}});
  b.output("c", ops::matmul(b, ops::swapaxes(b, left, 0, 1), right));
  program_ = runtime::Program::compile(std::move(graph), {threads});
}

Tensor Multiplier::transposed_product(const Tensor& a, const Tensor& b) const {
  return program_->run({a.dense(), b.dense()})[0].tensor().dense();
}

}  // namespace axil::quantizer
