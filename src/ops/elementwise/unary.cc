#include <algorithm>
#include <map>
#include <numbers>

#include "ops/elementwise/elementwise.h"
#include "ops/plain.h"

namespace axil::ops {
namespace {

std::string_view name_of(Unary::Kind kind) {
  using enum Unary::Kind;
  static const std::map<Unary::Kind, std::string_view> kNames{{Abs, "Abs"},
                                                              {Neg, "Neg"},
                                                              {Sign, "Sign"},
                                                              {Relu, "Relu"},
                                                              {Floor, "Floor"},
                                                              {Ceil, "Ceil"},
                                                              {Round, "Round"},
                                                              {Trunc, "Trunc"},
                                                              {Reciprocal, "Reciprocal"},
                                                              {Sqrt, "Sqrt"},
                                                              {Exp, "Exp"},
                                                              {Expm1, "Expm1"},
                                                              {Log, "Log"},
                                                              {Log1p, "Log1p"},
                                                              {Sin, "Sin"},
                                                              {Cos, "Cos"},
                                                              {Tan, "Tan"},
                                                              {Asin, "Asin"},
                                                              {Acos, "Acos"},
                                                              {Atan, "Atan"},
                                                              {Sinh, "Sinh"},
                                                              {Cosh, "Cosh"},
                                                              {Tanh, "Tanh"},
                                                              {Asinh, "Asinh"},
                                                              {Acosh, "Acosh"},
                                                              {Atanh, "Atanh"},
                                                              {Erf, "Erf"},
                                                              {Sigmoid, "Sigmoid"},
                                                              {Softplus, "Softplus"},
                                                              {Softsign, "Softsign"},
                                                              {LeakyRelu, "LeakyRelu"},
                                                              {Elu, "Elu"},
                                                              {HardSigmoid, "HardSigmoid"},
                                                              {HardSwish, "HardSwish"},
                                                              {Gelu, "Gelu"},
                                                              {GeluTanh, "GeluTanh"},
                                                              {Silu, "Silu"},
                                                              {Clip, "Clip"},
                                                              {IsNaN, "IsNaN"},
                                                              {IsInf, "IsInf"},
                                                              {Not, "Not"}};
  return kNames.at(kind);
}

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

template <class T>
T apply_to_integer(Unary::Kind kind, DType dtype, T x) {
  const bool negative = std::is_signed_v<T> && static_cast<int64_t>(x) < 0;
  switch (kind) {
    case Unary::Kind::Abs: return negative ? wrapping_mul<T>(x, -1) : x;
    case Unary::Kind::Neg: return wrapping_mul<T>(x, -1);
    case Unary::Kind::Sign: return negative ? -1 : x != 0;
    case Unary::Kind::Relu: return negative ? 0 : x;
    default: return dtype == DType::Bool ? x == 0 : ~x;
  }
}

}  // namespace

double Unary::apply(double x) const {
  switch (kind) {
    case Unary::Kind::Abs: return std::abs(x);
    case Unary::Kind::Neg: return -x;
    case Unary::Kind::Sign: return x > 0 ? 1 : x < 0 ? -1 : x;
    case Unary::Kind::Relu: return x < 0 ? 0 : x;
    case Unary::Kind::Floor: return std::floor(x);
    case Unary::Kind::Ceil: return std::ceil(x);
    case Unary::Kind::Round: return std::nearbyint(x);
    case Unary::Kind::Trunc: return std::trunc(x);
    case Unary::Kind::Reciprocal: return 1 / x;
    case Unary::Kind::Sqrt: return std::sqrt(x);
    case Unary::Kind::Exp: return std::exp(x);
    case Unary::Kind::Expm1: return std::expm1(x);
    case Unary::Kind::Log: return std::log(x);
    case Unary::Kind::Log1p: return std::log1p(x);
    case Unary::Kind::Sin: return std::sin(x);
    case Unary::Kind::Cos: return std::cos(x);
    case Unary::Kind::Tan: return std::tan(x);
    case Unary::Kind::Asin: return std::asin(x);
    case Unary::Kind::Acos: return std::acos(x);
    case Unary::Kind::Atan: return std::atan(x);
    case Unary::Kind::Sinh: return std::sinh(x);
    case Unary::Kind::Cosh: return std::cosh(x);
    case Unary::Kind::Tanh: return std::tanh(x);
    case Unary::Kind::Asinh: return std::asinh(x);
    case Unary::Kind::Acosh: return std::acosh(x);
    case Unary::Kind::Atanh: return std::atanh(x);
    case Unary::Kind::Erf: return std::erf(x);
    case Unary::Kind::Sigmoid: return sigmoid(x);
    case Unary::Kind::Softplus: return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x)));
    case Unary::Kind::Softsign: return x / (1 + std::abs(x));
    case Unary::Kind::LeakyRelu: return x < 0 ? alpha * x : x;
    case Unary::Kind::Elu: return x < 0 ? alpha * std::expm1(x) : x;
    case Unary::Kind::HardSigmoid: return std::clamp(alpha * x + beta, 0.0, 1.0);
    case Unary::Kind::HardSwish: return x * std::clamp(x / 6 + 0.5, 0.0, 1.0);
    case Unary::Kind::Gelu: return x * std::erfc(-x / std::numbers::sqrt2) / 2;
    case Unary::Kind::GeluTanh:
      return x * sigmoid(2 * std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x));
    case Unary::Kind::Silu: return x * sigmoid(x);
    case Unary::Kind::Clip: return least(greatest(x, alpha), beta);
    case Unary::Kind::IsNaN: return std::isnan(x) ? 1 : 0;
    case Unary::Kind::IsInf: return std::isinf(x) ? 1 : 0;
    case Unary::Kind::Not: break;
  }
  fail("{} is not defined for floats", describe());
}

