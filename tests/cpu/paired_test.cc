// Lowering chooses products in pairs only on some CPUs, so these tests call the kernel itself.
#include <gmock/gmock.h>

#include <cfloat>
#include <cmath>

#include "kernels/gemm/gemm.h"
#include "kernels/target.h"
#include "support/cases.h"
#include "support/dice.h"
#include "support/instruction_sets.h"

namespace axil::kernels {
namespace {

struct Product {
  Product(Dice& dice, int64_t rows, int64_t depth, int64_t columns)
      : a(dice.evenly({rows, depth}, dice.one_of({-1, 0}), 1)),
        b(dice.evenly({depth, columns}, -0.1, 0.1)),
        bias(dice.evenly({columns}, 0, 0)) {}

  int64_t rows() const { return a.dim(0); }
  int64_t depth() const { return a.dim(1); }
  int64_t columns() const { return b.dim(1); }
  float& a_at(int64_t row, int64_t k) const { return a.data<float>()[row * depth() + k]; }
  float& b_at(int64_t k, int64_t column) const { return b.data<float>()[k * columns() + column]; }

  /// In blocks of this many rows.
  std::vector<float> in_pairs(int64_t block_rows) const {
    const MatrixLayout layout{depth(), columns(), element, true};
    const Tensor packed = Tensor::empty(element, {layout.size()});
    layout.pack(b.data<float>(), columns(), 1, packed.bytes());
    std::vector<float> c(rows() * columns());
    GemmBlock whole{.depth = depth(),
                    .a = a.data<float>(),
                    .a_stride = depth(),
                    .c = c.data(),
                    .c_stride = columns(),
                    .bias = bias.data<float>()};
    layout.aim(whole, Weights(packed.bytes(), element));
    for (int64_t row = 0; row < rows(); row += block_rows)
      multiply_in_slices(part_of(whole, {0, row, std::min(block_rows, rows() - row), 0, columns()}));
    return c;
  }

  /// Each result is right to a few roundings of its own terms, as a plain sum is.
  void expect_right() const {
    const std::vector<float> c = in_pairs(rows());
    for (int64_t i = 0; i < std::ssize(c); ++i) {
      double sum = bias.data<float>()[i % columns()];
      double terms = std::abs(sum);
      for (int64_t k = 0; k < depth(); ++k) {
        const double term = double{a_at(i / columns(), k)} * b_at(k, i % columns());
        sum += term;
        terms += std::abs(term);
      }
      if (c[i] == sum || (std::isnan(c[i]) && std::isnan(sum))) continue;
      ASSERT_NEAR(c[i], sum, 2e-6 * terms) << "row " << i / columns() << ", column " << i % columns();
    }
  }

