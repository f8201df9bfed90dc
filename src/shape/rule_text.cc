// The wording of rules on sizes.
#include <algorithm>

#include "base/error.h"
#include "shape/rules.h"

namespace axil {
namespace {

using Relation = Condition::Relation;

/// One way to meet a rule.
struct Clause {
  std::string formula;
  std::string predicate;  ///< Completes "H is ...".
  Postfix postfix;
};

Postfix combined(Postfix a, const char* operation, const Postfix& b) {
  if (a.empty()) return b;
  a.insert(a.end(), b.begin(), b.end());
  a.push_back({PostfixToken::Kind::Operator, operation});
  return a;
}

/// `lowest` is the least size that the other rules allow.
Clause range_clause(const Dim& symbol, Interval range, int64_t lowest) {
  const auto [low, high] = range;
  const Condition from{Relation::AtLeast, symbol, low};
  const Condition to{Relation::AtMost, symbol, high};
  const Postfix both = combined(to_postfix(from), "*", to_postfix(to));
  if (low == high) return {str("{} == {}", symbol, low), str("{}", low), both};
  if (high == Dim::kMaxSymbol) return {to_string(from), str("at least {}", low), to_postfix(from)};
  if (low == lowest) return {to_string(to), str("at most {}", high), to_postfix(to)};
  return {str("{} <= {} <= {}", low, symbol, high),
          low + 1 == high ? str("{} or {}", low, high) : str("from {} to {}", low, high), both};
}

/// The first remainder, if they follow each other around the modulus without a gap.
std::optional<int64_t> start_of_run(const SizeSet& sizes) {
  std::vector<int64_t> starts = sizes.remainders;
  std::erase_if(starts, [&](int64_t each) { return sizes.has_remainder_of(each + sizes.modulus - 1); });
  return starts.size() == 1 ? std::optional(starts[0]) : std::nullopt;
}

std::string run_text(int64_t first, int64_t count, int64_t modulus) {
  const int64_t last = first + count - 1;
  std::string multiple = modulus == 2 ? "even" : str("a multiple of {}", modulus);
  if (count == 1 && first == 0) return multiple;
  if (count == 1) return modulus == 2 ? "odd" : str("{} more than {}", first, multiple);
  if (first == 0) return str("{} or up to {} more", multiple, last);
  if (last == modulus) return str("{} or up to {} less", multiple, count - 1);
  if (last > modulus) return str("from {} below to {} above {}", modulus - first, last - modulus, multiple);
  return str("{} to {} more than {}", first, last, multiple);
}

Clause remainder_clause(const Dim& symbol, const SizeSet& sizes) {
  constexpr int64_t kMostListed = 4;
  const int64_t modulus = sizes.modulus;
  const int64_t count = std::ssize(sizes.remainders);
  const std::optional<int64_t> first = start_of_run(sizes);
  if (first && count > kMostListed) {
    const Dim moved = symbol + (modulus - *first) % modulus;
    const std::string dividend = moved == symbol ? to_string(symbol) : str("({})", moved);
    return {str("{} % {} < {}", dividend, modulus, count), run_text(*first, count, modulus),
            to_postfix(Condition{Relation::AtMost, mod(moved, modulus), count - 1})};
  }
  Clause clause;
  std::string list;
  for (const int64_t remainder : sizes.remainders) {
    list += str("{}{}", list.empty() ? "" : ", ", remainder);
    const Condition leaves_it{Relation::Equal, mod(symbol, modulus), remainder};
    clause.postfix = combined(std::move(clause.postfix), "or", to_postfix(leaves_it));
  }
  clause.formula = str("{} % {} {}", symbol, modulus, count == 1 ? "== " + list : "in (" + list + ")");
  clause.predicate =
      first ? run_text(*first, count, modulus) : str("a multiple of {} plus one of {}", modulus, list);
  return clause;
}

/// The largest size below the range that has one of its remainders. Negative if there is none.
int64_t step_below_range(const SizeSet& sizes) {
  int64_t size = sizes.range.low - 1;
  while (size >= 0 && !sizes.has_remainder_of(size)) --size;
  return size;
}

/// The sizes within the range, apart from its upper end if there is a modulus.
Clause main_clause(const Dim& symbol, const SizeSet& sizes) {
  if (sizes.modulus == 1) return range_clause(symbol, sizes.range, -1);
  Clause clause = remainder_clause(symbol, sizes);
  int64_t refused = sizes.range.low - 1;
  while (refused >= sizes.lowest() && (!sizes.has_remainder_of(refused) || sizes.contains(refused)))
    --refused;
  if (refused < sizes.lowest()) return clause;
  const Condition from{Relation::AtLeast, symbol, sizes.range.low};
  return {str("{} and {}", clause.formula, from), str("{} from {} on", clause.predicate, sizes.range.low),
          combined(clause.postfix, "*", to_postfix(from))};
}

/// For a set that has gaps, or is narrow.
SizeRule pattern_rule(const Dim& symbol, const SizeSet& sizes) {
  Clause whole = main_clause(symbol, sizes);
  for (const Interval& range : sizes.smaller) {
    const Clause other = range_clause(symbol, range, sizes.lowest());
    whole.formula += " or " + other.formula;
    whole.predicate += (whole.predicate.find(' ') == std::string::npos ? " or " : ", or ") + other.predicate;
    whole.postfix = combined(std::move(whole.postfix), "or", other.postfix);
  }
  return {whole.formula, str("{} is {}", symbol, whole.predicate), whole.postfix, symbol.symbols()};
}

}  // namespace

SizeRule rule_for(const Condition& condition) {
  SizeRule rule{to_string(condition), to_string(condition), to_postfix(condition), condition.symbols()};
  const auto& [relation, left, right] = condition;
  if (relation == Relation::EqualOrOne) rule.text = str("{} is {} or 1", left, right);
  if (relation == Relation::Broadcastable) rule.text = str("{} and {} are equal, or one is 1", left, right);
  return rule;
}

std::vector<SizeRule> rules_for(const SizeSet& sizes, std::span<const Condition> conditions) {
  const std::string name = conditions[0].symbols()[0];
  const Dim symbol = Dim::symbol(name);
  std::vector<SizeRule> rules;
  // The source of a rule is a condition that fails at a size which that rule is there to refuse.
  const auto add = [&](SizeRule rule, int64_t refused) {
    const Bindings at{{name, std::min(refused, Dim::kMaxSymbol)}};
    const auto source =
        std::ranges::find_if(conditions, [&](const Condition& each) { return !each.holds(at); });
    rule.source = source == conditions.end() ? 0 : source - conditions.begin();
    rules.push_back(std::move(rule));
  };
  const auto [low, high] = sizes.range;
  if (sizes.lowest() == high) {
    add(rule_for({Relation::Equal, symbol, high}), high + 1);
    return rules;
  }

  const bool has_smaller = !sizes.smaller.empty();
  constexpr int64_t kNarrowRange = 64;
  if (!has_smaller && sizes.modulus == 1 && low > 1 && high - low < kNarrowRange) {
    add(pattern_rule(symbol, sizes), high + 1);
    return rules;
  }
  const int64_t too_small = has_smaller ? sizes.lowest() - 1 : step_below_range(sizes);
  if (too_small >= 0)
    add(rule_for({Relation::AtLeast, symbol, too_small == 0 ? 1 : sizes.lowest()}), too_small);
  if (has_smaller || sizes.modulus > 1) {
    const int64_t step = sizes.modulus > 1 ? 1 : -1;
    int64_t gap = low;
    while (sizes.contains(gap)) gap += step;
    add(pattern_rule(symbol, sizes), gap);
  }
  if (high < Dim::kMaxSymbol && (sizes.modulus > 1 || !has_smaller))
    add(rule_for({Relation::AtMost, symbol, high}), high + sizes.modulus);
  return rules;
}

}  // namespace axil
