// Products of block-quantised weights with rows that are rounded to int8 in groups. The weights are unpacked
// in registers, and the sums within a group are exact integers.
#pragma once

#include <cstddef>
#include <cstdint>

#include "axil/dtype.h"
#include "kernels/gemm/block.h"

namespace axil::kernels {

/// How the weights are packed. A panel is one stream of blocks, each with its columns' scales, then their
/// zero points if there are any, and then their codes.
struct BlockFormat {
  int bits;       ///< 4 or 8.
  int64_t block;  ///< A multiple of `group`.
  int64_t group;  ///< 16 or 32.
  DType scale_type;
  bool has_zeros;

  int64_t header_bytes() const;
  int64_t block_bytes() const;
  bool operator==(const BlockFormat&) const = default;
};

int64_t block_panel_width();
/// Rows are rounded and multiplied in tiles of this many.
int64_t block_tile_rows();

/// Packs `columns` rows of codes [columns, blocks, bytes], with scales and zero points [columns, blocks].
void pack_block_panel(const BlockFormat& format, int64_t columns, int64_t blocks, const uint8_t* codes,
                      const std::byte* scales, const std::byte* zeros, std::byte* panel);

struct RoundedGroup {
  int8_t codes[32];
  float scale;
  float
      offset;  ///< What the weights' zero point adds to a sum: for a zero point of 1, if they have their own.
};

/// Rounds the rows of one tile, into [groups, rows]. Groups past `depth` are zeros.
void round_tile(const BlockFormat& format, const float* x, int64_t rows, int64_t depth, int64_t groups,
                RoundedGroup* tile);

/// C = activation(bias + A B + addend), on one thread.
struct BlockProduct {
  BlockFormat format;
  int64_t rows;
  int64_t columns;
  int64_t blocks;
  const RoundedGroup* a;  ///< Whole tiles, but for the last.
  const std::byte* b;     ///< The first panel.
  float* c;
  int64_t stride;  ///< Of C and the addend.
  const float* bias;
  const float* addend;
  Activation activation;
};

void multiply_blocks(const BlockProduct& product);

}  // namespace axil::kernels
