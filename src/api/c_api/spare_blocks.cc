#include "api/c_api/spare_blocks.h"

#include <algorithm>

#include "base/brief_lock.h"
#include "base/checked.h"
#include "base/memory.h"

namespace axil::c_api {
namespace {

constexpr size_t kSmallestSpare = size_t{1} << 20;
constexpr size_t kMostSpareBytes = size_t{64} << 20;

struct Block {
  std::shared_ptr<void> memory;
  size_t bytes = 0;
};

class SpareBlocks {
 public:
  /// With room for all that it may keep, so that freeing a tensor cannot fail.
  SpareBlocks() { blocks_.reserve(kMostSpareBytes / kSmallestSpare); }

  /// Null if there is none of that size.
  std::shared_ptr<void> take(size_t bytes) {
    const auto lock = brief_lock(this);
    const auto found = std::ranges::find(blocks_, bytes, &Block::bytes);
    if (found == blocks_.end()) return nullptr;
    std::shared_ptr<void> memory = std::move(found->memory);
    remove(found);
    return memory;
  }

  /// The oldest ones make way.
  void keep(Block block) {
    const auto lock = brief_lock(this);
    while (total_ + block.bytes > kMostSpareBytes) remove(blocks_.begin());
    total_ += block.bytes;
    blocks_.push_back(std::move(block));
  }

 private:
  void remove(std::vector<Block>::iterator block) {
    total_ -= block->bytes;
    blocks_.erase(block);
  }

  std::vector<Block> blocks_;
  size_t total_ = 0;
};

}  // namespace

Tensor reusing_memory(DType dtype, Shape shape) {
  const size_t bytes = checked_mul(element_count(shape), static_cast<int64_t>(size_of(dtype)));
  if (dtype == DType::String || bytes < kSmallestSpare || bytes > kMostSpareBytes)
    return Tensor::empty(dtype, std::move(shape));

  // Never destroyed, as threads may still free tensors while the process exits.
  static auto* const spares = new SpareBlocks();
  Block block{spares->take(bytes), bytes};
  if (!block.memory) block.memory = allocate(bytes);
  void* base = block.memory.get();
  const auto give_back = [block](void* /*base*/) { spares->keep(block); };
  return {dtype, Geometry::dense(std::move(shape)), base, std::shared_ptr<void>(base, give_back)};
}

}  // namespace axil::c_api
