#include <gtest/gtest.h>

#include <cfloat>

#include "cpu/against_plain.h"
#include "cpu/gemm/recurrent_split.h"
#include "ops/expr.h"
#include "ops/layers/matmul.h"
#include "ops/layers/normalize.h"
#include "ops/layers/rnn.h"
#include "ops/layers/rotary.h"
#include "ops/movement/indexing.h"

namespace axil::cpu {
namespace {

using namespace ops;

TEST(Attention, TakesAnySizesAndMasks) {
  expect_like_plain({40, "FlashAttention", 4e-6}, [](Sketch& s) {
    const int64_t batch = s.between(1, 2);
    const int64_t heads = s.between(1, 3);
    const int64_t queries = s.awkward_size(s.one_of({2, 50, 150}));
    const int64_t keys = s.awkward_size(s.one_of({40, 600}));
    const int64_t depth = s.awkward_size(70);
    const auto by_heads = [&](int64_t length, int64_t width) {
      return swapaxes(s.b, s.input({batch, length, heads, width}, 2), 1, 2);
    };
    Value mask;
    if (s.chance(0.6)) {
      const Tensor bias = s.evenly({batch, 1, s.chance(0.5) ? queries : 1, keys}, -2, 2);
      const double hidden = s.one_of({0.3, 0.98});
      for (float& value : std::span(bias.data<float>(), bias.size()))
        value = s.chance(hidden) ? -HUGE_VALF : value;
      mask = s.input(bias);
    }
    return s.b.add(
        Attention{1 / std::sqrt(depth), s.chance(0.5)},
        {by_heads(queries, depth), by_heads(keys, depth), by_heads(keys, s.awkward_size(70)), mask});
  });
}

TEST(Attention, TakesBoundsFillsCapsAndSinks) {
  expect_like_plain({60, "FlashAttention", 4e-6}, [](Sketch& s) {
    const int64_t queries = s.awkward_size(s.one_of({3, 150}));
    const int64_t keys = s.awkward_size(400);
    const auto perhaps = [&](const Shape& shape, double low, double high, DType dtype) {
      return s.chance(0.5) ? s.input(s.evenly(shape, low, high, dtype)) : Value{};
    };
    const auto last = static_cast<double>(keys);
    return s.b.add(
        Attention{0.5, true, s.one_of({-HUGE_VAL, -3.0}), s.one_of({0.0, 1.5})},
        {s.input({2, queries, 9}), s.input({2, keys, 9}), s.input({2, keys, 5}),
         perhaps({keys}, -2, 2, DType::Float32), perhaps({queries, keys}, 0, 1, DType::Bool),
         perhaps({2, s.one_of<int64_t>({1, queries}), 1}, -3, last / 2, DType::Int64),
         perhaps({queries, 1}, last / 3, last + 3, DType::Int64), perhaps({2, 1, 1}, -2, 4, DType::Float32)});
  });
}

/// Scores for two samples of three heads, whose axes are joined, split or split further on the way.
class SpeltScores {
 public:
  SpeltScores(Sketch& s, int64_t queries, int64_t keys) : s_(s), matrix_{queries, keys}, batch_(any_batch()) {
    scores_ = matmul(operand(queries, 8), operand(keys, 8).swapaxes(-1, -2)) * 0.5;
    if (s.chance(0.3)) scores_ = scores_ * broadcast({1, 1}, 0.5, 2);
    if (s.chance(0.3)) scores_ = (scores_ / 3).apply(UnaryKind::Tanh) * 3;
    add_biases();
    if (s.chance(0.3)) scores_ = scores_ / 2;
    if (s.chance(0.5)) {
      const expr::Expr mask = broadcast(matrix_, 0, 1, DType::Bool);
      scores_ = s.chance(0.5) ? where(mask, scores_, -FLT_MAX) : where(mask, -2, scores_);
    }
    add_biases();
    scores_ = scores_.apply(Softmax{scores_.rank() - 1});
    regroup();
  }

  expr::Expr weights() const { return scores_; }
  expr::Expr operand(int64_t rows, int64_t columns) const {
    return expr::Expr(s_.b, s_.input({2, 3, rows, columns}))
        .reshape(to_dims(stacked(batch_, {rows, columns})));
  }

 private:
  static Shape stacked(Shape batch, const Shape& matrix) {
    batch.insert(batch.end(), matrix.begin(), matrix.end());
    return batch;
  }
  Shape any_batch() const { return s_.one_of({Shape{6}, Shape{2, 3}, Shape{1, 2, 3}}); }

