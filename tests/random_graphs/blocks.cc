// Patterns of several layers, in which fusion, layout and the reuse of memory have to work together.
#include "ops/layers/normalize.h"
#include "random_graphs/generator.h"

namespace axil::random_graphs {
namespace {

Expr perhaps_activated(Workshop& shop, const Expr& x) { return shop.chance(0.6) ? activation(shop, x) : x; }

Expr layer(Workshop& shop, const Expr& x, int64_t kernel, int64_t filters, int64_t groups = 1) {
  const Expr y = convolved(shop, x, {centred(x, kernel), groups}, filters);
  return shop.chance(0.15) ? batch_norm(shop, y) : y;
}

/// x is a layer's input, and is also what is added to that layer's result or to a later one.
Expr with_shortcut(Workshop& shop, const Expr& x, const Expr& y) {
  const Expr shortcut = shop.chance(0.7) ? x : shop.partner(x);
  return perhaps_activated(shop, shop.chance(0.5) ? y + shortcut : shortcut + y);
}

Expr residual(Workshop& shop, const Expr& x) {
  const Expr y = shop.chance(0.3) ? activation(shop, layer(shop, x, shop.one_of({1, 3}), shop.width())) : x;
  return with_shortcut(shop, x, layer(shop, y, shop.one_of({1, 3, 3, 3}), x.fixed_dim(1)));
}

/// What Winograd's algorithm takes, with any padding.
Expr three_by_three(Workshop& shop, const Expr& x) {
  ops::Conv op{centred(x.of_rank(4, "x"), 3)};
  if (shop.chance(0.5)) {
    op.window.pads_before = {shop.between(0, 2), shop.between(0, 2)};
    op.window.pads_after = {shop.between(0, 2), shop.between(0, 2)};
  }
  return perhaps_activated(shop, convolved(shop, x, op, shop.width()));
}

Expr inverted_residual(Workshop& shop, const Expr& x) {
  const int64_t width = shop.width();
  const Expr wide = perhaps_activated(shop, layer(shop, x, 1, width));
  const Expr mixed = perhaps_activated(shop, layer(shop, wide, shop.one_of({3, 3, 5, 7}), width, width));
  return with_shortcut(shop, x, layer(shop, mixed, 1, x.fixed_dim(1)));
}

Expr parallel_branches(Workshop& shop, const Expr& x) {
  const auto branch = [&] {
    if (shop.chance(0.2)) return x;
    if (shop.chance(0.8)) return perhaps_activated(shop, layer(shop, x, shop.one_of({1, 3}), shop.width()));
    for (int axis = 2; axis < x.rank(); ++axis) shop.require_elements(x, axis);
    return x.apply(ops::Pool{ops::Pool::Kind::Max, centred(x, 3)});
  };
  std::vector<Expr> parts(shop.between(2, 3));
  for (Expr& part : parts) part = branch();
  const Expr y = concat(parts, 1);
  return shop.chance(0.5) ? conv(shop, y) : y;
}

/// One part of the channels goes through a block, and then all are joined again.
Expr split_channels(Workshop& shop, const Expr& x) {
  const int64_t cut = shop.between(1, 12);
  const Expr both = layer(shop, x, 1, cut + shop.width());
  const Expr first = both.slice(1, 0, cut);
  const Expr second = both.slice(1, cut, both.dim(1) - cut);
  return concat({first, shop.chance(0.5) ? second : first, residual(shop, second)}, 1);
}

Expr feed_forward(Workshop& shop, const Expr& x) {
  check(x.rank() >= 2, "it is not a matrix");
  const int64_t features = x.fixed_dim(-1);
  const int64_t width = shop.width();
  const auto normalized = [&](const Expr& y) {
    return y.apply(ops::Norm{y.rank() - 1, 0.25}, {shop.weights({features}), shop.weights({features})});
  };
  const bool is_gated = shop.chance(0.3);
  const Expr inner = dense(shop, shop.chance(0.3) ? normalized(x) : x, is_gated ? 2 * width : width);
  const Expr hidden =
      is_gated ? inner.slice(-1, 0, width).apply(UnaryKind::Sigmoid) * inner.slice(-1, width, width)
               : activation(shop, inner);
  const Expr y = with_shortcut(shop, x, dense(shop, hidden, features));
  return shop.chance(0.3) ? normalized(y) : y;
}

/// More steps and operands than one fused pass takes.
Expr long_chain(Workshop& shop, const Expr& x) {
  check(!shop.is_large, "it would be slow");
  Expr y = x;
  for (int left = shop.between(4, 10); left > 0; --left) {
    const Expr operand = shop.chance(0.6) ? shop.weights_for(x) : shop.partner(x);
    y = shop.chance(0.5) ? y * 0.75 + operand : (operand - y).apply(UnaryKind::Tanh);
  }
  return y;
}

constexpr Pattern kBlockPatterns[] = {{9, residual},          {7, three_by_three}, {3, inverted_residual},
                                      {3, parallel_branches}, {2, split_channels}, {4, feed_forward},
                                      {1, long_chain}};

}  // namespace

ops::Window centred(const Expr& x, int64_t kernel) {
  check(x.rank() >= 3 && x.rank() <= 5, "it has no spatial axes");
  ops::Window window = ops::Window::of(Shape(x.rank() - 2, kernel));
  window.pads_before = window.pads_after = Shape(x.rank() - 2, kernel / 2);
  return window;
}

std::span<const Pattern> block_patterns() { return kBlockPatterns; }

}  // namespace axil::random_graphs
