#include "kernels/elementwise/float32.h"

#include "kernels/elementwise/rare_functions.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/elementwise/float32.cc"
#include <hwy/foreach_target.h>

#include "kernels/elementwise/math-inl.h"
#include "kernels/gemm/panel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

struct Rows {
  const float* from;
  float* to;
  int64_t count;
  int64_t columns;
  int64_t stride;
};

template <class Function>
HWY_INLINE void map(Rows rows, Function function) {
  for (int64_t row = 0; row < rows.count; ++row, rows.from += rows.stride, rows.to += rows.stride) {
    int64_t i = 0;
    // Several at once hide the latency of the long polynomials.
    constexpr int64_t kAtOnce = kPanelVectors;
    for (; i + kAtOnce * kLanes <= rows.columns; i += kAtOnce * kLanes) {
      Vec y[kAtOnce];
      AXIL_UNROLL for (int v = 0; v < kAtOnce; ++v) y[v] = function(load(rows.from + i + v * kLanes));
      AXIL_UNROLL for (int v = 0; v < kAtOnce; ++v) store(y[v], rows.to + i + v * kLanes);
    }
    for (; i < rows.columns; i += kLanes) {
      store(function(load(rows.from + i, rows.columns - i)), rows.to + i, rows.columns - i);
    }
  }
}

HWY_INLINE Vec below_zero(Vec x, Vec then) { return hn::IfThenElse(hn::Lt(x, splat(0)), then, x); }

HWY_INLINE Vec hard_sigmoid(Vec x, Vec alpha, Vec beta) {
  return clamp(hn::MulAdd(x, alpha, beta), splat(0), splat(1));
}

HWY_FLATTEN void map_rows(const Activation& activation, const float* from, float* to, int64_t count,
                          int64_t columns, int64_t stride) {
  using enum Activation::Kind;
  const Rows rows{from, to, count, columns, stride};
  const Vec alpha = splat(activation.alpha);
  const Vec beta = splat(activation.beta);
  switch (activation.kind) {
    case None: return map(rows, [](Vec x) HWY_ATTR { return x; });
    case Clip: return map(rows, [=](Vec x) HWY_ATTR { return clamp(x, alpha, beta); });
    case Abs: return map(rows, [](Vec x) HWY_ATTR { return hn::Abs(x); });
    case Neg: return map(rows, [](Vec x) HWY_ATTR { return hn::Neg(x); });
    case Floor: return map(rows, [](Vec x) HWY_ATTR { return hn::Floor(x); });
    case Ceil: return map(rows, [](Vec x) HWY_ATTR { return hn::Ceil(x); });
    case Reciprocal: return map(rows, [](Vec x) HWY_ATTR { return hn::Div(splat(1), x); });
    case Sqrt: return map(rows, [](Vec x) HWY_ATTR { return hn::Sqrt(x); });
    case Exp: return map(rows, [](Vec x) HWY_ATTR { return exp(x); });
    case Log: return map(rows, [](Vec x) HWY_ATTR { return log(x); });
    case Tanh: return map(rows, [](Vec x) HWY_ATTR { return tanh(x); });
    case Erf: return map(rows, [](Vec x) HWY_ATTR { return erf(x); });
    case Sigmoid: return map(rows, [](Vec x) HWY_ATTR { return sigmoid(x); });
    case Softplus: return map(rows, [](Vec x) HWY_ATTR { return softplus(x); });
    case LeakyRelu: return map(rows, [=](Vec x) HWY_ATTR { return below_zero(x, hn::Mul(x, alpha)); });
    case Elu:
      return map(rows,
                 [=](Vec x) HWY_ATTR { return below_zero(x, hn::Mul(expm1_below_overflow(x), alpha)); });
    case HardSigmoid: return map(rows, [=](Vec x) HWY_ATTR { return hard_sigmoid(x, alpha, beta); });
    case HardSwish:
      return map(rows,
                 [](Vec x) HWY_ATTR { return hn::Mul(x, hard_sigmoid(x, splat(1.0F / 6), splat(0.5F))); });
    case Gelu: return map(rows, [](Vec x) HWY_ATTR { return gelu(x); });
    case GeluTanh: return map(rows, [](Vec x) HWY_ATTR { return gelu_tanh(x); });
    case Silu: return map(rows, [](Vec x) HWY_ATTR { return silu(x); });
    case Round: return map(rows, [](Vec x) HWY_ATTR { return hn::Round(x); });
    case Trunc: return map(rows, [](Vec x) HWY_ATTR { return hn::Trunc(x); });
    case Sign:
      return map(rows, [](Vec x) HWY_ATTR {
        return below_zero(hn::IfThenElse(hn::Gt(x, splat(0)), splat(1), x), splat(-1));
      });
    case Softsign: return map(rows, [](Vec x) HWY_ATTR { return hn::Div(x, hn::Add(splat(1), hn::Abs(x))); });
    default: {
      const UnaryLoop loop = rare_function(activation.kind);
      for (int64_t row = 0; row < count; ++row) loop(from + row * stride, to + row * stride, columns);
    }
  }
}

