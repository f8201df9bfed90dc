// Random formulas, with their values by plain arithmetic.
#pragma once

#include <algorithm>
#include <array>
#include <functional>

#include "axil/dim.h"
#include "support/dice.h"

namespace axil {

inline constexpr size_t kPoints = 12;

/// A formula, and what plain arithmetic makes of it at each point.
struct Sample {
  Dim dim;
  std::array<int64_t, kPoints> values;
};

inline int64_t floor_of(int64_t a, int64_t b) { return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0); }

class Formulas : public Dice {
 public:
  explicit Formulas(uint64_t seed) : Dice(seed) {
    for (Bindings& point : points) {
      point = {{"A", between(0, 3)}, {"B", between(0, 70)}, {"C", between(0, 9)}, {"k", between(-9, 9)}};
    }
  }

  Sample draw(int depth) {
    if (depth == 0 || chance(0.15)) return chance(0.35) ? number(between(-4, 9)) : symbol();
    const Sample a = draw(depth - 1);
    const Sample b = draw(depth - 1);
    // A divisor that is a formula must not come to zero.
    const Sample divisor =
        chance(0.7) || std::ranges::count(b.values, 0) > 0 ? number(one_of({1, 2, 2, 3, 4, 8, -2})) : b;
    switch (between(0, 7)) {
      case 0: return zip(a.dim + b.dim, a, b, std::plus());
      case 1: return zip(a.dim - b.dim, a, b, std::minus());
      case 2: return zip(a.dim * b.dim, a, b, std::multiplies());
      case 3: return zip(min(a.dim, b.dim), a, b, std::ranges::min);
      case 4: return zip(max(a.dim, b.dim), a, b, std::ranges::max);
      case 5: return zip(floor_div(a.dim, divisor.dim), a, divisor, floor_of);
      case 6:
        return zip(ceil_div(a.dim, divisor.dim), a, divisor,
                   [](int64_t x, int64_t y) { return -floor_of(-x, y); });
      default:
        return zip(mod(a.dim, divisor.dim), a, divisor,
                   [](int64_t x, int64_t y) { return x - floor_of(x, y) * y; });
    }
  }

  std::array<Bindings, kPoints> points;

 private:
  static Sample number(int64_t value) {
    Sample sample{value};
    sample.values.fill(value);
    return sample;
  }

  Sample symbol() {
    const std::string name = one_of({"A", "B", "B", "C", "k"});
    Sample sample{name == "k" ? Dim::signed_symbol(name) : Dim::symbol(name)};
    for (size_t i = 0; i < kPoints; ++i) sample.values[i] = *points[i].find(name);
    return sample;
  }

  template <class Function>
  static Sample zip(Dim dim, const Sample& a, const Sample& b, Function function) {
    Sample sample{std::move(dim)};
    std::ranges::transform(a.values, b.values, sample.values.begin(), function);
    return sample;
  }
};

}  // namespace axil
