// Simplifying formulas with what is known of their symbols.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "shape/condition.h"
#include "shape/size_set.h"

namespace axil {

/// Dim's own arithmetic holds for all sizes. What this makes of a formula need only be equal to it where the
/// assumptions hold: with T >= 1, max(T - 1, 0) + 1 is T.
class Assumptions {
 public:
  /// Of two symbols that turn out equal, the one that comes first in `preferred` stays.
  explicit Assumptions(std::vector<std::string> preferred = {}) : preferred_(std::move(preferred)) {}

  void assume(const Condition& condition);
  void assume(const Dim& symbol, const SizeSet& sizes);
  /// Replaces a symbol from now on. `value` must not contain it.
  void define(const Dim& symbol, const Dim& value);

  /// Proofs, here and in copies, draw on `effort_left` by the weight of their formulas, and fail once it is
  /// spent. Null lifts the limit.
  void limit_effort(std::shared_ptr<int64_t> effort_left) { effort_left_ = std::move(effort_left); }

  Dim simplify(const Dim& dim) const;
  /// A condition that they imply becomes one that decide() finds true.
  Condition simplify(const Condition& condition) const;

 private:
  struct Remainder {
    int64_t modulus;
    int64_t value;
  };

  void assume_not_negative(const Dim& slack);
  void narrow(const Dim& symbol, Interval range);
  Interval range_of(const Dim& symbol) const;

  /// In symbols that count from the least size allowed, in steps of their modulus. It serves only for proofs.
  Dim shifted(const Dim& dim) const;
  bool is_spent() const { return effort_left_ && *effort_left_ < 0; }
  bool proves_at_most(const Dim& a, const Dim& b) const;
  bool proves_equal(const Dim& a, const Dim& b) const;
  bool proves_different(const Dim& a, const Dim& b) const;
  bool is_stated(const Condition& condition) const;
  bool proves_equal_or_one(const Dim& from, const Dim& to) const;

  /// Computes the formula anew from the inside, deciding each min, max and broadcast that can be.
  Dim resolve(const Dim& dim) const;
  Dim resolve_broadcast(const Dim& a, const Dim& b) const;
  /// A shorter formula that is right both where `slack` is negative and where it is not, or else `dim`.
  Dim join_cases(const Dim& dim, const Dim& slack) const;
  Dim split_cases(Dim dim) const;
  Dim use_remainders(const Dim& dim) const;

  Condition simplify_equality(const Dim& a, const Dim& b) const;
  Condition simplify_bound(const Dim& a, const Dim& b) const;
  Condition simplify_broadcast(const Condition& condition) const;

  std::vector<std::string> preferred_;
  std::map<std::string, Dim> values_;
  std::map<std::string, Interval> ranges_;
  std::map<std::string, Remainder> remainders_;
  Dims slacks_;  // formulas that are not negative
  std::vector<Condition> stated_;
  std::shared_ptr<int64_t> effort_left_;
};

}  // namespace axil
