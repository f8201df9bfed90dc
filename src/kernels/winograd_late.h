// The products of Winograd's F(4x4, 3x3) with weights that are transformed late: in registers, as they are
// used. A small image has so few tiles that reading four times the weights would take longer.
#pragma once

#include <cstdint>

namespace axil::kernels {

/// Tiles are multiplied in groups of this many.
inline constexpr int64_t kLateTiles = 4;

/// Whether this CPU has the registers for it.
bool can_transform_late();

/// From [filters, size] to [vectors of filters, size, lanes], where `size` is channels * taps.
void arrange_late_weights(const float* weights, int64_t filters, int64_t size, float* arranged);

/// From some arranged filters, at most a panel of them, to that panel of [taps * channels, filters].
void restore_late_weights(const float* arranged, int64_t channels, int64_t filters, float* panel);

struct LateProducts {
  int64_t groups;
  int64_t channels;
  int64_t filters;       ///< Of one panel.
  const float* weights;  ///< Arranged.
  const float* v;        ///< [groups, vectors of channels, points, kLateTiles, lanes]
  float* m;              ///< For each point a plane of [tiles, panel width].
  int64_t m_plane;
};

void multiply_late(const LateProducts& job);

}  // namespace axil::kernels