Types Unary::infer(Inference& in) const {
  const DType dtype = in.dtype(0);
  const bool takes_integers =
      kind == Kind::Abs || kind == Kind::Neg || kind == Kind::Sign || kind == Kind::Relu;
  const bool fits = kind == Kind::Not ? dtype == DType::Bool || is_integer(dtype)
                                      : is_float(dtype) || (takes_integers && is_integer(dtype));
  check(fits, "{} is not defined for {}", name_of(kind), dtype);
  return {{kind == Unary::Kind::IsNaN || kind == Unary::Kind::IsInf ? DType::Bool : dtype, in.shape(0)}};
}

void Unary::run(const Call& call) const {
  const DType dtype = call.in().dtype();
  with_wide_type(dtype, [&]<class T>(T) {
    Elements<T> values = read<T>(call.in());
    for (T& x : values) {
      if constexpr (std::is_integral_v<T>) {
        x = apply_to_integer(kind, dtype, x);
      } else {
        x = apply(x);
      }
    }
    call.out().assign(values);
  });
}

std::optional<Dims> Unary::content(const Signature& in, const Type& output) const {
  std::optional<Dims> values = in.content(0);
  if (!values) return std::nullopt;
  for (Dim& x : *values) {
    switch (kind) {
      case Unary::Kind::Abs: x = max(x, -x); break;
      case Unary::Kind::Neg: x = -x; break;
      case Unary::Kind::Relu: x = max(x, 0); break;
      case Unary::Kind::Not: x = (output.dtype == DType::Bool ? 1 : -1) - x; break;
      case Unary::Kind::Floor:
      case Unary::Kind::Ceil:
      case Unary::Kind::Round:
      case Unary::Kind::Trunc: break;
      default: return std::nullopt;
    }
  }
  return values;
}

std::string Unary::describe() const {
  const std::string_view name = name_of(kind);
  if (kind == Unary::Kind::Clip || kind == Unary::Kind::HardSigmoid)
    return str("{}({:g}, {:g})", name, alpha, beta);
  return kind == Unary::Kind::LeakyRelu || kind == Unary::Kind::Elu ? str("{}({:g})", name, alpha)
                                                                    : std::string(name);
}

}  // namespace axil::ops
