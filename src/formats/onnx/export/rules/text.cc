#include "ops/text/text.h"
#include "ops/text/ngrams.h"

#include <algorithm>

#include "formats/onnx/export/site.h"
#include "ops/text/hash.h"
#include "ops/text/tokenize.h"

namespace axil::onnx {
namespace {

Values join_text(Site& site, const ops::JoinText& /*op*/) {
  site.need(20, "StringConcat");
  return site.emit("StringConcat", site.inputs());
}

Values match(Site& site, const ops::MatchText& op) {
  site.need(20, "RegexFullMatch");
  return site.emit("RegexFullMatch", site.inputs(), {{"pattern", op.pattern()}});
}

Values split_text(Site& site, const ops::SplitText& op) {
  site.need(20, "StringSplit");
  AttributeList attributes;
  if (!op.delimiter.empty()) attributes.emplace_back("delimiter", op.delimiter);
  if (op.max_splits >= 0) attributes.emplace_back("maxsplit", op.max_splits);
  return site.emit("StringSplit", site.inputs(), attributes);
}

/// StringNormalizer takes one row of at least one word.
Values change_case(Site& site, const ops::ChangeCase& op) {
  const Dim count = site.in().size();
  const Expr words = site.in().flat().pad(0, 0, 1 - min(count, 1));
  AttributeList attributes{{"case_change_action", op.upper ? "UPPER" : "LOWER"}, {"is_case_sensitive", 1}};
  if (!op.locale.empty()) attributes.emplace_back("locale", op.locale);
  const Expr changed = site.emit(Type{DType::String, words.shape()}, "StringNormalizer", {words}, attributes);
  return {changed.slice(0, 0, count).reshape(site.shape())};
}

Values count_ngrams(Site& site, const ops::CountNgrams& op) {
  if (op.known().empty()) return {site.scalar(0, DType::Float32).expand(site.shape())};
  const auto [shortest, longest] =
      std::ranges::minmax_element(op.known(), {}, [](const auto& entry) { return entry.first.size(); });
  Names pool;
  Integers starts;
  Integers columns;
  for (size_t length = 1; length <= longest->first.size(); ++length) {
    starts.push_back(std::ssize(pool));
    for (const auto& [words, column] : op.known()) {
      if (words.size() != length) continue;
      pool.insert(pool.end(), words.begin(), words.end());
      columns.push_back(column);
    }
  }
  // ONNX's result ends with the last column that is in use.
  const int64_t used = std::ranges::max(columns) + 1;
  const Expr counts =
      site.emit(Type{DType::Float32, Dims{site.shape()[0], used}}, "TfIdfVectorizer", site.inputs(),
                {{"mode", "TF"},
                 {"min_gram_length", std::ssize(shortest->first)},
                 {"max_gram_length", std::ssize(longest->first)},
                 {"max_skip_count", op.max_skip()},
                 {"pool_strings", pool},
                 {"ngram_counts", starts},
                 {"ngram_indexes", columns}});
  return {counts.pad(1, 0, op.columns() - used)};
}

/// No standard operator finds the matches of a pattern.
Values tokenize(Site& site, const ops::Tokenize& op) {
  using enum ops::Tokenize::Mode;
  const ops::Tokenize::Rules& rules = op.rules();
  const Attribute patterns =
      rules.mode == Matches ? Attribute("tokenexp", rules.patterns[0])
                            : Attribute("separators", rules.mode == Characters ? Names{""} : rules.patterns);
  return site.emit("com.microsoft.Tokenizer", site.inputs(),
                   {patterns,
                    {"mincharnum", rules.least_characters},
                    {"pad_value", rules.padding},
                    {"mark", rules.marks_ends ? 1 : 0}});
}

Values hash(Site& site, const ops::MurmurHash& op) {
  return site.emit("com.microsoft.MurmurHash3", site.inputs(),
                   {{"seed", int64_t{op.seed}}, {"positive", op.is_signed ? 0 : 1}});
}

constexpr Rule kTextRules[] = {rule<join_text>(),   rule<match>(),        rule<split_text>(),
                               rule<change_case>(), rule<count_ngrams>(), rule<tokenize>(),
                               rule<hash>()};

}  // namespace

std::span<const Rule> text_rules() { return kTextRules; }

}  // namespace axil::onnx
