#pragma once

#include <cstdint>
#include <vector>

namespace axil::runtime {

/// Hands out ranges of a buffer that does not exist yet, to learn how large it has to be.
class ArenaLayout {
 public:
  /// The offset of a new range: in the smallest gap that fits, or else at the end.
  int64_t take(int64_t bytes);
  void give_back(int64_t offset, int64_t bytes);

  int64_t size() const { return size_; }

 private:
  struct Gap {
    int64_t begin;
    int64_t end;
  };

  std::vector<Gap> gaps_;  // ascending, and never adjacent
  int64_t size_ = 0;
};

}  // namespace axil::runtime
