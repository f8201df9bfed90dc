#include <algorithm>

#include "ops/elementwise/elementwise.h"
#include "ops/plain.h"
#include "shape/bounds.h"

namespace axil::ops {
namespace {

bool is_one_of(Binary::Kind kind, std::initializer_list<Binary::Kind> kinds) {
  return std::ranges::count(kinds, kind) > 0;
}

template <class T>
bool is_negative(T x) {
  if constexpr (std::is_signed_v<T>) return x < 0;
  return false;
}

template <class T>
T integer_power(T base, T exponent) {
  if (is_negative(exponent)) {
    check(base != 0, "zero is raised to a negative power");
    return base == 1 || base == static_cast<T>(-1) ? (exponent % 2 == 0 ? 1 : base) : 0;
  }
  T result = 1;
  for (; exponent > 0; exponent /= 2, base = wrapping_mul(base, base)) {
    if (exponent % 2 == 1) result = wrapping_mul(result, base);
  }
  return result;
}

template <class T>
T remainder_of(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    check(b != 0, "an integer is divided by zero");
    return is_negative(b) && b == static_cast<T>(-1) ? 0 : a % b;
  } else {
    return std::fmod(a, b);
  }
}

template <class T>
T apply(Binary::Kind kind, T a, T b) {
  switch (kind) {
    case Binary::Kind::Add: return wrapping_add(a, b);
    case Binary::Kind::Sub: return wrapping_add(a, wrapping_mul<T>(b, -1));
    case Binary::Kind::Mul: return wrapping_mul(a, b);
    case Binary::Kind::Rem: return remainder_of(a, b);
    case Binary::Kind::Mod: {
      const T rest = remainder_of(a, b);
      return rest != 0 && is_negative(rest) != is_negative(b) ? rest + b : rest;
    }
    case Binary::Kind::Min: return least(a, b);
    case Binary::Kind::Max: return greatest(a, b);
    case Binary::Kind::PRelu: return is_negative(a) ? wrapping_mul(a, b) : a;
    case Binary::Kind::Equal: return a == b;
    case Binary::Kind::Less: return a < b;
    case Binary::Kind::LessOrEqual: return a <= b;
    default: break;
  }
  if constexpr (std::is_integral_v<T>) {
    const bool shifts_out = static_cast<uint64_t>(b) >= 64;
    switch (kind) {
      case Binary::Kind::Div:
        check(b != 0, "an integer is divided by zero");
        return is_negative(b) && b == static_cast<T>(-1) ? wrapping_mul(a, b) : a / b;
      case Binary::Kind::Pow: return integer_power(a, b);
      case Binary::Kind::And: return a & b;
      case Binary::Kind::Or: return a | b;
      case Binary::Kind::Xor: return a ^ b;
      case Binary::Kind::ShiftLeft: return shifts_out ? 0 : static_cast<T>(static_cast<uint64_t>(a) << b);
      default: return shifts_out ? (is_negative(a) ? -1 : 0) : a >> b;
    }
  } else {
    return kind == Binary::Kind::Div ? a / b : kind == Binary::Kind::Pow ? std::pow(a, b) : std::atan2(a, b);
  }
}

/// 1 where x > 0, else 0.
Dim step(const Dim& x) { return min(max(x, 0), 1); }

std::optional<Dim> apply_to_formulas(Binary::Kind kind, DType dtype, const Dim& a, const Dim& b) {
  // A formula always rounds down, which is toward zero only if nothing is negative.
  const bool natural = bounds(a).low >= 0 && bounds(b).low >= 0;
  if (is_float(dtype) &&
      (kind == Binary::Kind::Div || kind == Binary::Kind::Mod || kind == Binary::Kind::Rem))
    return std::nullopt;
  if (Binary{kind}.is_bitwise() && dtype != DType::Bool) return std::nullopt;
  switch (kind) {
    case Binary::Kind::Add: return a + b;
    case Binary::Kind::Sub: return a - b;
    case Binary::Kind::Mul: return a * b;
    case Binary::Kind::Div:
      if (natural) return floor_div(a, b);
      if (bounds(b).low >= 0) return floor_div(max(a, 0), b) - floor_div(max(-a, 0), b);
      return std::nullopt;
    case Binary::Kind::Mod: return mod(a, b);
    case Binary::Kind::Rem: return natural ? std::optional(mod(a, b)) : std::nullopt;
    case Binary::Kind::Min:
    case Binary::Kind::And: return min(a, b);
    case Binary::Kind::Max:
    case Binary::Kind::Or: return max(a, b);
    case Binary::Kind::Equal: return provably_differ(a, b) ? 0 : 1 - step(a - b) - step(b - a);
    case Binary::Kind::Less: return step(b - a);
    case Binary::Kind::LessOrEqual: return 1 - step(a - b);
    default: return std::nullopt;
  }
}

/// An input's content, broadcast to the output.
std::optional<Dims> broadcast_content(const Signature& in, size_t index, const Type& output) {
  const std::optional<Dims> content = in.content(index);
  if (!content) return std::nullopt;
  const Geometry spread = Geometry::dense(*to_shape(in.shape(index))).broadcast(*to_shape(*output.shape));
  Dims values;
  for_each_index(spread.shape, [&](const Shape& position) {
    int64_t offset = 0;
    for (size_t axis = 0; axis < position.size(); ++axis) offset += position[axis] * spread.strides[axis];
    values.push_back((*content)[offset]);
  });
  return values;
}

}  // namespace

