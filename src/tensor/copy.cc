#include "tensor/copy.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <numeric>

#include "base/budget.h"
#include "base/parallel.h"
#include "tensor/indices.h"

namespace axil {
namespace {

struct Loop {
  int64_t count;
  int64_t from;
  int64_t to;
};

/// The copy as a nest of loops, innermost first, with neighbours merged where both views allow.
struct Nest {
  std::array<Loop, kMaxRank + 2> loops;
  int depth = 0;

  Nest(const Geometry& from, const Geometry& to) {  // NOLINT(*-member-init): only `depth` loops are in use
    for (int axis = to.rank() - 1; axis >= 0; --axis) {
      if (to.shape[axis] != 1) add({to.shape[axis], from.strides[axis], to.strides[axis]});
    }
    if (depth == 0) loops[depth++] = {1, 1, 1};
    if (depth == 1) loops[depth++] = {1, 0, 0};
    // The two inner loops run as a tile, so make one of them the one that reads neighbouring elements.
    if (loops[0].from == 1) return;
    const auto reads_along = std::find_if(loops.begin() + 1, loops.begin() + depth,
                                          [](const Loop& loop) { return loop.from == 1; });
    if (reads_along != loops.begin() + depth) std::rotate(loops.begin() + 1, reads_along, reads_along + 1);
  }

  void add(const Loop& loop) {
    Loop* inner = depth > 0 ? &loops[depth - 1] : nullptr;
    if (inner != nullptr && loop.from == inner->from * inner->count && loop.to == inner->to * inner->count) {
      inner->count *= loop.count;
    } else {
      loops[depth++] = loop;
    }
  }
};

/// Moves elements by size alone. Packed, because a borrowed array need not be aligned.
template <size_t kSize>
struct Bytes {
  std::array<std::byte, kSize> bytes;
};

using Row = uint32_t __attribute__((vector_size(16)));

/// As a channel shuffle reads. No load reaches past the last element that is copied.
void copy_every_other(const Bytes<4>* from, Bytes<4>* to, int64_t count) {
  int64_t i = 0;
  for (; i + 4 <= count; i += 4) {
    Row low;
    Row high;
    std::memcpy(&low, from + 2 * i, sizeof low);
    std::memcpy(&high, from + 2 * i + 3, sizeof high);
    const Row even = __builtin_shufflevector(low, high, 0, 2, 5, 7);
    std::memcpy(static_cast<void*>(to + i), &even, sizeof even);
  }
  for (; i < count; ++i) to[i] = from[2 * i];
}

void transpose_4x4(const Bytes<4>* from, int64_t from_stride, Bytes<4>* to, int64_t to_stride) {
  const auto load = [&](int i) {
    Row row;
    std::memcpy(&row, from + i * from_stride, sizeof row);
    return row;
  };
  const auto store = [&](int i, Row row) {
    std::memcpy(static_cast<void*>(to + i * to_stride), &row, sizeof row);
  };
  const Row a = load(0), b = load(1), c = load(2), d = load(3);
  const Row ab_low = __builtin_shufflevector(a, b, 0, 4, 1, 5);
  const Row ab_high = __builtin_shufflevector(a, b, 2, 6, 3, 7);
  const Row cd_low = __builtin_shufflevector(c, d, 0, 4, 1, 5);
  const Row cd_high = __builtin_shufflevector(c, d, 2, 6, 3, 7);
  store(0, __builtin_shufflevector(ab_low, cd_low, 0, 1, 4, 5));
  store(1, __builtin_shufflevector(ab_low, cd_low, 2, 3, 6, 7));
  store(2, __builtin_shufflevector(ab_high, cd_high, 0, 1, 4, 5));
  store(3, __builtin_shufflevector(ab_high, cd_high, 2, 3, 6, 7));
}

template <class T>
void copy_one_by_one(const T* from, T* to, Loop inner, Loop outer) {
  if (inner.count < outer.count) std::swap(inner, outer);
  for (int64_t j = 0; j < outer.count; ++j, from += outer.from, to += outer.to) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < inner.count; ++i) to[i * inner.to] = from[i * inner.from];
  }
}

template <class T>
void copy_tile(const T* from, T* to, Loop inner, Loop outer) {
  if constexpr (std::is_same_v<T, Bytes<4>>) {
    if (inner.to == 1 && inner.from == 2 && outer.from != 1) {
      for (int64_t j = 0; j < outer.count; ++j)
        copy_every_other(from + j * outer.from, to + j * outer.to, inner.count);
      return;
    }
    if (inner.to == 1 && outer.from == 1) {
      const int64_t columns = inner.count / 4 * 4;
      const int64_t rows = outer.count / 4 * 4;
      for (int64_t j = 0; j < rows; j += 4) {
        for (int64_t i = 0; i < columns; i += 4) {
          transpose_4x4(from + i * inner.from + j, inner.from, to + j * outer.to + i, outer.to);
        }
      }
      copy_one_by_one(from + rows, to + rows * outer.to, {columns, inner.from, 1},
                      {outer.count - rows, 1, outer.to});
      from += columns * inner.from;
      to += columns;
      inner.count -= columns;
    }
  }
  copy_one_by_one(from, to, inner, outer);
}

