#pragma once

#include <cstdint>
#include <string_view>

#include "base/source.h"

namespace axil {

/// What the compressed and the sparse parts of one file may grow to, all together.
class UnpackingLimit {
 public:
  explicit UnpackingLimit(const Source& source);

  /// Throws if these bytes are too many. `what` names them in the message.
  void count(uint64_t bytes, std::string_view what);

 private:
  uint64_t stored_;
  uint64_t used_ = 0;
};

}  // namespace axil
