// Seeded random graphs with symbolic sizes.
#pragma once

#include <span>
#include <vector>

#include "axil/model.h"
#include "formats/onnx/expr.h"
#include "ops/layers/conv.h"
#include "support/dice.h"

namespace axil::random_graphs {

using onnx::BinaryKind;
using onnx::concat;
using onnx::Expr;
using onnx::Integers;
using onnx::ReduceKind;
using onnx::UnaryKind;

struct Case {
  ir::Graph graph;               ///< Every tensor that a pattern returns has a name.
  std::vector<Bindings> sizes;   ///< At least one set that the graph accepts.
  bool is_large = false;         ///< Few nodes, with sizes that reach past the kernels' tiles and blocks.
  DType dtype = DType::Float32;  ///< Of the inputs and weights.
};

Case generate(uint64_t seed);
/// Standard normal numbers.
Inputs make_inputs(const ir::Graph& graph, const Bindings& sizes, uint64_t seed);

/// A graph that is growing, as a pattern sees it. Its tensors are finite floats of moderate size, so that
/// rounding stays small. A pattern that does not fit its input throws an Error, and is taken back.
class Workshop : public Dice {
 public:
  Workshop(uint64_t seed, ir::Builder& builder) : Dice(seed), builder_(&builder) {}

  ir::Builder& builder() const { return *builder_; }
  /// Roughly normal, around zero.
  Tensor numbers(const Shape& shape, double deviation);
  /// Floats take the graph's type.
  Expr constant(const Tensor& tensor) const;
  Expr weights(const Shape& shape, double deviation = 1) { return constant(numbers(shape, deviation)); }
  /// A constant that broadcasts to x: a scalar, a vector along an axis, or more.
  Expr weights_for(const Expr& x);
  /// An earlier tensor of the same shape, or else one made from x.
  Expr partner(const Expr& x);
  /// An earlier tensor, whatever its shape.
  Expr any() { return pool[between(0, static_cast<int>(pool.size()) - 1)]; }
  int axis_of(const Expr& x);
  /// A number of channels. Some fill a SIMD vector, and some leave a remainder.
  int64_t width();
  void require_elements(const Expr& x, int axis) const;
  /// Whether every correct way to compute x gives the same bits, so that a step function may follow.
  bool is_exact(const Expr& x) const;

  std::vector<Expr> pool;
  bool is_large = false;
  DType dtype = DType::Float32;

 private:
  ir::Builder* builder_;
};

struct Pattern {
  int weight;
  Expr (*build)(Workshop& shop, const Expr& x);
};

std::span<const Pattern> arithmetic_patterns();
std::span<const Pattern> block_patterns();
std::span<const Pattern> layer_patterns();
std::span<const Pattern> quantized_patterns();
std::span<const Pattern> shape_patterns();

/// Half are the square windows that real networks have.
ops::Window window_for(Workshop& shop, const Expr& x);
/// A window that keeps the sizes of x.
ops::Window centred(const Expr& x, int64_t kernel);

/// A smooth function, as one operator or spelt out as exporters do.
Expr activation(Workshop& shop, const Expr& x);
/// Any convolution, with what usually follows one.
Expr conv(Workshop& shop, const Expr& x);
/// The convolution alone, with random weights.
Expr convolved(Workshop& shop, const Expr& x, const ops::Conv& op, int64_t filters);
Expr dense(Workshop& shop, const Expr& x, int64_t width);
Expr batch_norm(Workshop& shop, const Expr& x);

}  // namespace axil::random_graphs
