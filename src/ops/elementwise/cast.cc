#include <algorithm>

#include "ops/elementwise/elementwise.h"
#include "ops/plain.h"
#include "tensor/convert.h"

namespace axil::ops {

Types Cast::infer(Inference& in) const {
  check(to != DType::Undefined, "cannot cast to an undefined type");
  return {{to, in.shape(0)}};
}

void Cast::run(const Call& call) const {
  if (call.in().dtype() == to) return call.out().copy_from(call.in());
  if (!saturate || !is_float(to) || bits_of(to) >= 32) {
    return convert_elements(call.in().dtype(), call.in().bytes(), to, call.out().bytes(), call.out().size());
  }
  const auto [lowest, largest] = finite_range<double>(to);
  Elements<double> values = read<double>(call.in());
  for (double& x : values) x = std::clamp(x, lowest, largest);
  call.out().assign(values);
}

std::optional<Dims> Cast::content(const Signature& in, const Type& /*output*/) const {
  std::optional<Dims> values = in.content(0);
  if (!values) return std::nullopt;
  for (Dim& x : *values) {
    if (to == DType::Bool) x = min(max(x, -x), 1);
    if (to != DType::Bool && x.is_constant()) x = Tensor::scalar(x.value(), to).item<int64_t>();
  }
  return values;
}

bool is_elementwise(const ir::Op& op) {
  return op.as<Unary>() != nullptr || op.as<Binary>() != nullptr || op.as<Where>() != nullptr ||
         op.as<Cast>() != nullptr;
}

}  // namespace axil::ops
