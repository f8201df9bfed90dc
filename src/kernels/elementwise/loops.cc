// Written as plain loops, which the compiler vectorises for each instruction set.
#include "kernels/elementwise/loops.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "base/error.h"
#include "kernels/elementwise/rare_functions.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/elementwise/loops.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

template <class T>
HWY_INLINE bool is_negative(T x) {
  if constexpr (std::is_signed_v<T>) return x < 0;
  return false;
}

template <class T>
HWY_INLINE T integer_power(T base, T exponent) {
  if (is_negative(exponent)) {
    check(base != 0, "zero is raised to a negative power");
    const bool is_unit = base == 1 || base == static_cast<T>(-1);
    return !is_unit ? 0 : exponent % 2 == 0 ? 1 : base;
  }
  uint64_t result = 1;
  for (auto square = static_cast<uint64_t>(base); exponent > 0; exponent /= 2, square *= square) {
    if (exponent % 2 == 1) result *= square;
  }
  return static_cast<T>(result);
}

/// The divisor is not zero.
template <class T>
HWY_INLINE T integer_quotient(T a, T b) {
  using Unsigned = std::make_unsigned_t<T>;
  const bool negates = is_negative(b) && b == static_cast<T>(-1);  // the one case that can overflow
  const T divisor = negates ? 1 : b;
  // Doubles divide 32-bit integers exactly, and have a vector instruction for it.
  const T quotient =
      sizeof(T) <= 4 ? static_cast<T>(static_cast<double>(a) / static_cast<double>(divisor)) : a / divisor;
  return negates ? static_cast<T>(0 - static_cast<Unsigned>(quotient)) : quotient;
}

template <Arithmetic kOp, class T>
HWY_INLINE T apply_to_integers(T a, T b) {
  using enum Arithmetic;
  const auto x = static_cast<std::make_unsigned_t<T>>(a);
  const auto y = static_cast<std::make_unsigned_t<T>>(b);
  constexpr unsigned kBits = 8 * sizeof(T);
  if constexpr (kOp == Add) return static_cast<T>(x + y);
  if constexpr (kOp == Sub) return static_cast<T>(x - y);
  if constexpr (kOp == Mul) return static_cast<T>(1U * x * y);  // not as int, which could overflow
  if constexpr (kOp == PRelu) return is_negative(a) ? static_cast<T>(x * y) : a;
  if constexpr (kOp == Div) return integer_quotient(a, b);
  if constexpr (kOp == Rem) return static_cast<T>(x - y * integer_quotient(a, b));
  if constexpr (kOp == Pow) return integer_power(a, b);
  if constexpr (kOp == And) return a & b;
  if constexpr (kOp == Or) return a | b;
  if constexpr (kOp == Xor) return a ^ b;
  if constexpr (kOp == ShiftLeft) return y < kBits ? static_cast<T>(x << y) : 0;
  if constexpr (kOp == ShiftRight) return y < kBits ? a >> y : is_negative(a) ? -1 : 0;
  return kOp == Min ? std::min(a, b) : std::max(a, b);
}

template <Arithmetic kOp, class T>
HWY_INLINE T apply_to_floats(T a, T b) {
  using enum Arithmetic;
  if constexpr (kOp == Add) return a + b;
  if constexpr (kOp == Sub) return a - b;
  if constexpr (kOp == Mul) return a * b;
  if constexpr (kOp == PRelu) return a < 0 ? a * b : a;
  if constexpr (kOp == Div) return a / b;
  if constexpr (kOp == Rem) return std::fmod(a, b);
  if constexpr (kOp == Pow) return std::pow(a, b);
  if constexpr (kOp == Atan2) return std::atan2(a, b);
  const T unless_nan = (kOp == Min ? a < b : a > b) ? a : b;
  return std::isnan(a) ? a : unless_nan;
}

template <Arithmetic kOp, class T>
HWY_INLINE auto apply(T a, T b) {
  using enum Arithmetic;
  if constexpr (kOp == Equal || kOp == Less || kOp == LessOrEqual) {
    return static_cast<uint8_t>(kOp == Equal ? a == b : kOp == Less ? a < b : a <= b);
  } else if constexpr (kOp == Mod) {
    const T rest = apply<Rem>(a, b);
    return rest != 0 && is_negative(rest) != is_negative(b) ? static_cast<T>(rest + b) : rest;
  } else if constexpr (std::is_integral_v<T>) {
    return apply_to_integers<kOp>(a, b);
  } else {
    return apply_to_floats<kOp>(a, b);
  }
}

