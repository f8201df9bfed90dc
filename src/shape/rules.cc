#include "shape/rules.h"

#include <algorithm>
#include <numeric>

#include "axil/error.h"
#include "shape/algebra.h"

namespace axil {
namespace {

struct Requirement {
  Condition condition;
  size_t source;
  std::vector<std::string> symbols = condition.symbols();
  int64_t weight = Algebra::weight(condition.left) + Algebra::weight(condition.right);
};

using Requirements = std::vector<Requirement>;

/// The conditions under which no min(x, c) cuts x short, if that makes the two sides equal. Positions P to
/// P + T of a table of 448 are min(P + T, 448) - min(P, 448) rows, which are meant to be T.
std::vector<Condition> without_clipping(const Condition& condition) try {
  using enum Condition::Relation;
  if (condition.relation == AtMost || condition.relation == AtLeast || condition.symbols().size() < 2)
    return {condition};
  const Dim gap = condition.left - condition.right;
  Dim unclipped = gap;
  std::vector<Condition> within;
  for (const Term& term : Algebra::terms(gap)) {
    const Atom* atom = linear_atom(term);
    if (atom == nullptr || atom->kind != Atom::Kind::Min || !atom->b.is_constant() || atom->b.value() < 2)
      continue;
    unclipped = unclipped - Algebra::sum(0, {term}) + term.coefficient * atom->a;
    within.push_back(Condition::at_most(atom->a, atom->b));
  }
  return unclipped == 0 ? within : std::vector{condition};
} catch (const Error&) {
  return {condition};
}

/// The conditions on one symbol alone, and the sizes that they leave it.
struct Solution {
  std::vector<Condition> conditions;
  std::vector<size_t> sources;
  std::optional<SizeSet> sizes;
};

/// The symbol of a formula that has just one.
Dim only_symbol(const Dim& dim) {
  const AtomPtr& atom = Algebra::terms(dim).front().factors.front();
  if (atom->kind == Atom::Kind::Symbol) return Algebra::sum(0, {Term{1, {atom}}});
  return only_symbol(atom->a.is_constant() ? atom->b : atom->a);
}

Dim only_symbol(const Condition& condition) {
  return only_symbol(condition.left.is_constant() ? condition.right : condition.left);
}

/// Also tells `known` the result.
std::map<std::string, Solution> solve_each_symbol(const Requirements& requirements, Assumptions& known) {
  std::map<std::string, Solution> solutions;
  for (const Requirement& requirement : requirements) {
    if (requirement.symbols.size() != 1) continue;
    solutions[requirement.symbols[0]].conditions.push_back(requirement.condition);
    solutions[requirement.symbols[0]].sources.push_back(requirement.source);
  }
  for (auto& [name, solution] : solutions) {
    const Dim symbol = only_symbol(solution.conditions[0]);
    if (bounds(symbol).low == 0) solution.sizes = SizeSet::where(solution.conditions);
    if (solution.sizes) known.assume(symbol, *solution.sizes);
  }
  return solutions;
}

void sort_simplest_first(Requirements& requirements) {
  std::vector<std::tuple<size_t, int64_t, size_t>> order;
  for (const Requirement& each : requirements)
    order.emplace_back(each.symbols.size(), each.weight, order.size());
  std::ranges::sort(order);
  Requirements sorted;
  for (const auto& [symbols, weight, index] : order) sorted.push_back(std::move(requirements[index]));
  requirements = std::move(sorted);
}

/// Simplifies each with those before it, and adds it to `known`.
Requirements simplify_in_turn(const Requirements& requirements, Assumptions& known) {
  Requirements kept;
  bool has_solved = false;
  for (const Requirement& requirement : requirements) {
    if (requirement.symbols.size() > 1 && !std::exchange(has_solved, true)) solve_each_symbol(kept, known);
    const Condition simple = known.simplify(requirement.condition);
    if (const std::optional<bool> holds = simple.decide()) {
      if (!*holds) kept.push_back(requirement);  // no size will do, and this shows why
      continue;
    }
    for (const Condition& part : without_clipping(simple)) {
      if (part.decide() == true) continue;
      kept.push_back({part, requirement.source});
      known.assume(part);
    }
  }
  return kept;
}

/// Drops those that later ones imply. Among conditions on one symbol, solving does that.
void drop_implied(Requirements& requirements, const Assumptions& known) {
  constexpr size_t kMostCompared = 12;  // the time is quadratic
  const auto relates_symbols = [](const Requirement& each) { return each.symbols.size() > 1; };
  if (requirements.size() > kMostCompared || std::ranges::none_of(requirements, relates_symbols)) return;
  for (auto candidate = requirements.begin(); candidate != requirements.end();) {
    Assumptions others = known;
    for (const Requirement& other : requirements) {
      if (&other != &*candidate) others.assume(other.condition);
    }
    const bool is_implied = others.simplify(candidate->condition).decide() == true;
    candidate = is_implied ? requirements.erase(candidate) : candidate + 1;
  }
}

}  // namespace

std::vector<SizeRule> find_rules(std::span<const Condition> conditions, Assumptions& known) {
  // Real models stay far below this. Past it, conditions are shown as they are.
  constexpr int64_t kMostWeight = 2000;
  constexpr int kMostRounds = 3;
  // Dozens of clamped slices of one axis, as a forecaster takes its lags, would otherwise take hours.
  constexpr int64_t kMostEffort = 200'000;
  known.limit_effort(std::make_shared<int64_t>(kMostEffort));

  Requirements pending;
  for (const Condition& condition : conditions) pending.push_back({condition, pending.size()});
  sort_simplest_first(pending);
  std::vector<SizeRule> rules;
  const auto add = [&](SizeRule rule, size_t source) { rules.emplace_back(std::move(rule)).source = source; };
  int64_t weight = 0;
  std::erase_if(pending, [&](const Requirement& each) {
    weight += each.weight + 1;
    if (weight > kMostWeight) add(rule_for(each.condition), each.source);
    return weight > kMostWeight;
  });

  // A long condition may turn into a short one, which then helps with others.
  for (int round = 0; round < kMostRounds; ++round) {
    Assumptions so_far = known;
    const Requirements before = std::exchange(pending, simplify_in_turn(pending, so_far));
    sort_simplest_first(pending);
    if (std::ranges::equal(before, pending, {}, &Requirement::condition, &Requirement::condition)) break;
  }
  drop_implied(pending, known);

  const auto solutions = solve_each_symbol(pending, known);
  for (const auto& [name, solution] : solutions) {
    if (!solution.sizes) continue;
    for (const SizeRule& rule : rules_for(*solution.sizes, solution.conditions))
      add(rule, solution.sources[rule.source]);
  }
  for (const Requirement& each : pending) {
    known.assume(each.condition);
    if (each.symbols.size() != 1 || !solutions.at(each.symbols[0]).sizes)
      add(rule_for(each.condition), each.source);
  }
  known.limit_effort(nullptr);
  std::ranges::stable_sort(rules, {}, &SizeRule::source);
  return rules;
}

}  // namespace axil
