#include "base/unpacking.h"

#include "base/error.h"

namespace axil {

UnpackingLimit::UnpackingLimit(const Source& source) : stored_(source.stored_size()) {}

void UnpackingLimit::count(uint64_t bytes, std::string_view what) {
  // Trained weights shrink by a tenth, and pruned ones to a thirtieth. Only zeros shrink to a thousandth.
  constexpr uint64_t kAlwaysAllowed = 256 << 20;
  constexpr uint64_t kLargestRatio = 100;
  const uint64_t limit = kAlwaysAllowed + kLargestRatio * stored_;
  check(bytes <= limit - used_, "{} would unpack a file of {} bytes to more than its limit of {}", what,
        stored_, limit);
  used_ += bytes;
}

}  // namespace axil
