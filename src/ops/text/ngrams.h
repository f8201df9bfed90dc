#pragma once

#include <map>

#include "ops/common.h"

namespace axil::ops {

/// (words [N, T]) -> float32 [N, columns]: how often each known n-gram occurs in each row.
class CountNgrams {
 public:
  static constexpr std::string_view kName = "CountNgrams";
  static bool is_tuned() { return true; }

  /// The column of each n-gram.
  using Columns = std::map<std::vector<std::string>, int64_t>;

  /// The words of an n-gram are evenly spaced, with up to `max_skip` between them.
  CountNgrams(Columns known, int64_t columns, int64_t max_skip);

  const Columns& known() const;
  int64_t columns() const { return columns_; }
  int64_t max_skip() const { return max_skip_; }

  Types infer(Inference& in) const;
  void run(const Call& call) const;

 private:
  struct Trie;

  std::shared_ptr<const Trie> trie_;
  int64_t columns_;
  int64_t max_skip_;
};

}  // namespace axil::ops
