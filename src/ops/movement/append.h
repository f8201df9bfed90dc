#pragma once

#include "ops/common.h"

namespace axil::ops {

/// (cache, entries, starts?) -> the cache with `entries` written along one axis, as a decoder adds keys.
///
/// The cache grows to `length`, with zeros. `starts` is int64, and has the first position to write for each
/// sample of axis 0. Without it the entries follow the cache's end.
///
/// The result may have any strides, and may be the cache's own memory. The kernel then moves only the
/// entries.
struct Append {
  static constexpr std::string_view kName = "Append";
  static bool is_tuned() { return true; }

  enum Input : uint8_t { Cache, Entries, Starts };

  int axis;
  Dim length;
  bool is_circular = false;  ///< Positions past the end continue from the beginning.

  Types infer(Inference& in) const;
  void run(const Call& call) const;
  /// Views of the parts of the cache that run() would replace.
  std::vector<Tensor> overwritten(const Call& call) const;
  std::string describe() const;
  static bool moves(size_t input) { return input != Starts; }
  static Access access(size_t input) { return input == Starts ? Access::Dense : Access::Strided; }
  bool operator==(const Append&) const = default;
};

}  // namespace axil::ops
