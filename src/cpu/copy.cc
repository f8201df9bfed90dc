#include "cpu/copy.h"

#include "kernels/transpose.h"
#include "tensor/copy.h"

namespace axil::cpu {

void copy(const Tensor& from, const Tensor& to, int threads) {
  copy_elements(from, to, threads, kernels::try_transpose);
}

}  // namespace axil::cpu
