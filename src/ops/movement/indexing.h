// Reading and writing at indices that are data. An index is an integer, counts from the end if it is
// negative, and is an error if it is out of range.
#pragma once

#include "ops/common.h"

namespace axil::ops {

/// The position that an index stands for.
int64_t checked_index(int64_t index, int64_t size);

/// (x, indices) -> y, as NumPy's take.
struct Gather {
  static constexpr std::string_view kName = "Gather";

  int axis = 0;

  Types infer(Inference& in) const;
  void run(const Call& call) const;
  std::string describe() const;
  static bool moves(size_t input) { return input == 0; }
  bool operator==(const Gather&) const = default;
};

/// (x, indices) -> y, as NumPy's take_along_axis, except that `indices` may be smaller and do not broadcast.
struct GatherElements {
  static constexpr std::string_view kName = "GatherElements";

  int axis = 0;

  Types infer(Inference& in) const;
  void run(const Call& call) const;
  static bool moves(size_t input) { return input == 0; }
  bool operator==(const GatherElements&) const = default;
};

/// (x, indices) -> y. The last axis of `indices` holds positions in the axes of x that follow the batch axes.
struct GatherND {
  static constexpr std::string_view kName = "GatherND";

  int batch_axes = 0;

  Types infer(Inference& in) const;
  void run(const Call& call) const;
  static bool moves(size_t input) { return input == 0; }
  bool operator==(const GatherND&) const = default;
};

/// How an update meets the element that is there. Updates apply in row-major order.
enum class ScatterMode : uint8_t { Replace, Add, Mul, Min, Max };

/// (x, indices, updates) -> y, the counterpart of GatherElements.
struct ScatterElements {
  static constexpr std::string_view kName = "ScatterElements";

  int axis = 0;
  ScatterMode mode = ScatterMode::Replace;

  Types infer(Inference& in) const;
  void run(const Call& call) const;
  bool moves(size_t input) const { return input != 1 && mode == ScatterMode::Replace; }
  bool operator==(const ScatterElements&) const = default;
};

/// (x, indices, updates) -> y, the counterpart of GatherND.
struct ScatterND {
  static constexpr std::string_view kName = "ScatterND";

  ScatterMode mode = ScatterMode::Replace;

  Types infer(Inference& in) const;
  void run(const Call& call) const;
  bool moves(size_t input) const { return input != 1 && mode == ScatterMode::Replace; }
  bool operator==(const ScatterND&) const = default;
};

/// (x) -> int64 [rank, count]: the indices of the elements that are not zero.
struct NonZero {
  static constexpr std::string_view kName = "NonZero";
  static bool is_tuned() { return true; }

  static Types infer(Inference& in);
  static std::vector<Datum> evaluate(DynamicCall& call);
};

}  // namespace axil::ops