template <class T>
void copy_nest(const T* from, T* to, const Nest& nest, int threads, Transposer transposer) {
  const Loop inner = nest.loops[0];
  const Loop outer = nest.loops[1];
  const bool by_rows = inner.from == 1 && inner.to == 1 && inner.count * sizeof(T) >= 32;
  const bool transposes = transposer != nullptr && inner.to == 1 && outer.from == 1 && inner.from != 1;
  const bool by_squares = transposes && sizeof(T) == 4 && std::min(inner.count, outer.count) >= 8;
  // A tile that is not copied by rows must keep the cache lines of both views in L1.
  const bool reads_far_apart = outer.from == 1 || inner.from > 2;
  int64_t tile_width = by_rows ? 4096 : by_squares ? 64 : reads_far_apart ? 32 : 1024;
  if (!by_rows && outer.count < 8) tile_width = 1024;
  tile_width = std::min(tile_width, inner.count);
  const int64_t tile_height =
      std::min(outer.count,
               std::max<int64_t>((by_rows || by_squares || outer.count < 8 ? 4096 : 1024) / tile_width, 1));
  const int64_t across = (inner.count + tile_width - 1) / tile_width;
  const int64_t down = (outer.count + tile_height - 1) / tile_height;
  int64_t tiles = across * down;
  for (int level = 2; level < nest.depth; ++level) tiles *= nest.loops[level].count;

  const int64_t cost = tile_width * tile_height / (by_rows ? 2 : 1);
  parallel_ranges(tiles, cost, threads, [&](int64_t begin, int64_t end) {
    for (int64_t tile = begin; tile < end; ++tile) {
      const int64_t column = tile % across * tile_width;
      const int64_t row = tile / across % down * tile_height;
      const T* source = from + column * inner.from + row * outer.from;
      T* target = to + column * inner.to + row * outer.to;
      for (int64_t rest = tile / across / down, level = 2; rest > 0; rest /= nest.loops[level++].count) {
        source += rest % nest.loops[level].count * nest.loops[level].from;
        target += rest % nest.loops[level].count * nest.loops[level].to;
      }
      const int64_t width = std::min(tile_width, inner.count - column);
      const int64_t height = std::min(tile_height, outer.count - row);
      if (by_rows) {
        for (int64_t j = 0; j < height; ++j)
          std::copy_n(source + j * outer.from, width, target + j * outer.to);
      } else if (!transposes || !transposer(sizeof(T), source, inner.from, width, height, target, outer.to)) {
        copy_tile(source, target, {width, inner.from, inner.to}, {height, outer.from, outer.to});
      }
    }
  });
}

template <class T>
void copy_as(const Tensor& from, const Tensor& to, int threads, Transposer transposer = nullptr) {
  copy_nest(reinterpret_cast<const T*>(from.bytes()), reinterpret_cast<T*>(to.bytes()),
            Nest(from.geometry(), to.geometry()), threads, transposer);
}

}  // namespace

void copy_elements(const Tensor& from, const Tensor& to, int threads, Transposer transposer) {
  if (to.size() == 0) return;
  switch (size_of(to.dtype())) {
    case 1: return copy_as<Bytes<1>>(from, to, threads, transposer);
    case 2: return copy_as<Bytes<2>>(from, to, threads, transposer);
    case 4: return copy_as<Bytes<4>>(from, to, threads, transposer);
    case 8: return copy_as<Bytes<8>>(from, to, threads);
    default: spend_on_text(from); return copy_as<std::string>(from, to, threads);
  }
}

bool same_elements(const Tensor& a, const Tensor& b) {
  if (a.dtype() != DType::String)
    return a.size() == 0 || std::memcmp(a.bytes(), b.bytes(), a.byte_size()) == 0;
  return std::equal(a.data<std::string>(), a.data<std::string>() + a.size(), b.data<std::string>());
}

void spend_on_text(const Tensor& strings) {
  if (!BudgetScope::current()) return;
  size_t bytes = 0;
  for_each_index(strings.shape(), [&](const Shape& index) {
    const int64_t offset =
        std::inner_product(index.begin(), index.end(), strings.strides().begin(), int64_t{0});
    bytes += strings.data<std::string>()[offset].size();
  });
  spend(bytes);
}

}  // namespace axil
