#include "kernels/recurrent.h"

#include <algorithm>

#include "base/rounding.h"
#include "kernels/gemm/block.h"
#include "kernels/scratch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/recurrent.cc"
#include <hwy/foreach_target.h>

#include "kernels/elementwise/math-inl.h"
#include "kernels/gemm/panel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

/// One sequence at one step.
struct Step {
  const float* from_x;
  const float* from_h;
  int64_t hidden;
  float* h;

  HWY_INLINE Vec x_share(int gate, int64_t i, int64_t n) const { return load(from_x + gate * hidden + i, n); }
  HWY_INLINE Vec h_share(int gate, int64_t i, int64_t n) const { return load(from_h + gate * hidden + i, n); }
  HWY_INLINE Vec sum(int gate, int64_t i, int64_t n) const {
    return hn::Add(x_share(gate, i, n), h_share(gate, i, n));
  }
};

HWY_NOINLINE HWY_FLATTEN void update_lstm(Step step, float* c) {
  for_each_vector(step.hidden, [&](int64_t i, int64_t n) HWY_ATTR {
    const Vec kept = times_sigmoid(load(c + i, n), step.sum(2, i, n));
    const Vec cell = hn::Add(kept, times_sigmoid(tanh(step.sum(3, i, n)), step.sum(0, i, n)));
    store(cell, c + i, n);
    store(times_sigmoid(tanh(cell), step.sum(1, i, n)), step.h + i, n);
  });
}

HWY_NOINLINE HWY_FLATTEN void reset_state(Step step, float* reset) {
  for_each_vector(step.hidden, [&](int64_t i, int64_t n) HWY_ATTR {
    store(times_sigmoid(load(step.h + i, n), step.sum(1, i, n)), reset + i, n);
  });
}

HWY_NOINLINE HWY_FLATTEN void update_gru(Step step, bool reset_now) {
  for_each_vector(step.hidden, [&](int64_t i, int64_t n) HWY_ATTR {
    const Vec memory =
        reset_now ? times_sigmoid(step.h_share(2, i, n), step.sum(1, i, n)) : step.h_share(2, i, n);
    const Vec candidate = tanh(hn::Add(step.x_share(2, i, n), memory));
    const Vec kept = times_sigmoid(hn::Sub(load(step.h + i, n), candidate), step.sum(0, i, n));
    store(hn::Add(candidate, kept), step.h + i, n);
  });
}

void run_recurrence(const Recurrence& job) {
  const int64_t hidden = job.hidden;
  const int gates = job.cell == Cell::Lstm ? 4 : 3;
  float* products = scratch<float>(Scratch::Task, job.sequences * (gates + 1) * hidden);
  float* reset = products + job.sequences * gates * hidden;
  std::fill_n(reset, job.sequences * hidden, 0.0F);

  const auto multiply_gate = [&](int gate, const float* state) {
    multiply({.rows = job.sequences,
              .columns = hidden,
              .depth = hidden,
              .a = state,
              .a_stride = hidden,
              .b = job.weights + gate * round_up(hidden, kPanelWidth) * hidden,
              .panel_stride = hidden * kPanelWidth,
              .c = products + gate * hidden,
              .c_stride = gates * hidden,
              .bias = gate == 2 ? job.reset_bias : nullptr});
  };
  const auto output_of = [&](int64_t s, int64_t t) {
    return job.y + t * job.y_step_stride + s * job.y_sequence_stride;
  };
  const auto for_each_running = [&](int64_t i, auto visit) {
    for (int64_t s = 0; s < job.sequences; ++s) {
      const int64_t length = job.lengths != nullptr ? job.lengths[s] : job.steps;
      const int64_t t = job.reverse ? length - 1 - i : i;
      if (i >= length) continue;
      const float* from_x = job.gates + t * job.gates_step_stride + s * job.gates_sequence_stride;
      visit(Step{from_x, products + s * gates * hidden, hidden, job.h + s * hidden}, s, t);
    }
  };

  for (int64_t i = 0; i < job.steps; ++i) {
    for_each_running(i, [&](const Step& step, int64_t s, int64_t t) {
      prefetch(step.from_x, gates * hidden);
      prefetch(output_of(s, t), hidden);
    });
    // Back and forth, so that weights too large for the cache are still half in it.
    const int from_state = job.cell == Cell::Gru ? 2 : gates;
    for (int gate = 0; gate < from_state; ++gate)
      multiply_gate(i % 2 == 0 ? gate : from_state - 1 - gate, job.h);
    if (job.cell == Cell::Gru) {
      for_each_running(
          i, [&](const Step& step, int64_t s, int64_t /*t*/) { reset_state(step, reset + s * hidden); });
      multiply_gate(2, reset);
    }
    for_each_running(i, [&](const Step& step, int64_t s, int64_t t) {
      if (job.cell == Cell::Lstm) {
        update_lstm(step, job.c + s * hidden);
      } else {
        update_gru(step, job.cell == Cell::GruResetAfterProduct);
      }
      std::copy_n(step.h, hidden, output_of(s, t));
    });
  }
}

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace axil::kernels {

HWY_EXPORT(run_recurrence);

void recur(const Recurrence& job) { HWY_DYNAMIC_DISPATCH(run_recurrence)(job); }

}  // namespace axil::kernels
#endif
