// Sequences and optionals. A position is one integer, and counts from the end if it is negative.
#pragma once

#include "ops/common.h"

namespace axil::ops {

/// (tensors...) -> sequence
struct MakeSequence {
  static constexpr std::string_view kName = "MakeSequence";
  static bool is_tuned() { return true; }

  DType dtype = DType::Undefined;  ///< Needed only if there are no tensors.

  Types infer(Inference& in) const;
  static std::vector<Datum> evaluate(DynamicCall& call);
};

/// (sequence) -> int64 scalar
struct SequenceLength {
  static constexpr std::string_view kName = "SequenceLength";
  static bool is_tuned() { return true; }

  static Types infer(Inference& in);
  static std::vector<Datum> evaluate(DynamicCall& call);
};

/// (sequence, position) -> tensor
struct SequenceAt {
  static constexpr std::string_view kName = "SequenceAt";
  static bool is_tuned() { return true; }

  static Types infer(Inference& in);
  static std::vector<Datum> evaluate(DynamicCall& call);
};

/// (sequence, tensor, position?) -> sequence. By default the tensor goes last.
struct SequenceInsert {
  static constexpr std::string_view kName = "SequenceInsert";
  static bool is_tuned() { return true; }

  static Types infer(Inference& in);
  static std::vector<Datum> evaluate(DynamicCall& call);
};

/// (sequence, position?) -> sequence. By default the last tensor goes.
struct SequenceErase {
  static constexpr std::string_view kName = "SequenceErase";
  static bool is_tuned() { return true; }

  static Types infer(Inference& in);
  static std::vector<Datum> evaluate(DynamicCall& call);
};

/// (x, sizes) -> the sequence of the parts of x along an axis.
struct SequenceSplit {
  static constexpr std::string_view kName = "SequenceSplit";
  static bool is_tuned() { return true; }

  int axis;
  bool drop_axis = false;  ///< Every part must then have size 1.

  Types infer(Inference& in) const;
  std::vector<Datum> evaluate(DynamicCall& call) const;
};

/// (sequence) -> its tensors, joined along an axis.
struct SequenceJoin {
  static constexpr std::string_view kName = "SequenceJoin";
  static bool is_tuned() { return true; }

  int64_t axis;  ///< May count from the end, since the rank is often unknown.
  bool new_axis = false;

  Types infer(Inference& in) const;
  std::vector<Datum> evaluate(DynamicCall& call) const;
};

/// (x?) -> optional
struct MakeOptional {
  static constexpr std::string_view kName = "MakeOptional";
  static bool is_tuned() { return true; }

  Type absent;  ///< What x would be, if it is left out.

  Types infer(Inference& in) const;
  static std::vector<Datum> evaluate(DynamicCall& call);
};

/// (optional) -> bool scalar
struct IsPresent {
  static constexpr std::string_view kName = "IsPresent";
  static bool is_tuned() { return true; }

  static Types infer(Inference& in);
  static std::vector<Datum> evaluate(DynamicCall& call);
};

/// (optional) -> what it holds. It is an error if that is nothing.
struct Unwrap {
  static constexpr std::string_view kName = "Unwrap";
  static bool is_tuned() { return true; }

  static Types infer(Inference& in);
  static std::vector<Datum> evaluate(DynamicCall& call);
};

/// Turns a position that may count from the end into one in [0, length), or in [0, length] if `may_be_end`.
size_t sequence_position(int64_t position, size_t length, bool may_be_end = false);

}  // namespace axil::ops