/// Whether each fits 31 bits, so that no quotient overflows 32.
HWY_INLINE bool are_small(const int64_t* x, int64_t size) {
  uint64_t bits = 0;
  for (int64_t i = 0; i < size; ++i) bits |= static_cast<uint64_t>(x[i]) + (1 << 30);
  return bits >> 31 == 0;
}

template <Arithmetic kOp, class T>
void zip_arrays(const void* first, const void* second, void* result, int64_t size) {
  const auto* a = static_cast<const T*>(first);
  const auto* b = static_cast<const T*>(second);
  auto* y = static_cast<decltype(apply<kOp>(T(), T()))*>(result);
  constexpr bool kDivides = kOp == Arithmetic::Div || kOp == Arithmetic::Mod || kOp == Arithmetic::Rem;
  if constexpr (kDivides && std::is_integral_v<T>)
    check(std::count(b, b + size, T{0}) == 0, "an integer is divided by zero");
  if constexpr (kDivides && std::is_same_v<T, int64_t>) {
    if (are_small(a, size) && are_small(b, size)) {
      AXIL_INDEPENDENT for (int64_t i = 0; i < size; ++i) y[i] =
          apply<kOp>(static_cast<int32_t>(a[i]), static_cast<int32_t>(b[i]));
      return;
    }
  }
  AXIL_INDEPENDENT for (int64_t i = 0; i < size; ++i) y[i] = apply<kOp>(a[i], b[i]);
}

template <class T, Arithmetic... kOps>
BinaryLoop loop_among(Arithmetic op) {
  BinaryLoop found = nullptr;
  ((found = op == kOps ? zip_arrays<kOps, T> : found), ...);
  return found;
}

/// Those that take one instruction. For the others, widening a rare type first costs little.
template <class T>
BinaryLoop cheap_loop_of(Arithmetic op) {
  using enum Arithmetic;
  const BinaryLoop found = loop_among<T, Add, Sub, Mul, Min, Max, Equal, Less, LessOrEqual>(op);
  if constexpr (std::is_integral_v<T>) return found != nullptr ? found : loop_among<T, And, Or, Xor>(op);
  return found;
}

template <class T>
BinaryLoop binary_loop_of(Arithmetic op) {
  using enum Arithmetic;
  if (const BinaryLoop found = cheap_loop_of<T>(op)) return found;
  if (const BinaryLoop found = loop_among<T, Div, Mod, Rem, Pow, PRelu>(op)) return found;
  if constexpr (std::is_integral_v<T>) {
    return loop_among<T, ShiftLeft, ShiftRight>(op);
  } else {
    return loop_among<T, Atan2>(op);
  }
}

BinaryLoop find_binary_loop(Arithmetic op, DType dtype) {
  switch (dtype) {
    case DType::Int8: return cheap_loop_of<int8_t>(op);
    case DType::Int16: return cheap_loop_of<int16_t>(op);
    case DType::UInt16: return cheap_loop_of<uint16_t>(op);
    case DType::UInt32: return cheap_loop_of<uint32_t>(op);
    case DType::UInt8: return binary_loop_of<uint8_t>(op);
    case DType::Int32: return binary_loop_of<int32_t>(op);
    case DType::Int64: return binary_loop_of<int64_t>(op);
    case DType::UInt64: return binary_loop_of<uint64_t>(op);
    case DType::Float32: return binary_loop_of<float>(op);
    case DType::Float64: return binary_loop_of<double>(op);
    default: return nullptr;
  }
}

/// e^x as (1 + fraction) * low * high, where the last two are powers of two that cannot overflow alone.
struct Exponential {
  HWY_INLINE explicit Exponential(double x) {
    constexpr double kRounder = 0x1.8p52;  // adding it leaves a whole number in the low bits
    constexpr double kLn2High = 0x1.62e42feep-1;
    constexpr double kLn2Low = 0x1.a39ef35793c76p-33;
    x = x < -750 ? -750 : x;
    x = x > 750 ? 750 : x;
    const double n = (x * std::numbers::log2e + kRounder) - kRounder;
    const double r = (x - n * kLn2High) - n * kLn2Low;
    double series = 0;
    double factorial = 6'227'020'800;
    AXIL_UNROLL for (int k = 13; k > 1; factorial /= k--) series = (series + 1 / factorial) * r;
    fraction = r + series * r;
    const double half = (n / 2 + kRounder) - kRounder;
    low = std::bit_cast<double>(std::bit_cast<uint64_t>(half + (kRounder + 1023)) << 52);
    high = std::bit_cast<double>(std::bit_cast<uint64_t>(n - half + (kRounder + 1023)) << 52);
  }