bool Binary::is_commutative() const {
  return is_one_of(kind, {Binary::Kind::Add, Binary::Kind::Mul, Binary::Kind::Min, Binary::Kind::Max,
                          Binary::Kind::Equal, Binary::Kind::And, Binary::Kind::Or, Binary::Kind::Xor});
}

bool Binary::is_basic_arithmetic() const {
  return is_one_of(kind, {Binary::Kind::Add, Binary::Kind::Sub, Binary::Kind::Mul, Binary::Kind::Div});
}

bool Binary::is_comparison() const {
  return is_one_of(kind, {Binary::Kind::Equal, Binary::Kind::Less, Binary::Kind::LessOrEqual});
}

bool Binary::is_bitwise() const {
  return is_one_of(kind, {Binary::Kind::And, Binary::Kind::Or, Binary::Kind::Xor, Binary::Kind::ShiftLeft,
                          Binary::Kind::ShiftRight});
}

Types Binary::infer(Inference& in) const {
  const DType dtype = in.dtype(0);
  check(kind == Binary::Kind::Pow ? in.dtype(1) != DType::String : dtype == in.dtype(1),
        "{} cannot combine {} with {}", describe(), dtype, in.dtype(1));
  bool fits = dtype != DType::String || kind == Binary::Kind::Equal;
  if (is_bitwise()) fits = dtype == DType::Bool || is_integer(dtype);
  if (kind == Binary::Kind::Atan2) fits = is_float(dtype);
  check(fits, "{} is not defined for {}", describe(), dtype);
  return {{is_comparison() ? DType::Bool : dtype, in.broadcast(in.shape(0), in.shape(1))}};
}

void Binary::run(const Call& call) const {
  const Shape& shape = call.out().shape();
  if (call.in(0).dtype() == DType::String) {
    const auto a = read<std::string>(call.in(0), shape);
    const auto b = read<std::string>(call.in(1), shape);
    for (size_t i = 0; i < a.size(); ++i) call.out().data<bool>()[i] = a[i] == b[i];
    return;
  }
  const DType computed = is_float(call.in(1).dtype()) ? call.in(1).dtype() : call.in(0).dtype();
  const auto compute = [&]<class T>(T) {
    Elements<T> a = read<T>(call.in(0), shape);
    const Elements<T> b = read<T>(call.in(1), shape);
    for (size_t i = 0; i < a.size(); ++i) a[i] = apply(kind, a[i], b[i]);
    call.out().assign(a);
  };
  // Scales are folded into whole weights here. For these four, float32 rounds as double would.
  if (computed == DType::Float32 && is_basic_arithmetic()) return compute(float{});
  with_wide_type(computed, compute);
}

