#include <gtest/gtest.h>

#include "cpu/against_plain.h"

namespace axil::cpu {
namespace {

using namespace ops;
using enum Unary::Kind;

/// Numbers of every magnitude, and the special ones.
Tensor all_kinds_of_numbers(Sketch& s) {
  std::vector<double> values{0, -0.0, HUGE_VAL, -HUGE_VAL, NAN, 1e-40, 3e38, -3e38, 88.7, 88.8, -87.5, -103};
  for (int64_t i = s.awkward_size(3000); i > 0; --i) {
    values.push_back(s.one_of({-1, 1}) *
                     (s.chance(0.5) ? 12 * s.uniform() : std::exp(40 * s.uniform() - 30)));
  }
  return Tensor::of({std::ssize(values)}, values, DType::Float32);
}

TEST(Pointwise, FunctionsKeepTheirRelativePrecision) {
  for (const UnaryKind kind : {Relu, Clip, Abs, Neg, Floor, Ceil, Reciprocal, Sqrt, Exp, Log, Tanh, Erf,
                               Sigmoid, Softplus, LeakyRelu, Elu}) {
    expect_like_plain({3, "Pointwise", 1e-6, true, 1e-31},
                      [&](Sketch& s) { return unary(s.b, kind, s.input(all_kinds_of_numbers(s)), 0.25, 6); });
  }
}

TEST(Pointwise, GatesKeepTheirAbsolutePrecision) {
  for (const UnaryKind kind : {HardSigmoid, HardSwish, Gelu, GeluTanh, Silu}) {
    expect_like_plain({3, "Pointwise", 1e-6, true, 1}, [&](Sketch& s) {
      // At minus infinity these are zero times infinity, so the limit and NaN are both right.
      const Value x = unary(s.b, Clip, s.input(all_kinds_of_numbers(s)), -1e30, HUGE_VAL);
      return unary(s.b, kind, x, 0.2, 0.5);
    });
  }
}

TEST(Pointwise, ArithmeticIsExact) {
  using enum Binary::Kind;
  for (const BinaryKind kind : {Add, Sub, Mul, Div, Min, Max, PRelu}) {
    expect_like_plain({3, "Pointwise", 0}, [&](Sketch& s) {
      const Tensor x = all_kinds_of_numbers(s);
      return binary(s.b, kind, s.input(x), s.input(x.slice(0, 0, 12).reshape({12, 1})));
    });
  }
}

TEST(Pointwise, ChainsBroadcastAndReadViews) {
  expect_like_plain({100, "Pointwise"}, [](Sketch& s) {
    Shape shape = s.shape(s.between(1, 4), 9);
    shape[s.between(0, static_cast<int>(shape.size()) - 1)] = s.awkward_size(s.one_of({40, 1500}));
    const auto operand = [&] {
      Shape own(shape.begin() + s.between(0, static_cast<int>(shape.size())), shape.end());
      for (int64_t& size : own) size = s.chance(0.3) ? 1 : size;
      const Axes order = s.order(static_cast<int>(own.size()));
      return s.chance(0.5) ? s.input(own) : transpose(s.b, s.input(permuted(own, order)), inverse(order));
    };
    Value y = s.input(shape);
    for (int step = s.between(1, 15); step > 0; --step) {
      const BinaryKind kind = s.one_of({BinaryKind::Add, BinaryKind::Sub, BinaryKind::Max});
      y = s.chance(0.3)   ? unary(s.b, s.one_of({Tanh, Neg}), y)
          : s.chance(0.5) ? binary(s.b, kind, y, operand())
                          : binary(s.b, kind, operand(), y);
    }
    return y;
  });
}

TEST(Pointwise, RareFunctionsAreRightOverTheirWholeRange) {
  for (const UnaryKind kind : {Round, Trunc, Sign, Softsign, Expm1, Log1p, Sin, Cos, Tan, Asin, Acos, Atan,
                               Sinh, Cosh, Asinh, Acosh, Atanh}) {
    expect_like_plain({4, "Pointwise", 1e-6, true, 1e-31},
                      [&](Sketch& s) { return unary(s.b, kind, s.input(all_kinds_of_numbers(s))); });
  }
}

TEST(Pointwise, SinesOfLargeAnglesAreRight) {
  for (const UnaryKind kind : {Sin, Cos, Tan}) {
    expect_like_plain({8, "Pointwise", 1e-6, true, 1e-31}, [&](Sketch& s) {
      return unary(s.b, kind, s.input({5000}, s.one_of({1e3, 1e5, 1e7, 1e12, 1e30})));
    });
  }
}

TEST(Pointwise, PowersAnglesAndRemaindersAreRightOverTheirWholeRange) {
  using enum Binary::Kind;
  for (const BinaryKind kind : {Pow, Atan2, Mod, Rem}) {
    expect_like_plain({6, "Pointwise", 1e-6, true, 1e-31}, [&](Sketch& s) {
      const Tensor others =
          Tensor::of({14, 1}, std::vector<float>{0, -0.0F, HUGE_VALF, -HUGE_VALF, NAN, 1, -1, 2, -3, 0.5F,
                                                 -2.7F, 31, 1e-20F, 1e20F});
      const Value x = s.input(all_kinds_of_numbers(s));
      return s.chance(0.5) ? binary(s.b, kind, x, s.input(others)) : binary(s.b, kind, s.input(others), x);
    });
  }
}

TEST(Pointwise, FunctionsOfFloat64KeepItsPrecision) {
  for (const UnaryKind kind :
       {Abs,  Neg,     Sign,     Relu, Floor, Ceil,      Round, Reciprocal, Sqrt,  Exp,   Log,
        Tanh, Sigmoid, Softplus, Erf,  Sin,   LeakyRelu, Elu,   Softsign,   Expm1, IsNaN, IsInf}) {
    expect_like_plain({2, "Pointwise", 1e-14, true, 1e-300}, [&](Sketch& s) {
      return unary(s.b, kind, s.input(all_kinds_of_numbers(s).cast(DType::Float64)), 0.25);
    });
  }
}

TEST(Pointwise, IntegersWrapAsInThePlainKernels) {
  using enum Binary::Kind;
  using enum DType;
  for (const BinaryKind kind : {Add, Sub, Mul, Div, Mod, Rem, Min, Max, Equal, Less, LessOrEqual, And, Or,
                                Xor, ShiftLeft, ShiftRight}) {
    expect_like_plain({12, "Pointwise", 0}, [&](Sketch& s) {
      const DType dtype = s.one_of({Int8, UInt8, Int16, UInt16, Int32, UInt32, Int64});
      const double reach = s.one_of({1e3, 2e9, 1e18});
      const Tensor x = s.evenly({s.awkward_size(300)}, -reach, reach, Float64).cast(Int64).cast(dtype);
      const Tensor y = Tensor::of({6, 1}, std::vector<int64_t>{1, -1, 3, -7, 33, 100}).cast(dtype);
      return binary(s.b, kind, s.input(x), s.input(y));
    });
  }
}

TEST(Pointwise, CastsRoundAndClampAsInThePlainKernel) {
  using enum DType;
  const auto types = {Bool, Int8, UInt8, Int16, Int32, UInt32, Int64, Float16, Float32, Float64};
  for (const DType from : types) {
    for (const DType to : types) {
      if (from == to || (from == Float64 && to == Float16)) continue;
      expect_like_plain({1, "Pointwise", 0}, [&](Sketch& s) {
        return cast(s.b, s.input(all_kinds_of_numbers(s).cast(from)), to);
      });
    }
  }
}

TEST(Pointwise, HalvesAreRoundedToEven) {
  expect_like_plain({12, "Pointwise", 0}, [](Sketch& s) {
    const Cast narrow{s.one_of({DType::Float16, DType::BFloat16}), s.chance(0.3)};
    return s.b.add(narrow, {s.input(all_kinds_of_numbers(s))});
  });
}

}  // namespace
}  // namespace axil::cpu
