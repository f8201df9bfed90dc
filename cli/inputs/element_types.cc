#include "inputs/element_types.h"

#include <cmath>

#include "base/error.h"

namespace axil::cli {

Tensor converted_for(const Value& input, const Tensor& array, const std::string& label) {
  const DType from = array.dtype(), to = input.dtype;
  if (from == to || from == DType::String || to == DType::String || to == DType::Undefined) return array;
  if (from == DType::UInt8 && is_float(to)) return array;

  const Tensor converted = array.cast(to);
  const std::vector<double> before = array.to_vector<double>(), after = converted.to_vector<double>();
  const bool may_round = is_float(from) && is_float(to);
  for (size_t i = 0; i < before.size(); ++i) {
    const bool kept = may_round ? std::isfinite(before[i]) == std::isfinite(after[i]) : before[i] == after[i];
    check(kept, "{} is {} and has the value {}, which input {} of {} cannot hold", label, from, before[i],
          quote(input.name), to);
  }
  return converted;
}

}  // namespace axil::cli
