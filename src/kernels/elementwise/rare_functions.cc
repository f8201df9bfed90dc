#include "kernels/elementwise/rare_functions.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/elementwise/rare_functions.cc"
#include <hwy/foreach_target.h>

#include "kernels/elementwise/rare_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

template <Vec (*kFunction)(Vec)>
HWY_FLATTEN void map_floats(const void* from, void* to, int64_t size) {
  const auto* x = static_cast<const float*>(from);
  auto* y = static_cast<float*>(to);
  for (int64_t i = 0; i < size; i += kLanes) store(kFunction(load(x + i, size - i)), y + i, size - i);
}

template <Vec (*kFunction)(Vec, Vec)>
HWY_FLATTEN void zip_floats(const void* first, const void* second, void* to, int64_t size) {
  const auto* a = static_cast<const float*>(first);
  const auto* b = static_cast<const float*>(second);
  auto* y = static_cast<float*>(to);
  for (int64_t i = 0; i < size; i += kLanes)
    store(kFunction(load(a + i, size - i), load(b + i, size - i)), y + i, size - i);
}

HWY_INLINE Vec atan(Vec x) { return atan2(x, splat(1)); }

UnaryLoop find_rare_function(Activation::Kind kind) {
  using enum Activation::Kind;
  switch (kind) {
    case Sin: return map_floats<sin>;
    case Cos: return map_floats<cos>;
    case Tan: return map_floats<tan>;
    case Asin: return map_floats<asin>;
    case Acos: return map_floats<acos>;
    case Atan: return map_floats<atan>;
    case Sinh: return map_floats<sinh>;
    case Cosh: return map_floats<cosh>;
    case Asinh: return map_floats<asinh>;
    case Acosh: return map_floats<acosh>;
    case Atanh: return map_floats<atanh>;
    case Expm1: return map_floats<expm1>;
    case Log1p: return map_floats<log1p>;
    default: return nullptr;
  }
}

BinaryLoop find_rare_arithmetic(Arithmetic op) {
  switch (op) {
    case Arithmetic::Pow: return zip_floats<pow>;
    case Arithmetic::Atan2: return zip_floats<atan2>;
    case Arithmetic::Rem: return zip_floats<remainder>;
    case Arithmetic::Mod: return zip_floats<modulo>;
    default: return nullptr;
  }
}

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace axil::kernels {

HWY_EXPORT(find_rare_function);
HWY_EXPORT(find_rare_arithmetic);

UnaryLoop rare_function(Activation::Kind kind) { return HWY_DYNAMIC_DISPATCH(find_rare_function)(kind); }

BinaryLoop rare_arithmetic(Arithmetic op) { return HWY_DYNAMIC_DISPATCH(find_rare_arithmetic)(op); }

}  // namespace axil::kernels
#endif
