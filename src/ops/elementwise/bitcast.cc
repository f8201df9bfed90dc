#include "ops/elementwise/bitcast.h"

#include "graph/inference.h"

namespace axil::ops {

Types BitCast::infer(Inference& in) const {
  const DType from = in.dtype(0);
  check(bits_of(from) == bits_of(to) && from != DType::String, "the bits of {} cannot be taken as {}", from,
        to);
  return {{to, in.shape(0)}};
}

void BitCast::run(const Call& call) const {
  // A bool must be 0 or 1.
  const Tensor bits(to == DType::Bool ? DType::UInt8 : to, Geometry::dense(call.in().shape()),
                    call.in().bytes());
  call.out().copy_from(bits.cast(to));
}

}  // namespace axil::ops
