#pragma once

#include "ops/common.h"

namespace axil::ops {

/// (x) -> the 32-bit MurmurHash3 of each string, or of the bytes of each number of 32 or 64 bits.
struct MurmurHash {
  static constexpr std::string_view kName = "MurmurHash";

  uint32_t seed = 0;
  bool is_signed = false;  ///< Whether the result is int32, and not uint32.

  Types infer(Inference& in) const;
  void run(const Call& call) const;
  bool operator==(const MurmurHash&) const = default;
};

}  // namespace axil::ops
