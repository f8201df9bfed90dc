#include "kernels/elementwise/loops.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/elementwise/casts.cc"
#include <hwy/foreach_target.h>

#include "kernels/elementwise/half-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

template <class From, class To>
void cast_array(const void* from, void* to, int64_t size) {
  const auto* x = static_cast<const From*>(from);
  if constexpr (std::is_same_v<To, bool>) {
    auto* y = static_cast<uint8_t*>(to);
    AXIL_INDEPENDENT for (int64_t i = 0; i < size; ++i) y[i] = x[i] != 0;
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    auto* y = static_cast<To*>(to);
    int32_t has_large = 0;
    for (int64_t i = 0; i < size; ++i) has_large |= std::abs(x[i]) < From{0x1p31} ? 0 : 1;
    if (has_large != 0) {
      for (int64_t i = 0; i < size; ++i) y[i] = convert_number<To>(x[i]);
      return;
    }
    AXIL_INDEPENDENT for (int64_t i = 0; i < size; ++i) y[i] = static_cast<To>(static_cast<int32_t>(x[i]));
  } else {
    auto* y = static_cast<To*>(to);
    AXIL_INDEPENDENT for (int64_t i = 0; i < size; ++i) y[i] = convert_number<To>(x[i]);
  }
}

void widen_float16(const void* from, void* to, int64_t size) {
  const auto* x = static_cast<const uint16_t*>(from);
  auto* y = static_cast<float*>(to);
  int64_t i = 0;
  for (; i + kLanes <= size; i += kLanes) store(load_float16(x + i), y + i);
  for (; i < size; ++i) y[i] = from_float16(x[i]);
}

void narrow_to_float16(const void* from, void* to, int64_t size) {
  const auto* x = static_cast<const float*>(from);
  auto* y = static_cast<uint16_t*>(to);
  int64_t i = 0;
  for (; i + kLanes <= size; i += kLanes) store_float16(load(x + i), y + i);
  for (; i < size; ++i) y[i] = to_float16(x[i]);
}

void widen_bfloat16(const void* from, void* to, int64_t size) {
  for (int64_t i = 0; i < size; ++i)
    static_cast<float*>(to)[i] = from_bfloat16(static_cast<const uint16_t*>(from)[i]);
}

void narrow_to_bfloat16(const void* from, void* to, int64_t size) {
  for (int64_t i = 0; i < size; ++i)
    static_cast<uint16_t*>(to)[i] = to_bfloat16(static_cast<const float*>(from)[i]);
}

template <class Hub, class... Others>
UnaryLoop cast_between(DType from, DType to) {
  if (from == dtype_of<Hub>() && to == DType::Bool) return cast_array<Hub, bool>;
  UnaryLoop found = nullptr;
  ((found = from == dtype_of<Hub>() && to == dtype_of<Others>() ? cast_array<Hub, Others> : found), ...);
  ((found = from == dtype_of<Others>() && to == dtype_of<Hub>() ? cast_array<Others, Hub> : found), ...);
  return found;
}

template <class Hub>
UnaryLoop cast_through(DType from, DType to) {
  return cast_between<Hub, int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, float>(
      from, to);
}

UnaryLoop find_cast_loop(DType from, DType to) {
  if (from == DType::Float16) return to == DType::Float32 ? widen_float16 : nullptr;
  if (from == DType::BFloat16) return to == DType::Float32 ? widen_bfloat16 : nullptr;
  if (to == DType::Float16) return from == DType::Float32 ? narrow_to_float16 : nullptr;
  if (to == DType::BFloat16) return from == DType::Float32 ? narrow_to_bfloat16 : nullptr;
  if (from == DType::Bool) from = DType::UInt8;
  for (const auto find :
       {cast_through<float>, cast_through<int32_t>, cast_through<int64_t>, cast_through<double>}) {
    if (const UnaryLoop found = find(from, to)) return found;
  }
  return nullptr;
}

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace axil::kernels {

HWY_EXPORT(find_cast_loop);

UnaryLoop cast_loop(DType from, DType to) { return HWY_DYNAMIC_DISPATCH(find_cast_loop)(from, to); }

}  // namespace axil::kernels
#endif
