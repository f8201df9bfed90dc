#include "kernels/transpose.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/transpose.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

#if HWY_TARGET == HWY_AVX2
/// Shuffles that cross the halves of a vector are slow here, so only the last round has them.
HWY_INLINE void transpose_square(Vec (&rows)[kLanes]) {
  AXIL_UNROLL for (int round = 0; round < 2; ++round) {
    AXIL_UNROLL for (int64_t i = 0; i < kLanes; i += 4) {
      const Vec a = rows[i];
      const Vec b = rows[i + 1];
      const Vec c = rows[i + 2];
      const Vec d = rows[i + 3];
      rows[i] = hn::InterleaveLower(kFloats, a, c);
      rows[i + 1] = hn::InterleaveUpper(kFloats, a, c);
      rows[i + 2] = hn::InterleaveLower(kFloats, b, d);
      rows[i + 3] = hn::InterleaveUpper(kFloats, b, d);
    }
  }
  AXIL_UNROLL for (int64_t i = 0; i < 4; ++i) {
    const Vec upper = hn::ConcatUpperUpper(kFloats, rows[i + 4], rows[i]);
    rows[i] = hn::ConcatLowerLower(kFloats, rows[i + 4], rows[i]);
    rows[i + 4] = upper;
  }
}
#else
/// Parting even elements from odd ones turns each index right by one bit, so a few rounds swap its halves.
HWY_INLINE void transpose_square([[maybe_unused]] Vec (&rows)[kLanes]) {
#if HWY_TARGET != HWY_SCALAR
  AXIL_UNROLL for (int64_t turned = 1; turned < kLanes; turned *= 2) {
    Vec parted[kLanes];
    AXIL_UNROLL for (int64_t i = 0; i < kLanes / 2; ++i) {
      parted[i] = hn::ConcatEven(kFloats, rows[2 * i + 1], rows[2 * i]);
      parted[kLanes / 2 + i] = hn::ConcatOdd(kFloats, rows[2 * i + 1], rows[2 * i]);
    }
    AXIL_UNROLL for (int64_t i = 0; i < kLanes; ++i) rows[i] = parted[i];
  }
#endif
}
#endif

HWY_INLINE void transpose_part(Matrix from, int64_t rows, int64_t columns, float* to, int64_t stride) {
  Vec square[kLanes];
  AXIL_UNROLL for (int64_t i = 0; i < kLanes; ++i) square[i] = load(from.row(std::min(i, rows - 1)), columns);
  transpose_square(square);
  AXIL_UNROLL for (int64_t i = 0; i < kLanes; ++i) {
    if (i < columns) store(square[i], to + i * stride, rows);
  }
}

HWY_FLATTEN void transpose_matrix(Matrix from, int64_t rows, int64_t columns, float* to, int64_t stride) {
  // The last square overlaps the one before, which is quicker than masks.
  const auto start_at = [](int64_t i, int64_t size) {
    return std::max<int64_t>(std::min(i, size - kLanes), 0);
  };
  for (int64_t i = 0; i < rows; i += kLanes) {
    for (int64_t j = 0; j < columns; j += kLanes) {
      const int64_t row = start_at(i, rows);
      const int64_t column = start_at(j, columns);
      const Matrix part{from.row(row) + column, from.stride};
      float* target = to + column * stride + row;
      if (row + kLanes <= rows && column + kLanes <= columns) {
        transpose_part(part, kLanes, kLanes, target, stride);
      } else {
        transpose_part(part, rows - row, columns - column, target, stride);
      }
    }
  }
}

/// From pixels of a few channels to a plane for each. There is at least a vector of pixels.
template <class T>
HWY_INLINE void split_channels(const T* pixels, int64_t count, int64_t channels, T* planes, int64_t stride) {
  const hn::ScalableTag<T> d;
  const auto lanes = static_cast<int64_t>(hn::Lanes(d));
  for (int64_t start = 0; start < count; start += lanes) {
    const int64_t at = std::min(start, count - lanes);  // the last vector overlaps the one before
    hn::Vec<decltype(d)> v[4] = {};
    if (channels == 2) hn::LoadInterleaved2(d, pixels + 2 * at, v[0], v[1]);
    if (channels == 3) hn::LoadInterleaved3(d, pixels + 3 * at, v[0], v[1], v[2]);
    if (channels == 4) hn::LoadInterleaved4(d, pixels + 4 * at, v[0], v[1], v[2], v[3]);
    AXIL_UNROLL for (int c = 0; c < 4; ++c) {
      if (c < channels) hn::StoreU(v[c], d, planes + c * stride + at);
    }
  }
}

template <class T>
HWY_INLINE void join_channels(const T* planes, int64_t stride, int64_t channels, int64_t count, T* pixels) {
  const hn::ScalableTag<T> d;
  const auto lanes = static_cast<int64_t>(hn::Lanes(d));
  for (int64_t start = 0; start < count; start += lanes) {
    const int64_t at = std::min(start, count - lanes);
    const auto plane = [&](int c) HWY_ATTR { return hn::LoadU(d, planes + c * stride + at); };
    if (channels == 2) hn::StoreInterleaved2(plane(0), plane(1), d, pixels + 2 * at);
    if (channels == 3) hn::StoreInterleaved3(plane(0), plane(1), plane(2), d, pixels + 3 * at);
    if (channels == 4) hn::StoreInterleaved4(plane(0), plane(1), plane(2), plane(3), d, pixels + 4 * at);
  }
}

template <class T>
HWY_FLATTEN bool transpose_pixels(const void* from, int64_t from_stride, int64_t rows, int64_t columns,
                                  void* to, int64_t to_stride) {
  const auto are_pixels = [](int64_t count, int64_t channels, int64_t stride) {
    return count >= HWY_MAX_BYTES && channels >= 2 && channels <= 4 && stride == channels;
  };
  if (are_pixels(rows, columns, from_stride)) {
    split_channels(static_cast<const T*>(from), rows, columns, static_cast<T*>(to), to_stride);
    return true;
  }
  if (!are_pixels(columns, rows, to_stride)) return false;
  join_channels(static_cast<const T*>(from), from_stride, rows, columns, static_cast<T*>(to));
  return true;
}

bool transpose_any(size_t element_size, const void* from, int64_t from_stride, int64_t rows, int64_t columns,
                   void* to, int64_t to_stride) {
  if (element_size == 1) return transpose_pixels<uint8_t>(from, from_stride, rows, columns, to, to_stride);
  if (element_size == 2) return transpose_pixels<uint16_t>(from, from_stride, rows, columns, to, to_stride);
  if (element_size != 4) return false;
  if (std::min(rows, columns) < 8)
    return transpose_pixels<uint32_t>(from, from_stride, rows, columns, to, to_stride);
  transpose_matrix({static_cast<const float*>(from), from_stride}, rows, columns, static_cast<float*>(to),
                   to_stride);
  return true;
}

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace axil::kernels {

HWY_EXPORT(transpose_matrix);
HWY_EXPORT(transpose_any);

void transpose(Matrix from, int64_t rows, int64_t columns, float* to, int64_t stride) {
  HWY_DYNAMIC_DISPATCH(transpose_matrix)(from, rows, columns, to, stride);
}

bool try_transpose(size_t element_size, const void* from, int64_t from_stride, int64_t rows, int64_t columns,
                   void* to, int64_t to_stride) {
  return HWY_DYNAMIC_DISPATCH(transpose_any)(element_size, from, from_stride, rows, columns, to, to_stride);
}

}  // namespace axil::kernels
#endif
