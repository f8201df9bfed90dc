// The GEMM micro-kernel. Products, convolutions, attention and recurrent layers are all loops around it.
//
// B is packed in panels: runs of panel_width() columns, each stored row after row, the last one padded with
// zeros. A is read where it lies, through pointers if it is the windows of a convolution.
#pragma once

#include <cstdint>

#include "kernels/elementwise/float32.h"
#include "kernels/gemm/weights.h"

namespace axil::kernels {

/// The rows of C that the kernel holds in registers.
inline constexpr int64_t kTileRows = 6;

int64_t panel_width();

/// Packs a [depth, columns] matrix with any strides.
void pack_panels(const float* b, int64_t depth, int64_t columns, int64_t row_stride, int64_t column_stride,
                 float* packed);

/// C = activation(bias + A B + addend), on one thread. Every element's sum is taken in the same order, so
/// equal rows and equal columns give equal bits, however the product is split into blocks.
struct GemmBlock {
  int64_t rows;
  int64_t columns;
  int64_t depth;     ///< Of one tap.
  int64_t taps = 1;  ///< With pointers, each row of A is this many pieces.

  const float* a = nullptr;
  /// If not null, piece t of row i starts at a_pointers[i * a_stride + t] + a_offset, and `a` is not used.
  const float* const* a_pointers = nullptr;
  int64_t a_stride;
  int64_t a_offset = 0;
  /// If not null, element k of a row lies a_steps[k] floats from the row's start.
  const int64_t* a_steps = nullptr;

  Weights b;
  int64_t panel_stride;
  const void* b_next = nullptr;  ///< A panel that the caller will use next, to be fetched meanwhile.
  /// If not null, B is laid out as paired_weights.h tells. Only multiply_in_slices() takes that.
  const float* reach = nullptr;

  float* c;
  int64_t c_stride;
  const float* bias = nullptr;
  const float* addend = nullptr;  ///< May be C itself.
  int64_t addend_stride = 0;
  Activation activation;
};

void multiply(const GemmBlock& block);

/// The same for a C of so few columns that vectors do better to run along the depth. Each column of B is
/// `panel_stride` floats in a row, and piece t of a row of A lies a_steps[t] floats from the row's start.
void multiply_as_dots(const GemmBlock& block);

}  // namespace axil::kernels
