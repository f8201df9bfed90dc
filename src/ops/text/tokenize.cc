#include "ops/text/tokenize.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/watch.h"
#include "graph/inference.h"
#include "tensor/copy.h"

namespace axil::ops {
namespace {

using Tokens = Elements<std::string_view>;

bool is_utf8(std::string_view text) {
  static const RE2 kAnyCharacters("(?s).*");
  return RE2::FullMatch(text, kAnyCharacters);
}

bool starts_character(char byte) { return (static_cast<uint8_t>(byte) & 0xC0) != 0x80; }

int64_t count_characters(std::string_view text) { return std::ranges::count_if(text, starts_character); }

size_t next_character(std::string_view text, size_t position) {
  ++position;
  while (position < text.size() && !starts_character(text[position])) ++position;
  return position;
}

struct Match {
  size_t begin;
  size_t end;
};

std::optional<Match> find(const RE2& regex, std::string_view text, size_t from) {
  checkpoint();
  re2::StringPiece found;
  if (from >= text.size() || !regex.Match(text, from, text.size(), RE2::UNANCHORED, &found, 1))
    return std::nullopt;
  const auto begin = static_cast<size_t>(found.data() - text.data());
  return Match{begin, begin + found.size()};
}

Tokens characters(std::string_view text) {
  Tokens tokens;
  for (size_t at = 0; at < text.size(); at = next_character(text, at))
    tokens.push_back(text.substr(at, next_character(text, at) - at));
  return tokens;
}

Tokens matches(const RE2& regex, std::string_view text, int64_t least_characters) {
  Tokens tokens;
  size_t from = 0;
  while (const std::optional<Match> match = find(regex, text, from)) {
    const std::string_view token = text.substr(match->begin, match->end - match->begin);
    const bool is_kept = count_characters(token) >= least_characters;
    if (is_kept) tokens.push_back(token);
    from = is_kept ? match->end : next_character(text, match->begin);
  }
  return tokens;
}

/// A separator that matches no text takes the next character instead.
Tokens separated(const RE2& separator, const Tokens& texts, int64_t least_characters) {
  Tokens tokens;
  const auto add = [&](std::string_view token) {
    if (count_characters(token) >= least_characters) tokens.push_back(token);
  };
  for (const std::string_view text : texts) {
    size_t from = 0;
    while (const std::optional<Match> match = find(separator, text, from)) {
      add(text.substr(from, match->begin - from));
      from = std::max(match->end, next_character(text, match->begin));
    }
    if (from < text.size()) add(text.substr(from));
  }
  return tokens;
}

}  // namespace

Tokenize::Tokenize(Rules rules) : rules_(std::move(rules)) {
  RE2::Options options(RE2::Quiet);
  options.set_longest_match(true);
  for (const std::string& pattern : rules_.patterns) {
    const RE2& regex = *regexes_.emplace_back(std::make_shared<const RE2>(pattern, options));
    check(regex.ok(), "pattern {} is not valid: {}", quote(pattern), escape(regex.error()));
  }
}

Types Tokenize::infer(Inference& in) {
  in.expect_dtype(0, DType::String, "the input");
  Dims shape = in.shape(0);
  shape.push_back(in.fresh_symbol("tokens"));
  return {{DType::String, shape}};
}

std::vector<Datum> Tokenize::evaluate(DynamicCall& call) const {
  const auto tokens_of = [&](std::string_view text) {
    if (!is_utf8(text)) fail("{} is not UTF-8", quote(text));
    if (rules_.mode == Mode::Characters) return characters(text);
    if (rules_.mode == Mode::Matches) return matches(*regexes_[0], text, rules_.least_characters);
    Tokens tokens{text};
    for (const auto& separator : regexes_) tokens = separated(*separator, tokens, rules_.least_characters);
    return tokens;
  };
  spend_on_text(call.in());
  Elements<Tokens> rows;
  int64_t most = 0;
  for (const std::string& text : std::span(call.in().data<std::string>(), call.in().size()))
    most = std::max(most, std::ssize(rows.emplace_back(tokens_of(text))));
  if (rules_.marks_ends && most > 0) {
    most += 2;
    for (Tokens& row : rows) {
      row.insert(row.begin(), "\x02");
      row.emplace_back("\x03");
    }
  }

  Shape shape = call.in().shape();
  shape.push_back(most);
  const Tensor result = Tensor::empty(DType::String, shape);
  spend(result.size() * rules_.padding.size());
  std::string* next = result.data<std::string>();
  for (const Tokens& row : rows) {
    next = std::ranges::copy(row, next).out;
    next = std::fill_n(next, most - std::ssize(row), rules_.padding);
  }
  return {result};
}

}  // namespace axil::ops
