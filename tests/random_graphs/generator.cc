#include "random_graphs/generator.h"

#include <algorithm>

#include "graph/analysis.h"
#include "ops/movement/sizes.h"

namespace axil::random_graphs {
namespace {

/// For one node. They keep the plain kernels quick.
struct Limits {
  int64_t elements;
  int64_t flops;
};
constexpr Limits kSmall{6'000, 300'000};
constexpr Limits kLarge{90'000, 5'000'000};
constexpr int kMaxAxes = 6;
constexpr double kShareOfLarge = 0.12;
constexpr double kShareOfFloat16 = 0.1;

Dims input_shape(Workshop& shop) {
  const auto size = [&](const char* symbol, int largest) {
    return shop.chance(0.7) ? Dim::symbol(symbol) : Dim(shop.between(shop.chance(0.03) ? 0 : 1, largest));
  };
  const Dim batch = size("N", 2);
  switch (shop.one_of({0, 0, 0, 0, 1, 2, 2, 3, 4, 5, 6})) {
    case 0: return {batch, shop.width(), size("H", 12), size("W", 12)};
    case 1: return {batch, size("H", 12), size("W", 12), shop.width()};
    case 2: return {batch, size("T", 20), shop.width()};
    case 3: return {batch, shop.width(), size("T", 20)};
    case 4: return {size("T", 20), shop.width()};
    case 5: return {batch, shop.between(1, 4), size("T", 4), size("H", 5), size("W", 5)};
    default: return shop.chance(0.2) ? Dims{} : Dims{size("T", 20)};
  }
}

/// The first set is ordinary, and the others favour the edges.
std::vector<Bindings> candidate_sizes(Dice& dice) {
  std::vector<Bindings> sets(3);
  for (const auto& [symbol, largest] : {std::pair("N", 3), {"H", 12}, {"W", 12}, {"T", 20}}) {
    sets[0].set(symbol, dice.between(largest / 3, largest));
    sets[1].set(symbol, dice.chance(0.4) ? 1 : dice.between(1, largest));
    sets[2].set(symbol, dice.chance(0.25) ? 0 : dice.between(1, largest));
  }
  return sets;
}

/// An input that is large in one way, and the sizes for it: the large ones, and then small ones.
std::pair<Dims, std::vector<Bindings>> large_input(Workshop& shop) {
  std::vector<Bindings> sets(2);
  const auto size = [&](const char* symbol, int low, int high) {
    const int chosen = shop.between(low, high);
    sets[0].set(symbol, chosen);
    sets[1].set(symbol, shop.between(1, std::min(high, 7)));
    return shop.chance(0.5) ? Dim::symbol(symbol) : Dim(chosen);
  };
  const auto image = [&](int64_t channels, int low, int high) {
    return Dims{size("N", 1, shop.one_of({1, 1, 2})), channels, size("H", low, high), size("W", low, high)};
  };
  const auto tokens = [&](int64_t features, int low, int high) {
    return Dims{size("N", 1, shop.one_of({1, 1, 2})), size("T", low, high), features};
  };
  Dims shape;
  switch (shop.between(0, 9)) {
    case 0: shape = image(shop.one_of({1, 3, 4, 8}), 17, 44); break;
    case 1:
    case 2: shape = image(shop.between(12, 24), 11, 22); break;
    case 3:
    case 4: shape = image(shop.between(28, 50), 6, 13); break;
    case 5: shape = image(shop.one_of({63, 64, 65, 96, 130, 530}), 1, 7); break;
    case 6: shape = tokens(shop.between(4, 16), 250, 290); break;
    case 7: shape = tokens(shop.between(30, 140), 10, 70); break;
    case 8: shape = tokens(shop.one_of({513, 1030, 1100, 4200}), 1, 8); break;
    default: shape = {size("N", 1, 1), shop.between(2, 20), size("T", 250, 1300)};
  }
  return {shape, sets};
}

/// Whether the nodes and constraints from the given ones on accept these sizes, and stay small.
bool accepts(const Workshop& shop, const Bindings& sizes, size_t first_node, size_t first_constraint) try {
  const ir::Graph& graph = shop.builder().graph();
  const Limits& limits = shop.is_large ? kLarge : kSmall;
  for (const ir::Constraint& constraint : std::span(graph.constraints).subspan(first_constraint)) {
    if (!constraint.condition.holds(sizes)) return false;
  }
  const auto is_at_most = [&](const Dim& formula, int64_t limit) {
    const Dim known = formula.substitute(sizes);
    return !known.is_constant() || known.value() <= limit;
  };
  return std::ranges::all_of(std::span(graph.nodes).subspan(first_node), [&](const ir::Node& node) {
    const std::optional<Dims>& shape = graph[node.outputs[0]].type.shape;
    return shape && shape->size() <= kMaxAxes && is_at_most(product(*shape), limits.elements) &&
           is_at_most(ir::count_flops(graph, node), limits.flops);
  });
} catch (const Error&) {
  return false;
}

std::vector<const Pattern*> urn_of(std::initializer_list<std::span<const Pattern>> families) {
  std::vector<const Pattern*> urn;
  for (const std::span<const Pattern> family : families) {
    for (const Pattern& pattern : family) urn.insert(urn.end(), pattern.weight, &pattern);
  }
  return urn;
}

const Pattern& draw_pattern(Workshop& shop) {
  static const auto kAll = urn_of(
      {arithmetic_patterns(), block_patterns(), layer_patterns(), quantized_patterns(), shape_patterns()});
  static const auto kHeavy = urn_of({block_patterns(), layer_patterns(), quantized_patterns()});
  const std::vector<const Pattern*>& urn = shop.is_large && shop.chance(0.5) ? kHeavy : kAll;
  return *urn[shop.between(0, static_cast<int>(urn.size()) - 1)];
}

/// Mostly lengthens the latest chain, since that is what rewrites look for.
bool grow(Workshop& shop, const Bindings& sizes) {
  ir::Builder& b = shop.builder();
  const size_t nodes = b.graph().nodes.size();
  const size_t constraints = b.graph().constraints.size();
  const std::string name = str("t{}", shop.pool.size());
  const Expr x = shop.chance(0.8) ? shop.pool.back() : shop.any();
  b.set_origin("Pattern", name);
  try {
    b.transaction([&] {
      const Expr y = draw_pattern(shop).build(shop, x);
      check(b.graph().nodes.size() > nodes && accepts(shop, sizes, nodes, constraints), "it does not fit");
      b.name(name, y);
      shop.pool.push_back(y);
    });
    return true;
  } catch (const Error&) {
    return false;
  }
}

Tensor roughly_normal(Dice& dice, const Shape& shape, double deviation) {
  check(element_count(shape) <= kLarge.elements * 2, "so many numbers would be slow");
  Tensor tensor = Tensor::empty(DType::Float32, shape);
  std::generate_n(tensor.data<float>(), tensor.size(), [&] {
    // The sum of three even spreads over [-1, 1] has variance 1.
    const uint64_t bits = dice.bits();
    const uint64_t sum = (bits & 0x1FFFFF) + (bits >> 21 & 0x1FFFFF) + (bits >> 42 & 0x1FFFFF);
    return static_cast<float>((static_cast<double>(sum) * 0x1p-20 - 3) * deviation);
  });
  return tensor;
}

}  // namespace

Tensor Workshop::numbers(const Shape& shape, double deviation) {
  return roughly_normal(*this, shape, deviation);
}

Expr Workshop::constant(const Tensor& tensor) const {
  return {*builder_, builder_->constant(tensor.dtype() == DType::Float32 ? tensor.cast(dtype) : tensor)};
}

int Workshop::axis_of(const Expr& x) {
  check(x.rank() > 0, "it has no axis");
  return chance(0.5) ? one_of({std::min(1, x.rank() - 1), x.rank() - 1}) : between(0, x.rank() - 1);
}

int64_t Workshop::width() {
  if (is_large && chance(0.6))
    return chance(0.7) ? between(15, 70) : one_of({64, 96, 127, 128, 130, 200, 260});
  return one_of({1, 2, 3, 4, 5, 8, 8, 12, 16, 16, 17, 24, 32, 33});
}

Expr Workshop::weights_for(const Expr& x) {
  if (x.rank() == 0 || chance(0.25)) {
    const Shape ones(one_of({0, 0, 1, x.rank(), x.rank() + 1}), 1);
    return chance(0.4)
               ? constant(Tensor::of(ones, std::vector{one_of({0.0F, 1.0F, 1.0F, -1.0F, 2.0F, 0.5F})}))
               : weights(ones);
  }
  Shape shape(x.rank(), 1);
  for (int left = chance(0.8) ? 1 : 3; left > 0; --left) {
    const int axis = axis_of(x);
    if (x.dim(axis).is_constant()) shape[axis] = x.dim(axis).value();
  }
  while (shape.size() > 1 && shape[0] == 1 && chance(0.7)) shape.erase(shape.begin());
  return weights(shape);
}

Expr Workshop::partner(const Expr& x) {
  for (int attempt = 0; attempt < 6; ++attempt) {
    const Expr other = any();
    if (other.shape() == x.shape() && (ir::Value(other) != ir::Value(x) || chance(0.1))) return other;
  }
  return activation(*this, x);
}

void Workshop::require_elements(const Expr& x, int axis) const {
  builder_->require(Condition::at_least(x.dim(axis), 1), "an element along axis {}", axis);
}

bool Workshop::is_exact(const Expr& x) const {
  const ir::Node* node = builder_->graph().producer(x);
  if (node == nullptr) return true;
  return node->op->moves(0) && std::ranges::all_of(node->inputs, [&](ir::Value input) {
           return !input || is_exact({*builder_, input});
         });
}

Case generate(uint64_t seed) {
  Case made;
  ir::Builder b(made.graph);
  Workshop shop(seed, b);
  made.is_large = shop.is_large = shop.chance(kShareOfLarge);
  made.dtype = shop.dtype = shop.chance(kShareOfFloat16) ? DType::Float16 : DType::Float32;
  const auto [first_shape, candidates] =
      shop.is_large ? large_input(shop)
                    : std::pair<Dims, std::vector<Bindings>>{input_shape(shop), candidate_sizes(shop)};
  for (int i = 0, count = shop.one_of({1, 1, 2, 2, 3}); i < count; ++i) {
    const Dims shape = i == 0 || shop.is_large || shop.chance(0.5) ? first_shape : input_shape(shop);
    const std::string name = str("x{}", i);
    shop.pool.emplace_back(b, b.input(name, {made.dtype, shape}));
    b.name(name, shop.pool.back());
  }
  for (int left = shop.between(1, shop.is_large ? 3 : 8); left > 0;)
    left -= grow(shop, candidates[0]) ? 1 : 0;

  b.output("y0", shop.pool.back());
  for (int i = 1; shop.chance(0.3); ++i) b.output(str("y{}", i), shop.any());
  ir::prune(made.graph);
  for (const Bindings& sizes : candidates) {
    if (&sizes == candidates.data() || accepts(shop, sizes, 0, 0)) made.sizes.push_back(sizes);
  }
  return made;
}

Inputs make_inputs(const ir::Graph& graph, const Bindings& sizes, uint64_t seed) {
  Dice dice(~seed);
  Inputs inputs;
  for (const ir::NamedValue& input : graph.inputs) {
    const Type& type = graph[input.value].type;
    inputs.emplace(input.name, roughly_normal(dice, evaluate(type.shape.value(), sizes), 1).cast(type.dtype));
  }
  return inputs;
}

}  // namespace axil::random_graphs
