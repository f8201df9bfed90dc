#pragma once

#include "ops/common.h"

namespace axil::ops {

/// Decision trees, in a form that is easy to write and read. Branches may meet again, but not form a cycle.
struct Trees {
  /// What comparing a feature with a threshold can give.
  enum Outcome : uint8_t { kUnordered = 1, kLess = 2, kGreater = 4, kEqual = 8 };
  enum class Aggregate : uint8_t { Sum, Min, Max };

  struct Vote {
    int64_t target;
    double weight;
  };
  struct Node {
    uint8_t outcomes = 0;  ///< Those that lead to `if_true`. A leaf has none.
    int64_t feature = 0;
    double threshold = 0;
    int64_t if_true = 0;
    int64_t if_false = 0;
    std::vector<Vote> votes;  ///< Of a leaf.

    bool is_leaf() const { return outcomes == 0; }
  };

  std::vector<Node> nodes;
  std::vector<int64_t> roots;
  int64_t targets = 1;
  Aggregate aggregate = Aggregate::Sum;
};

/// (x [N, features]) -> [N, targets]: the aggregate of the votes of the leaves that each row reaches, or 0
/// for a target that gets none.
class TreeEnsemble {
 public:
  static constexpr std::string_view kName = "TreeEnsemble";
  static bool is_tuned() { return true; }

  /// `input` is float32 or float64, and thresholds and weights are held in it. Throws if an index is out of
  /// range or there is a cycle.
  TreeEnsemble(const Trees& trees, DType input, DType result);
  /// The nodes are in another order than they were given in: each tree's lie together, its root first.
  Trees trees() const;

  Types infer(Inference& in) const;
  void run(const Call& call) const;
  std::string describe() const;
  Dim flops(const Signature& in, const Dims& output) const;

 private:
  struct Packed;

  std::shared_ptr<const Packed> packed_;
  DType input_;
  DType result_;
};

}  // namespace axil::ops
