#include "kernels/rotary.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/rotary.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

HWY_INLINE void rotate_halves(const RotaryRows& job, const float* x, const float* cos, const float* sin,
                              float* y) {
  const int64_t second = job.has_angle_per_element ? job.pairs : 0;
  for_each_vector(job.pairs, [&](int64_t i, int64_t n) HWY_ATTR {
    const Vec a = load(x + i, n);
    const Vec b = load(x + job.pairs + i, n);
    store(hn::Sub(hn::Mul(a, load(cos + i, n)), hn::Mul(b, load(sin + i, n))), y + i, n);
    store(hn::Add(hn::Mul(b, load(cos + second + i, n)), hn::Mul(a, load(sin + second + i, n))),
          y + job.pairs + i, n);
  });
}

HWY_INLINE void rotate_neighbours(const RotaryRows& job, const float* x, const float* cos, const float* sin,
                                  float* y) {
  const int64_t second = job.has_angle_per_element ? 1 : 0;
  for (int64_t i = 0; i < job.pairs; ++i, cos += 1 + second, sin += 1 + second) {
    y[2 * i] = x[2 * i] * cos[0] - x[2 * i + 1] * sin[0];
    y[2 * i + 1] = x[2 * i + 1] * cos[second] + x[2 * i] * sin[second];
  }
}

HWY_FLATTEN void rotate_rows(const RotaryRows& job) {
  for (int64_t row = 0; row < job.rows; ++row) {
    const float* x = job.x.row(row);
    float* y = job.y + row * job.width;
    if (job.is_interleaved) {
      rotate_neighbours(job, x, job.cosines.row(row), job.sines.row(row), y);
    } else {
      rotate_halves(job, x, job.cosines.row(row), job.sines.row(row), y);
    }
    std::copy(x + 2 * job.pairs, x + job.width, y + 2 * job.pairs);
  }
}

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace axil::kernels {

HWY_EXPORT(rotate_rows);

void rotate_pairs(const RotaryRows& rows) { HWY_DYNAMIC_DISPATCH(rotate_rows)(rows); }

}  // namespace axil::kernels
#endif