template <class Function>
HWY_INLINE void zip(Operand a, Operand b, float* y, int64_t rows, int64_t columns, Function function) {
  for (int64_t row = 0; row < rows; ++row, a.data += a.stride, b.data += b.stride, y += columns) {
    const Vec first_a = splat(*a.data);
    const Vec first_b = splat(*b.data);
    const auto run = [&](bool fixed_a, bool fixed_b) HWY_ATTR {
      for_each_vector(columns, [&](int64_t i, int64_t n) HWY_ATTR {
        store(function(fixed_a ? first_a : load(a.data + i, n), fixed_b ? first_b : load(b.data + i, n)),
              y + i, n);
      });
    };
    if (a.is_number) {
      run(true, b.is_number);
    } else if (b.is_number) {
      run(false, true);
    } else {
      run(false, false);
    }
  }
}

HWY_FLATTEN void zip_rows(Arithmetic op, const Operand& a, const Operand& b, float* y, int64_t rows,
                          int64_t columns) {
  const auto with = [&](auto function) HWY_ATTR { zip(a, b, y, rows, columns, function); };
  switch (op) {
    case Arithmetic::Add: return with([](Vec p, Vec q) HWY_ATTR { return hn::Add(p, q); });
    case Arithmetic::Sub: return with([](Vec p, Vec q) HWY_ATTR { return hn::Sub(p, q); });
    case Arithmetic::Mul: return with([](Vec p, Vec q) HWY_ATTR { return hn::Mul(p, q); });
    case Arithmetic::Div: return with([](Vec p, Vec q) HWY_ATTR { return hn::Div(p, q); });
    case Arithmetic::Min: return with([](Vec p, Vec q) HWY_ATTR { return least(p, q); });
    case Arithmetic::Max: return with([](Vec p, Vec q) HWY_ATTR { return greatest(p, q); });
    default: return with([](Vec p, Vec q) HWY_ATTR { return below_zero(p, hn::Mul(p, q)); });
  }
}

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace axil::kernels {

HWY_EXPORT(map_rows);
HWY_EXPORT(zip_rows);

void activate(const Activation& activation, const float* x, float* y, int64_t size) {
  HWY_DYNAMIC_DISPATCH(map_rows)(activation, x, y, 1, size, size);
}

void activate_rows(const Activation& activation, float* x, int64_t rows, int64_t columns, int64_t stride) {
  if (stride == columns) return activate(activation, x, x, rows * columns);
  HWY_DYNAMIC_DISPATCH(map_rows)(activation, x, x, rows, columns, stride);
}

void combine(Arithmetic op, const Operand& a, const Operand& b, float* y, int64_t rows, int64_t columns) {
  HWY_DYNAMIC_DISPATCH(zip_rows)(op, a, b, y, rows, columns);
}

}  // namespace axil::kernels
#endif