std::optional<Dims> Binary::content(const Signature& in, const Type& output) const {
  std::optional<Dims> a = broadcast_content(in, 0, output);
  const std::optional<Dims> b = a ? broadcast_content(in, 1, output) : std::nullopt;
  // In float32, a product of sizes would round where its formula does not.
  if (!b || output.dtype == DType::Float32) return std::nullopt;
  for (size_t i = 0; i < a->size(); ++i) {
    const std::optional<Dim> result = apply_to_formulas(kind, in.dtype(0), (*a)[i], (*b)[i]);
    if (!result) return std::nullopt;
    (*a)[i] = *result;
  }
  return a;
}

std::string Binary::describe() const {
  switch (kind) {
    case Binary::Kind::Add: return "Add";
    case Binary::Kind::Sub: return "Sub";
    case Binary::Kind::Mul: return "Mul";
    case Binary::Kind::Div: return "Div";
    case Binary::Kind::Mod: return "Mod";
    case Binary::Kind::Rem: return "Rem";
    case Binary::Kind::Pow: return "Pow";
    case Binary::Kind::Min: return "Min";
    case Binary::Kind::Max: return "Max";
    case Binary::Kind::PRelu: return "PRelu";
    case Binary::Kind::Atan2: return "Atan2";
    case Binary::Kind::Equal: return "Equal";
    case Binary::Kind::Less: return "Less";
    case Binary::Kind::LessOrEqual: return "LessOrEqual";
    case Binary::Kind::And: return "And";
    case Binary::Kind::Or: return "Or";
    case Binary::Kind::Xor: return "Xor";
    case Binary::Kind::ShiftLeft: return "ShiftLeft";
    case Binary::Kind::ShiftRight: return "ShiftRight";
  }
  return {};
}

Types Where::infer(Inference& in) {
  in.expect_dtype(0, DType::Bool, "the condition");
  check(in.dtype(1) == in.dtype(2), "cannot choose between {} and {}", in.dtype(1), in.dtype(2));
  return {{in.dtype(1), in.broadcast(in.shape(0), in.broadcast(in.shape(1), in.shape(2)))}};
}

void Where::run(const Call& call) {
  const Tensor& out = call.out();
  const Elements<uint8_t> condition = read<uint8_t>(call.in(0), out.shape());
  const Tensor chosen = call.in(1).broadcast_to(out.shape()).dense();
  out.copy_from(call.in(2).broadcast_to(out.shape()));
  const size_t size = size_of(out.dtype());
  const std::byte* from = chosen.bytes();
  std::byte* to = out.bytes();
  for (size_t i = 0; i < condition.size(); ++i) {
    if (condition[i] == 0) continue;
    if (out.dtype() == DType::String) {
      spend(chosen.data<std::string>()[i].size());
      out.data<std::string>()[i] = chosen.data<std::string>()[i];
    } else {
      std::copy_n(from + i * size, size, to + i * size);
    }
  }
}

std::optional<Dims> Where::content(const Signature& in, const Type& output) {
  std::optional<Dims> values = broadcast_content(in, 0, output);
  const std::optional<Dims> if_true = broadcast_content(in, 1, output);
  const std::optional<Dims> if_false = broadcast_content(in, 2, output);
  if (!values || !if_true || !if_false) return std::nullopt;
  for (size_t i = 0; i < values->size(); ++i) {
    Dim& value = (*values)[i];
    value = value * (*if_true)[i] + (1 - value) * (*if_false)[i];
  }
  return values;
}

}  // namespace axil::ops
