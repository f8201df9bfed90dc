// Small ONNX models, for tests of the public interface.
#pragma once

#include "axil/graph.h"
#include "formats/onnx/export/export.h"
#include "ops/control/control.h"
#include "ops/layers/conv.h"
#include "ops/layers/normalize.h"
#include "ops/movement/indexing.h"
#include "support/sketch.h"

namespace axil {

inline Graph read_bytes(std::string_view bytes) { return read(std::as_bytes(std::span(bytes))); }

/// Takes each way through the executor: planned kernels, a loop, and a size that depends on data. Its inputs
/// "image" [N,8,H,W] and "offset" [N,1] share N, but an offset of one row broadcasts, which compiles it
/// again.
inline std::string varied_model() {
  using namespace ops;
  Sketch s;
  const Dim batch = Dim::symbol("N");
  const ir::Value image =
      s.b.input("image", {DType::Float32, Dims{batch, 8, Dim::symbol("H"), Dim::symbol("W")}});
  const ir::Value offset = s.b.input("offset", {DType::Float32, Dims{batch, 1}});
  ir::Value x = s.b.add(Conv{Window::of({3, 3})}, {image, s.weights({64, 8, 3, 3})});
  x = add(s.b, reduce(s.b, ReduceKind::Mean, unary(s.b, UnaryKind::Relu, x), {2, 3}, false), offset);
  const ir::Value matrix = s.weights({64, 64}, 0.2);
  x = loop(s.b, scalar(s.b, 3, DType::Int64), {}, {x},
           [&](Builder& body, ir::Value, const ir::Values& state) {
             const ir::Value next =
                 unary(body, UnaryKind::Tanh, matmul(body, state[0], body.capture(s.b, matrix)));
             return ir::Values{scalar(body, 1, DType::Bool), next};
           })[0];
  s.output(s.b.add(Softmax{1}, {matmul(s.b, x, s.weights({64, 100}))}));
  s.output(s.b.add(NonZero{}, {unary(s.b, UnaryKind::Relu, x)}));
  return onnx::export_bytes(s.graph);
}

/// Of a shape that follows the seed. One in four breaks the hint that the inputs share N.
inline Inputs varied_inputs(uint64_t seed) {
  Dice dice(seed);
  const int64_t batch = dice.between(2, 3);
  return {{"image", dice.evenly({batch, 8, dice.between(3, 14), dice.between(3, 14)}, -1, 1)},
          {"offset", dice.evenly({seed % 4 == 3 ? 1 : batch, 1}, -1, 1)}};
}

inline std::string bits_of(const Outputs& outputs) {
  std::string bits;
  for (const auto& [name, datum] : outputs) {
    const Tensor dense = datum.tensor().dense();
    bits.append(reinterpret_cast<const char*>(dense.bytes()), dense.byte_size());
  }
  return bits;
}

/// Multiplies "x" [N,N] by itself for as many iterations as "count" says.
inline std::string looping_model() {
  using namespace ops;
  Sketch s;
  const ir::Value x = s.b.input("x", {DType::Float32, Dims(2, Dim::symbol("N"))});
  const ir::Value count = s.b.input("count", {DType::Int64, Dims{}});
  s.output(loop(s.b, count, {}, {x}, [&](Builder& body, ir::Value, const ir::Values& state) {
    return ir::Values{scalar(body, 1, DType::Bool), matmul(body, state[0], state[0])};
  })[0]);
  return onnx::export_bytes(s.graph);
}

inline Inputs looping_inputs(int64_t side, int64_t count) {
  return {{"x", Tensor::scalar(1.0F).broadcast_to({side, side})}, {"count", Tensor::scalar(count)}};
}

}  // namespace axil
