// Operators with a fixed list of keys: numbers or strings.
#pragma once

#include "ops/common.h"

namespace axil::ops {

/// (x) -> int64: the last position of each element among the keys, or their number if it is none of them.
/// NaN finds NaN.
class FindKeys {
 public:
  static constexpr std::string_view kName = "FindKeys";
  static bool is_tuned() { return true; }

  /// x has the type of the keys.
  explicit FindKeys(const Tensor& keys);
  const Tensor& keys() const { return keys_; }

  Types infer(Inference& in) const;
  void run(const Call& call) const;
  std::string describe() const;

 private:
  struct Index;

  Tensor keys_;
  std::shared_ptr<const Index> index_;
};

/// (x) -> x. A map is held as its values, in the order of keys that are known ahead of time. This marks an
/// input [keys] of a graph as one map, or an output [N, keys] as N of them. See axil::Value::keys.
struct Keyed {
  static constexpr std::string_view kName = "Keyed";

  Tensor keys;  ///< int64 or strings. With none, an input has any integers as keys, and they ascend.

  Types infer(Inference& in) const;
  static std::optional<Geometry> view(const Geometry& input, const Shape& /*output*/,
                                      const Bindings& /*sizes*/) {
    return input;
  }
  static bool moves(size_t /*input*/) { return false; }
  static bool foldable() { return false; }
};

/// The keys that each Keyed gives to an input or an output of `graph`, by the number of that value.
using MapKeys = std::unordered_map<int, Tensor>;
MapKeys map_keys(const ir::Graph& graph);

}  // namespace axil::ops
