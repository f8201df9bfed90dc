#include "ops/text/text.h"
#include "ops/text/ngrams.h"

#include <algorithm>

#include "formats/onnx/operators.h"
#include "ops/movement/indexing.h"

namespace axil::onnx {
namespace {

Values join_text(OnnxNode& node) { return {node.in().apply(ops::JoinText{}, {node.in(1)})}; }

Values match(OnnxNode& node) { return {node.in().apply(ops::MatchText(node.text("pattern", "")))}; }

Values split_text(OnnxNode& node) {
  return node.builder().add_multi(ops::SplitText{node.text("delimiter", ""), node.integer("maxsplit", -1)},
                                  {node.in()});
}

Values normalize(OnnxNode& node) {
  // These languages have their own rules for the case of "i".
  const std::string locale = node.text("locale", "");
  if (locale.starts_with("tr") || locale.starts_with("az") || locale.starts_with("lt"))
    refuse("locale {}", quote(locale));

  const Expr input = node.in();
  check(input.rank() == 1 || input.rank() == 2, "it needs one row of words, but the input has shape {}",
        input.shape());
  Expr words = input.reshape({input.dim(-1)});
  const bool is_case_sensitive = node.flag("is_case_sensitive");
  if (const std::vector<std::string> stopwords = node.texts("stopwords"); !stopwords.empty()) {
    const auto folded = [&](const Expr& x) {
      return is_case_sensitive ? x : x.apply(ops::ChangeCase{false, locale});
    };
    const Expr matches = equal(folded(words), folded(node.vector(stopwords)).unsqueeze({1}));
    words = words.gather((~matches.reduce(ReduceKind::Max, {0})).flat().apply(ops::NonZero{}).flat(), 0);
  }
  const auto upper = node.choice<std::optional<bool>>(
      "case_change_action", {{"NONE", std::nullopt}, {"LOWER", false}, {"UPPER", true}});
  if (upper) words = words.apply(ops::ChangeCase{*upper, locale});
  words = words.pad(0, 0, 1 - min(words.dim(0), 1));  // One empty word stands for none.
  return {input.rank() == 1 ? words : words.unsqueeze({0})};
}

ops::CountNgrams read_ngrams(OnnxNode& node) {
  std::vector<std::string> pool = node.texts("pool_strings");
  for (const int64_t number : node.integers("pool_int64s")) pool.push_back(std::to_string(number));
  const Integers columns = node.integers("ngram_indexes");
  Integers starts = node.integers("ngram_counts");
  starts.push_back(std::ssize(pool));
  check(!columns.empty() && starts[0] >= 0 && std::is_sorted(starts.begin(), starts.end()),
        "its ngram_counts do not fit its pool");

  const int64_t shortest = node.count("min_gram_length");
  const int64_t longest = node.count("max_gram_length");
  ops::CountNgrams::Columns known;
  auto column = columns.begin();
  for (int64_t length = 1; length < std::ssize(starts); ++length) {
    for (int64_t at = starts[length - 1]; at + length <= starts[length]; at += length, ++column) {
      check(column != columns.end(), "its pool has more n-grams than it has ngram_indexes");
      if (length >= shortest && length <= longest)
        known[{pool.begin() + at, pool.begin() + at + length}] = *column;
    }
  }
  return {std::move(known), (Dim(*std::max_element(columns.begin(), columns.end())) + 1).value(),
          node.integer("max_skip_count")};
}

Values tf_idf(OnnxNode& node) {
  enum class Mode : uint8_t { Counts, Presence, WeightedCounts };
  const auto mode = node.choice<Mode>(
      "mode", {{"TF", Mode::Counts}, {"IDF", Mode::Presence}, {"TFIDF", Mode::WeightedCounts}});
  const Expr words = node.in().cast(DType::String);
  Expr y = (words.rank() < 2 ? words.flat().unsqueeze({0}) : words).apply(read_ngrams(node));
  if (mode == Mode::Presence) y = minimum(y, 1);
  if (const std::vector<float> weights = node.reals("weights"); mode != Mode::Counts && !weights.empty()) {
    y = y * node.vector(weights);
  }
  return {words.rank() < 2 ? y.squeeze({0}) : y};
}

}  // namespace

void add_text_operators(Operators& operators) {
  operators.add({
      {"RegexFullMatch", match},
      {"StringConcat", join_text, Keeps::DType},
      {"StringNormalizer", normalize, Keeps::Rank},
      {"StringSplit", split_text, Keeps::DType},
      {"TfIdfVectorizer", tf_idf},
  });
}

}  // namespace axil::onnx