  Tensor a;
  Tensor b;
  Tensor bias;
  DType element = DType::Float32;
};

template <class Check>
void for_each_seed(int seeds, Check check) {
  bool has_run = false;
  for (const auto& [name, mask] : instruction_sets()) {
    hwy::SetSupportedTargetsForTest(mask);
    for (int seed = 0; seed < affordable_cases(seeds) && lanes() >= 8; ++seed) {
      SCOPED_TRACE(testing::Message() << "seed " << seed << " on " << name);
      Dice dice(seed);
      check(dice);
      has_run = true;
    }
  }
  hwy::SetSupportedTargetsForTest(0);
  if (!has_run) GTEST_SKIP() << "this CPU has no kernel for pairs";
}

Product any_product(Dice& dice) {
  return {dice, dice.awkward_size(dice.one_of({1, 5, 25})), 40 + dice.awkward_size(dice.one_of({100, 900})),
          dice.awkward_size(150)};
}

TEST(Pairs, TakeAnySizesAndElementTypes) {
  for_each_seed(30, [](Dice& dice) {
    Product product = any_product(dice);
    product.element = dice.one_of({DType::Float32, DType::Float16, DType::BFloat16});
    product.b = product.b.cast(product.element).cast(DType::Float32);
    product.bias = dice.evenly({product.columns()}, -1, 1);
    product.expect_right();
  });
}

TEST(Pairs, TakeRowsAndColumnsOfAnySize) {
  for_each_seed(12, [](Dice& dice) {
    const Product product = any_product(dice);
    for (int64_t row = 0; row < product.rows(); ++row) {
      const float size = dice.one_of({0.0F, 1e-15F, 1e-4F, 1.0F, 3e5F, 1e20F});
      for (int64_t k = 0; k < product.depth(); ++k) product.a_at(row, k) *= size;
    }
    const float largest = dice.one_of({50.0F, 1e9F});
    for (int64_t column = 0; column < product.columns(); ++column) {
      const float size = dice.one_of({0.0F, 1e-18F, 0.01F, 1.0F, largest});
      for (int64_t k = 0; k < product.depth(); ++k) product.b_at(k, column) *= size;
    }
    product.expect_right();
  });
}

TEST(Pairs, AreNotSwampedByLargeInputsWithSmallWeights) {
  for_each_seed(12, [](Dice& dice) {
    const Product product = any_product(dice);
    const double share = dice.one_of({0.01, 0.5});
    const bool has_gaps = dice.chance(0.5);
    for (int64_t k = 0; k < product.depth(); ++k) {
      if (!dice.chance(share)) continue;
      for (int64_t row = 0; row < product.rows(); ++row) product.a_at(row, k) *= 1e6F;
      for (int64_t column = 0; column < product.columns(); ++column)
        product.b_at(k, column) *= !has_gaps ? 1e-6F : column % 7 == 0 ? 0.0F : 1.0F;
    }
    product.expect_right();
  });
}

TEST(Pairs, AreNotSwampedByLargeWeightsWithSmallInputs) {
  for_each_seed(8, [](Dice& dice) {
    const Product product = any_product(dice);
    const double share = dice.one_of({0.02, 0.2});
    for (int64_t k = 0; k < product.depth(); ++k) {
      if (!dice.chance(share)) continue;
      for (int64_t row = 0; row < product.rows(); ++row) product.a_at(row, k) = 0;
      product.b_at(k, 0) *= 1e4F;
    }
    product.expect_right();
  });
}

TEST(Pairs, TakeMarkersAndNumbersThatAreNotFinite) {
  for_each_seed(16, [](Dice& dice) {
    const Product product = any_product(dice);
    const auto any_k = [&] { return dice.between(0, static_cast<int>(product.depth()) - 1); };
    for (int64_t row = 0; row < product.rows(); row += 2)
      product.a_at(row, any_k()) = dice.one_of({1e9F, -FLT_MAX, HUGE_VALF, NAN});
    if (dice.chance(0.3)) product.b_at(any_k(), 0) = dice.one_of({-HUGE_VALF, NAN});
    product.expect_right();
  });
}

TEST(Pairs, LookUpAOneHotRowExactly) {
  for_each_seed(4, [](Dice& dice) {
    const Product product(dice, 50, 50, 70);
    for (int64_t i = 0; i < product.a.size(); ++i) product.a_at(0, i) = i / 50 == i % 50 ? 1 : 0;
    EXPECT_EQ(product.in_pairs(50), product.b.to_vector<float>());
  });
}

TEST(Pairs, SumWholeNumbersExactly) {
  for_each_seed(4, [](Dice& dice) {
    const Product product = any_product(dice);
    const int64_t column = dice.between(0, static_cast<int>(product.columns()) - 1);
    std::vector<int> sums(product.rows());
    for (int64_t k = 0; k < product.depth(); ++k) {
      const int weight = dice.one_of({-1, 1, 3});
      product.b_at(k, column) = static_cast<float>(weight);
      for (int64_t row = 0; row < product.rows(); ++row) {
        const int count = dice.between(0, 4095);
        product.a_at(row, k) = static_cast<float>(count);
        sums[row] += count * weight;
      }
    }
    const std::vector<float> c = product.in_pairs(product.rows());
    for (int64_t row = 0; row < product.rows(); ++row)
      ASSERT_EQ(c[row * product.columns() + column], static_cast<float>(sums[row])) << "row " << row;
  });
}

TEST(Pairs, GiveTheSameBitsInAnyBlocksAndColumns) {
  for_each_seed(8, [](Dice& dice) {
    Product product(dice, 23, 40 + dice.awkward_size(800), dice.awkward_size(300));
    product.element = dice.one_of({DType::Float32, DType::BFloat16});
    const Tensor column = dice.evenly({product.depth(), 1}, -1, 1, product.element).cast(DType::Float32);
    product.b = column.broadcast_to(product.b.shape()).clone();
    const std::vector<float> c = product.in_pairs(product.rows());
    EXPECT_EQ(product.in_pairs(dice.one_of({1, 3, 11})), c);
    EXPECT_THAT(std::span(c).first(product.columns()), testing::Each(c[0]));
  });
}

}  // namespace
}  // namespace axil::kernels
