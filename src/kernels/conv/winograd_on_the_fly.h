// The products of Winograd's F(4x4, 3x3) with weights that are transformed on the fly: in registers, as they
// are used. A small image has so few tiles that reading four times the weights would take longer.
#pragma once

#include <cstdint>

#include "kernels/gemm/weights.h"

namespace axil::kernels {

/// Tiles are multiplied in groups of this many.
inline constexpr int64_t kOnTheFlyTiles = 4;

/// Whether this CPU has the registers for it.
bool can_transform_on_the_fly();

/// From [filters, size] to [vectors of filters, size, lanes], where `size` is channels * taps.
void arrange_on_the_fly_weights(const float* weights, int64_t filters, int64_t size, float* arranged);

/// From some arranged filters, at most a panel of them, to that panel of [taps * channels, filters].
void restore_on_the_fly_weights(Weights arranged, int64_t channels, int64_t filters, float* panel);

struct OnTheFlyProducts {
  int64_t groups;
  int64_t channels;
  int64_t filters;  ///< Of one panel.
  Weights weights;  ///< Arranged.
  const float* v;   ///< [groups, vectors of channels, points, kOnTheFlyTiles, lanes]
  float* m;         ///< For each point a plane of [tiles, panel width].
  int64_t m_plane;
};

void multiply_on_the_fly(const OnTheFlyProducts& job);

}  // namespace axil::kernels