  expr::Expr broadcast(const Shape& matrix, double low, double high, DType dtype = DType::Float32) const {
    Shape shape = stacked(batch_, matrix);
    for (int64_t& size : shape) size = s_.chance(0.3) ? 1 : size;
    shape.erase(shape.begin(), shape.begin() + s_.between(0, 1));
    return {s_.b, s_.input(s_.evenly(shape, low, high, dtype))};
  }
  void regroup() {
    if (s_.chance(0.5)) batch_ = any_batch();
    scores_ = scores_.reshape(to_dims(stacked(batch_, matrix_)));
  }
  void add_biases() {
    for (int i = s_.between(0, 2); i > 0; --i) {
      regroup();
      const expr::Expr bias = broadcast(matrix_, -2, 2);
      scores_ = s_.chance(0.5) ? scores_ + bias : bias + scores_;
    }
  }

  Sketch& s_;
  Shape matrix_;
  Shape batch_;
  expr::Expr scores_;
};

TEST(Attention, IsRecognisedInAnySpelling) {
  expect_like_plain({60, "FlashAttention", 4e-6}, [](Sketch& s) -> Value {
    const int64_t keys = s.between(2, 20);
    const SpeltScores scores(s, s.between(2, 20), keys);
    if (s.chance(0.7)) return matmul(scores.weights(), scores.operand(keys, 5));
    return matmul(scores.operand(5, keys), scores.weights().swapaxes(-1, -2));
  });
}

TEST(Attention, TakesWindowsThatMoveEitherWay) {
  expect_like_plain({8, "FlashAttention", 4e-6}, [](Sketch& s) {
    const auto by_heads = [&](int64_t length) { return swapaxes(s.b, s.input({length, 2, 8}), 0, 1); };
    const int64_t step = s.one_of({-2, 2});
    std::vector<int64_t> firsts(200);
    for (int64_t i = 0; i < 200; ++i) firsts[i] = (step > 0 ? 0 : 400) + step * i;
    const Value first = s.input(Tensor::of({200, 1}, firsts));
    return s.b.add(
        Attention{0.5},
        {by_heads(200), by_heads(450), by_heads(450), {}, {}, first, add(s.b, first, s.between(1, 50))});
  });
}

TEST(Attention, ReadsOneRowOfAMaskThatWasExpandedToAll) {
  expect_like_plain({2, "float32[2,1,1,30]", 4e-6}, [](Sketch& s) {
    const Value shown = s.input(s.evenly({2, 1, 1, 30}, 0, 1, DType::Int64));
    const Value hidden = sub(s.b, cast(s.b, expand(s.b, shown, {2, 1, 30, 30}), DType::Float32), 1.0);
    const Value x = s.input({2, 3, 30, 8});
    return s.b.add(Attention{0.5}, {x, x, x, mul(s.b, hidden, 1e30)});
  });
}

TEST(Attention, StoresWeightsThatAreAnOutputToo) {
  expect_like_plain({8, "ProductSoftmax", 4e-6}, [](Sketch& s) {
    const int64_t keys = 256 + s.awkward_size(300);
    const int64_t depth = s.awkward_size(20);
    const Value q = swapaxes(s.b, s.input({2, 20 + s.awkward_size(90), 2, depth}), 1, 2);
    const Value weights = s.b.add(Softmax{3}, {matmul(s.b, q, s.input({s.one_of({1, 2}), 2, depth, keys}))});
    s.output(weights);
    return matmul(s.b, weights, s.input({2, 2, keys, 3}));
  });
}

TEST(GatheredProduct, TakesAnyIndicesAndRepeatedTables) {
  expect_like_plain({20, "GatheredProduct"}, [](Sketch& s) {
    const int64_t rows = s.awkward_size(90);
    const int64_t depth = s.awkward_size(40);
    const int columns = s.between(1, 300);
    const int lowest = s.between(-columns, columns - 1);
    const Shape chosen{s.one_of({1, 6}), rows, s.awkward_size(50)};
    const Value indices = s.input(s.evenly(chosen, lowest, s.between(lowest, columns - 1), DType::Int64));
    const Value table = s.chance(0.5) ? s.input({s.one_of({1, 6}), columns, depth})
                                      : tile(s.b, s.input({3, columns, depth}), {2, 1, 1});
    const Value all = matmul(s.b, s.input({6, rows, depth}), swapaxes(s.b, table, 1, 2));
    return s.b.add(GatherElements{2}, {all, expand(s.b, indices, {6, rows, chosen[2]})});
  });
}

TEST(Attention, SharesKeysAmongTheHeadsOfAGroup) {
  expect_like_plain({24, "FlashAttention", 4e-6}, [](Sketch& s) {
    const int64_t groups = s.between(1, 2);
    const int64_t heads = s.between(1, 4);
    const int64_t queries = s.one_of({1, 1, 1, 3, 9});
    const int64_t keys = s.awkward_size(s.one_of({40, 400}));
    const int64_t depth = s.awkward_size(70);
    const auto last = static_cast<double>(keys);
    const auto perhaps = [&](int64_t columns, double low, double high, DType dtype) {
      const Shape shape{2, 1, s.chance(0.5) ? heads : 1, 1, columns};
      return s.chance(0.4) ? s.input(s.evenly(shape, low, high, dtype)) : Value{};
    };
    return s.b.add(Attention{0.3, true, -3, s.one_of({0.0, 1.5})},
                   {s.input({2, groups, heads, queries, depth}), s.input({2, groups, 1, keys, depth}),
                    s.input({2, groups, 1, keys, s.awkward_size(90)}), perhaps(keys, -2, 2, DType::Float32),
                    perhaps(keys, 0, 1, DType::Bool), perhaps(1, -3, last / 2, DType::Int64),
                    perhaps(1, last / 3, last + 3, DType::Int64), perhaps(1, -2, 4, DType::Float32)});
  });
}

TEST(Rotary, TakesAnyPairsAndTables) {
  expect_like_plain({20, "RowRotary"}, [](Sketch& s) {
    const int64_t pairs = s.awkward_size(40);
    const int64_t tokens = s.between(1, 5);
    const Value x = swapaxes(s.b, s.input({2, tokens, 3, 2 * pairs + s.one_of({0, 0, 5})}), 1, 2);
    const Shape table{s.one_of({1, 2}), 1, tokens, pairs * s.between(1, 2)};
    return s.b.add(Rotary{pairs, s.chance(0.5)}, {x, s.input(table), s.input(table)});
  });
}

TEST(Attention, SkipsOnlyKeysThatHaveNoWeight) {
  expect_like_plain({30, "FlashAttention", 4e-6}, [](Sketch& s) {
    const int64_t queries = s.awkward_size(s.one_of({3, 150}));
    const int64_t keys = s.awkward_size(300);
    const int64_t rows = s.chance(0.7) ? queries : 1;
    const bool is_causal = s.chance(0.5);
    const int64_t unpadded = s.between(0, keys);
    const float hidden = s.one_of({-HUGE_VALF, -FLT_MAX, -1e30F, -1e4F});
    const Tensor bias = Tensor::zeros(DType::Float32, {rows, keys});
    for (int64_t row = 0; row < rows; ++row) {
      // A row that is all hidden by a finite number weighs every key alike.
      const int64_t visible = hidden < -1e4F && s.chance(0.01) ? 0
                              : is_causal                      ? std::min(row + 1, keys)
                                                               : std::max<int64_t>(unpadded, 1);
      std::fill_n(bias.data<float>() + row * keys + visible, keys - visible, hidden);
    }
    return s.b.add(Attention{0.25, s.chance(0.5)},
                   {s.input({2, queries, 16}), s.input({2, keys, 16}), s.input({2, keys, 8}), s.input(bias)});
  });
}

TEST(Attention, TurnsToHiddenKeysIfTheOthersScoreLower) {
  expect_like_plain({4, "FlashAttention"}, [](Sketch& s) {
    const auto column = [&](float first, float second) {
      return s.input(Tensor::of({2, 1}, std::vector{first, second}));
    };
    const Value keys = column(s.one_of({-HUGE_VALF, -4e30F}), 0);
    const Value mask = swapaxes(s.b, column(0, -1e30F), 0, 1);
    return s.b.add(Attention{1}, {s.input(s.evenly({8, 1}, 1, 2)), keys, column(1, 2), mask});
  });
}

TEST(Gemm, ComputesOnlyTheTokenThatIsTaken) {
  expect_like_plain({12, "float32[1,1,77]", 4e-6}, [](Sketch& s) {
    const int axis = s.between(0, 1);
    Shape shape{1, 1, 24};
    shape[axis] = s.between(2, 9);
    const auto norm = [&](Value x) { return s.b.add(Norm{2, 1e-5}, {x, s.weights({24}), s.weights({24})}); };
    const Value x = add(s.b, s.input(shape), s.input(s.one_of({shape, Shape{24}, Shape{1, 1, 24}})));
    const Value hidden = unary(s.b, UnaryKind::Gelu, matmul(s.b, norm(x), s.weights({24, 77})));
    const Value y = norm(add(s.b, x, matmul(s.b, hidden, s.weights({77, 24}))));
    return slice(s.b, y, axis, s.between(0, shape[axis] - 1), 1);
  });
}

TEST(Recur, TakesAnyCellDirectionAndLengths) {
  expect_like_plain({40, "Recur", 4e-6}, [](Sketch& s) {
    const Rnn rnn{
        .cell = s.one_of({Rnn::Cell::Lstm, Rnn::Cell::Gru}),
        .direction = s.one_of({Rnn::Direction::Forward, Rnn::Direction::Reverse, Rnn::Direction::Both}),
        .reset_after_product = s.chance(0.5)};
    const Shape x{s.between(1, 9), s.between(1, 8), s.awkward_size(40)};
    const int64_t hidden = s.awkward_size(80);
    const int64_t d = rnn.directions();
    const int64_t gates = rnn.gates() * hidden;
    const auto perhaps = [&](const Shape& shape) { return s.chance(0.6) ? s.input(shape) : Value{}; };
    const Values results =
        s.b.add_multi(rnn, {s.input(x), s.weights({d, gates, x[2]}, 0.3), s.weights({d, gates, hidden}, 0.2),
                            perhaps({d, gates}), perhaps({d, gates}),
                            s.chance(0.5) ? s.input(s.evenly({x[1]}, 0, x[0], DType::Int32)) : Value{},
                            perhaps({d, x[1], hidden}),
                            rnn.cell == Rnn::Cell::Lstm ? perhaps({d, x[1], hidden}) : Value{}});
    for (size_t i = 1; i < results.size(); ++i) s.output(results[i]);
    return results[0];
  });
}

TEST(Recur, SharesTheUnitsOfFewSequencesAmongThreads) {
  for (const DType dtype : {DType::Float32, DType::Float64}) {
    expect_like_plain({.cases = 8, .step = "Recur", .tolerance = 4e-6, .threads = 6}, [dtype](Sketch& s) {
      const Rnn rnn{.cell = s.one_of({Rnn::Cell::Lstm, Rnn::Cell::Gru}),
                    .direction = s.one_of({Rnn::Direction::Forward, Rnn::Direction::Both}),
                    .reset_after_product = s.chance(0.5)};
      const Shape x{s.between(4, 5), s.between(1, 2), 3};
      const int64_t hidden = s.between(300, 330);
      const int64_t d = rnn.directions();
      const RecurrentSizes sizes{x[0], d, x[1], rnn.gates(), hidden, 4};
      EXPECT_GT(RecurrentSplit::quickest(sizes, 6).unit_shares, 1);

      const int64_t gates = rnn.gates() * hidden;
      const auto weights = [&](const Shape& shape) {
        return s.b.constant(s.evenly(shape, -0.1, 0.1, dtype));
      };
      const bool is_lstm = rnn.cell == Rnn::Cell::Lstm;
      const Values results = s.b.add_multi(
          rnn, {s.input(s.evenly(x, -1, 1, dtype)), weights({d, gates, x[2]}), weights({d, gates, hidden}),
                weights({d, gates}), weights({d, gates}), s.input(s.evenly({x[1]}, 2, x[0], DType::Int32)),
                weights({d, x[1], hidden}), is_lstm ? weights({d, x[1], hidden}) : Value{},
                is_lstm && s.chance(0.5) ? weights({d, 3 * hidden}) : Value{}});
      for (size_t i = 1; i < results.size(); ++i) s.output(results[i]);
      return results[0];
    });
  }
}

TEST(Recur, TakesPeepholesClipsAnyFunctionAndFloat64) {
  for (const auto& [dtype, tolerance] : {std::pair{DType::Float32, 4e-6}, {DType::Float64, 1e-13}}) {
    expect_like_plain({50, "Recur", tolerance}, [dtype = dtype](Sketch& s) {
      using enum Unary::Kind;
      Rnn rnn{.cell = s.one_of({Rnn::Cell::Simple, Rnn::Cell::Gru, Rnn::Cell::Lstm}),
              .direction = s.one_of({Rnn::Direction::Forward, Rnn::Direction::Both}),
              .clip = s.one_of({0.0, 0.7}),
              .reset_after_product = s.chance(0.5)};
      const bool is_lstm = rnn.cell == Rnn::Cell::Lstm;
      rnn.coupled_gates = is_lstm && s.chance(0.3);
      const int64_t d = rnn.directions();
      for (int64_t i = s.chance(0.6) ? d * std::max<int64_t>(rnn.gates() - 1, 1) : 0; i > 0; --i)
        rnn.activations.push_back({s.one_of({Sigmoid, Tanh, HardSigmoid, Softsign, Relu}), 0.2, 0.5});

      const Shape x{s.between(1, 7), s.between(1, 5), s.awkward_size(20)};
      const int64_t hidden = s.awkward_size(40);
      const int64_t gates = rnn.gates() * hidden;
      const auto weights = [&](const Shape& shape) {
        return s.b.constant(s.evenly(shape, -0.2, 0.2, dtype));
      };
      return s.b.add_multi(rnn, {s.input(s.evenly(x, -1, 1, dtype)),
                                 weights({d, gates, x[2]}),
                                 weights({d, gates, hidden}),
                                 weights({d, gates}),
                                 weights({d, gates}),
                                 {},
                                 weights({d, x[1], hidden}),
                                 {},
                                 is_lstm && s.chance(0.6) ? weights({d, 3 * hidden}) : Value{}})[0];
    });
  }
}

}  // namespace
}  // namespace axil::cpu
