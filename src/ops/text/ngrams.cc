#include "ops/text/ngrams.h"

#include <algorithm>
#include <unordered_map>

#include "base/budget.h"
#include "base/watch.h"
#include "graph/inference.h"

namespace axil::ops {

/// The n-grams by their words' numbers, so that each word of the input is hashed once.
struct CountNgrams::Trie {
  static constexpr int64_t kNone = -1;

  /// Where some first words lead.
  struct Prefix {
    int64_t number = 0;      ///< Zero for no words.
    int64_t column = kNone;  ///< If they are an n-gram themselves.
  };

  explicit Trie(Columns given) : known(std::move(given)) {
    for (const auto& [words, column] : known) {
      for (const std::string& word : words) numbers.emplace(word, std::ssize(numbers));
    }
    for (const auto& [words, column] : known) {
      Prefix none;
      Prefix* prefix = &none;
      for (const std::string& word : words)
        prefix = &steps.emplace(key(*prefix, numbers.at(word)), Prefix{std::ssize(steps) + 1}).first->second;
      prefix->column = column;
    }
  }

  int64_t key(const Prefix& prefix, int64_t word) const { return prefix.number * std::ssize(numbers) + word; }

  int64_t number_of(std::string_view word) const {
    const auto found = numbers.find(word);
    return found != numbers.end() ? found->second : kNone;
  }

  /// Counts the n-grams that start at words[start], and take every `spacing`th word from there.
  void count(const Elements<int64_t>& words, int64_t start, int64_t spacing, float* counts) const {
    Prefix prefix;
    for (int64_t at = start; at < std::ssize(words) && words[at] != kNone; at += spacing) {
      const auto next = steps.find(key(prefix, words[at]));
      if (next == steps.end()) return;
      prefix = next->second;
      // A single word is counted once, not for each spacing.
      if (prefix.column != kNone && (spacing == 1 || at != start)) ++counts[prefix.column];
    }
  }

  Columns known;
  std::unordered_map<std::string_view, int64_t> numbers;
  std::unordered_map<int64_t, Prefix> steps;
};

CountNgrams::CountNgrams(Columns known, int64_t columns, int64_t max_skip)
    : trie_(std::make_shared<const Trie>(std::move(known))), columns_(columns), max_skip_(max_skip) {}

const CountNgrams::Columns& CountNgrams::known() const { return trie_->known; }

Types CountNgrams::infer(Inference& in) const {
  in.expect_dtype(0, DType::String, "the input");
  const Dims& shape = in.shape(0);
  check(shape.size() == 2, "it needs rows of words, but the input has shape {}", shape);
  for (const auto& [words, column] : known()) {
    check(column >= 0 && column < columns_, "column {} is outside the {} columns of the result", column,
          columns_);
  }
  return {{DType::Float32, Dims{shape[0], columns_}}};
}

void CountNgrams::run(const Call& call) const {
  const int64_t length = call.in().dim(1);
  std::fill_n(call.out().data<float>(), call.out().size(), 0.0F);
  Elements<int64_t> words(length);
  for (int64_t row = 0; row < call.in().dim(0); ++row) {
    const std::span texts(call.in().data<std::string>() + row * length, length);
    std::ranges::transform(texts, words.begin(),
                           [&](const std::string& text) { return trie_->number_of(text); });
    for (int64_t skip = 0; skip <= max_skip_ && skip < length; ++skip) {
      for (int64_t start = 0; start < length; ++start) {
        checkpoint();
        trie_->count(words, start, skip + 1, call.out().data<float>() + row * columns_);
      }
    }
  }
}

}  // namespace axil::ops
