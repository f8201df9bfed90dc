#include "kernels/recurrent.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/recurrent.cc"
#include <hwy/foreach_target.h>

#include "kernels/elementwise/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

struct Step : CellStep<float> {
  int64_t hidden;

  HWY_INLINE Vec x_share(int gate, int64_t i, int64_t n) const { return load(from_x + gate * hidden + i, n); }
  HWY_INLINE Vec h_share(int gate, int64_t i, int64_t n) const { return load(from_h + gate * hidden + i, n); }
  HWY_INLINE Vec sum(int gate, int64_t i, int64_t n) const {
    return hn::Add(x_share(gate, i, n), h_share(gate, i, n));
  }
};

HWY_FLATTEN void lstm_step(const CellStep<float>& operands, int64_t hidden) {
  const Step step{operands, hidden};
  for_each_vector(step.units, [&](int64_t i, int64_t n) HWY_ATTR {
    const Vec kept = times_sigmoid(load(step.c + i, n), step.sum(2, i, n));
    const Vec cell = hn::Add(kept, times_sigmoid(tanh(step.sum(3, i, n)), step.sum(0, i, n)));
    store(cell, step.c + i, n);
    store(times_sigmoid(tanh(cell), step.sum(1, i, n)), step.h + i, n);
  });
}

HWY_FLATTEN void gru_reset(const CellStep<float>& operands, int64_t hidden) {
  const Step step{operands, hidden};
  for_each_vector(step.units, [&](int64_t i, int64_t n) HWY_ATTR {
    store(times_sigmoid(load(step.h + i, n), step.sum(1, i, n)), step.reset + i, n);
  });
}

HWY_FLATTEN void gru_step(const CellStep<float>& operands, int64_t hidden, bool resets_product) {
  const Step step{operands, hidden};
  for_each_vector(step.units, [&](int64_t i, int64_t n) HWY_ATTR {
    const Vec memory =
        resets_product ? times_sigmoid(step.h_share(2, i, n), step.sum(1, i, n)) : step.h_share(2, i, n);
    const Vec candidate = tanh(hn::Add(step.x_share(2, i, n), memory));
    const Vec kept = times_sigmoid(hn::Sub(load(step.h + i, n), candidate), step.sum(0, i, n));
    store(hn::Add(candidate, kept), step.h + i, n);
  });
}

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace axil::kernels {

HWY_EXPORT(lstm_step);
HWY_EXPORT(gru_reset);
HWY_EXPORT(gru_step);

void update_lstm(const CellStep<float>& step, int64_t hidden) {
  HWY_DYNAMIC_DISPATCH(lstm_step)(step, hidden);
}

void reset_gru_state(const CellStep<float>& step, int64_t hidden) {
  HWY_DYNAMIC_DISPATCH(gru_reset)(step, hidden);
}

void update_gru(const CellStep<float>& step, int64_t hidden, bool resets_product) {
  HWY_DYNAMIC_DISPATCH(gru_step)(step, hidden, resets_product);
}

}  // namespace axil::kernels
#endif