  HWY_INLINE double value() const { return (1 + fraction) * low * high; }
  /// For x below 700.
  HWY_INLINE double less_one() const { return fraction * (low * high) + (low * high - 1); }

  double fraction;
  double low;
  double high;
};

template <Activation::Kind kKind>
HWY_INLINE double apply(double x) {
  using enum Activation::Kind;
  if constexpr (kKind == Abs) return std::abs(x);
  if constexpr (kKind == Neg) return -x;
  if constexpr (kKind == Floor) return std::floor(x);
  if constexpr (kKind == Ceil) return std::ceil(x);
  if constexpr (kKind == Round) return std::nearbyint(x);
  if constexpr (kKind == Trunc) return std::trunc(x);
  if constexpr (kKind == Sign) return x > 0 ? 1 : x < 0 ? -1 : x;
  if constexpr (kKind == Sqrt) return std::sqrt(x);
  if constexpr (kKind == Reciprocal) return 1 / x;
  if constexpr (kKind == Softsign) return x / (1 + std::abs(x));
  if constexpr (kKind == Exp) return Exponential(x).value();
  if constexpr (kKind == Expm1) return x < 700 ? Exponential(x).less_one() : Exponential(x).value();
  if constexpr (kKind == Tanh) {
    const double t = Exponential(x > 20 ? 40 : 2 * x).less_one();
    return t / (t + 2);
  }
  return (kKind == Silu ? x : 1) / (1 + Exponential(-x).value());
}

template <Activation::Kind kKind>
void map_doubles(const void* from, void* to, int64_t size) {
  const auto* x = static_cast<const double*>(from);
  auto* y = static_cast<double*>(to);
  AXIL_INDEPENDENT for (int64_t i = 0; i < size; ++i) y[i] = apply<kKind>(x[i]);
}

template <Activation::Kind... kKinds>
UnaryLoop float64_loop_among(Activation::Kind kind) {
  UnaryLoop found = nullptr;
  ((found = kind == kKinds ? map_doubles<kKinds> : found), ...);
  return found;
}

UnaryLoop find_float64_loop(Activation::Kind kind) {
  using enum Activation::Kind;
  return float64_loop_among<Abs, Neg, Floor, Ceil, Round, Trunc, Sign, Sqrt, Reciprocal, Softsign, Exp, Expm1,
                            Tanh, Sigmoid, Silu>(kind);
}

template <class Bits>
void select_among(const void* condition, const void* if_true, const void* if_false, void* result,
                  int64_t size) {
  const auto* flags = static_cast<const uint8_t*>(condition);
  const auto* a = static_cast<const Bits*>(if_true);
  const auto* b = static_cast<const Bits*>(if_false);
  auto* y = static_cast<Bits*>(result);
  AXIL_INDEPENDENT for (int64_t i = 0; i < size; ++i) y[i] =
      b[i] ^ ((a[i] ^ b[i]) & (0 - static_cast<Bits>(flags[i])));
}

SelectLoop find_select_loop(size_t size) {
  switch (size) {
    case 1: return select_among<uint8_t>;
    case 2: return select_among<uint16_t>;
    case 4: return select_among<uint32_t>;
    case 8: return select_among<uint64_t>;
    default: return nullptr;
  }
}

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace axil::kernels {

HWY_EXPORT(find_binary_loop);
HWY_EXPORT(find_float64_loop);
HWY_EXPORT(find_select_loop);

BinaryLoop binary_loop(Arithmetic op, DType dtype) {
  const BinaryLoop by_hand = dtype == DType::Float32 ? rare_arithmetic(op) : nullptr;
  return by_hand != nullptr ? by_hand : HWY_DYNAMIC_DISPATCH(find_binary_loop)(op, dtype);
}

UnaryLoop float64_loop(Activation::Kind kind) { return HWY_DYNAMIC_DISPATCH(find_float64_loop)(kind); }

SelectLoop select_loop(size_t size) { return HWY_DYNAMIC_DISPATCH(find_select_loop)(size); }

}  // namespace axil::kernels
#endif
