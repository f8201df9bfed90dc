#include "cpu/copy.h"

#include "kernels/transpose.h"
#include "tensor/copy.h"

namespace axil::cpu {

void copy(const Tensor& from, const Tensor& to, int threads) {
  copy_elements(
      from, to, threads,
      [](const void* x, int64_t x_stride, int64_t rows, int64_t columns, void* y, int64_t y_stride) {
        kernels::transpose({static_cast<const float*>(x), x_stride}, rows, columns, static_cast<float*>(y),
                           y_stride);
      });
}

}  // namespace axil::cpu
