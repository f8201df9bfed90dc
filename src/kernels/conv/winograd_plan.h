// How a scheme of winograd.h cuts one convolution: its kernel into pieces, and its output into tiles.
#pragma once

#include <array>
#include <span>

#include "base/rounding.h"
#include "kernels/conv/winograd.h"
#include "kernels/gemm/gemm.h"

namespace axil::kernels {

struct WinogradForm {
  int tile;
  int taps;
};

/// The transforms that the kernels have, for one axis and for two. Eight points on both would lose too many
/// digits.
inline constexpr std::array<WinogradForm, 4> kLineForms{{{4, 3}, {5, 4}, {4, 5}, {7, 2}}};
inline constexpr std::array<WinogradForm, 5> kSquareForms{{{4, 3}, {2, 3}, {2, 5}, {3, 2}, {5, 2}}};

/// Every `tap_step`-th tap from the first, for a length of r at most.
struct Piece {
  int32_t first_tap;
  int32_t length;
};

struct TiledAxis {
  static constexpr int kMostPieces = 32;

  WindowAxis window;
  int tile = 1;
  int taps = 1;
  int64_t result_step = 1;  ///< Between a tile's results.
  int64_t tap_step = 1;     ///< Between a piece's taps. Both steps come to the same distance in the input.
  int64_t tiles = 0;
  int piece_count = 0;  ///< Zero if the kernel has too many.
  int whole_pieces = 0;
  std::array<Piece, kMostPieces> all_pieces;

  // In floats, or in taps of the kernel, from one position to the next.
  int64_t input_stride = 0;
  int64_t output_stride = 0;
  int64_t tap_stride = 0;

  std::span<const Piece> pieces() const { return {all_pieces.data(), static_cast<size_t>(piece_count)}; }
  int points() const { return tile + taps - 1; }
  /// The weight at infinity is the last tap, so a shorter piece saves that point.
  bool reaches(const Piece& piece, int point) const { return point < points() - 1 || piece.length == taps; }
  int pieces_at(int point) const { return point < points() - 1 ? piece_count : whole_pieces; }

  int64_t first_result(int64_t index) const {
    return result_step == 1 ? index * tile : index / result_step * result_step * tile + index % result_step;
  }
  /// How many of a tile's results are inside the output.
  int results_from(int64_t first) const {
    const int64_t left = window.output - first;
    return left > (tile - 1) * result_step ? tile : static_cast<int>(divide_up(left, result_step));
  }
};

struct WinogradPlan {
  /// A tile lies across y and x. Those two hold the transformed axes, whichever they are in the image.
  TiledAxis z, y, x;
  Winograd scheme;
  int64_t batch;
  int64_t channels;
  int64_t filters;
  int64_t input_size;  ///< Of one image.
  int64_t output_size;

  WinogradPlan(const Winograd& chosen, const Windows& windows, int64_t filter_count);

  int points() const { return y.points() * x.points(); }
  int64_t tiles() const { return batch * z.tiles * y.tiles * x.tiles; }
  int64_t pieces() const { return int64_t{z.piece_count} * y.piece_count * x.piece_count; }
  /// Each point has a product of its own. The matrices of weights follow each other.
  MatrixLayout matrix_at(int point) const {
    const int64_t stacked =
        int64_t{z.piece_count} * y.pieces_at(point / x.points()) * x.pieces_at(point % x.points());
    return {stacked * channels, filters, DType::Float32, scheme.is_paired};
  }
  /// The filters that are multiplied before their results are transformed.
  int64_t filters_at_once() const;

  /// Calls `visit(z piece, y piece, x piece)` in the order in which they are stacked.
  template <class Visit>
  void for_each_piece(Visit visit) const {
    for (const Piece& along_z : z.pieces()) {
      for (const Piece& along_y : y.pieces()) {
        for (const Piece& along_x : x.pieces()) visit(along_z, along_y, along_x);
      }
    }
  }
};

/// A group of tiles shares one pass over weights that do not stay in the cache.
inline constexpr int64_t kMostTilesInGroup = 120;

/// Weights are stored for the sizes that were expected. If many more pixels come, as in a large batch, it
/// pays to transform them again for each group of larger tiles. This is the plan for that.
std::optional<WinogradPlan> plan_for_more_pixels(const WinogradPlan& stored, const Windows& windows);

/// From [taps * channels, columns] to the matrix of one point.
void transform_for_point(const WinogradPlan& plan, int point, const float* weights, int64_t columns,
                         float* matrix);

/// From one panel as the plan stores it to [taps * channels, panel width]. `spare` has room for as much
/// again.
void restore_panel(const WinogradPlan& plan, Weights stored, int64_t first_filter, float* panel,
                   float* spare);
/// Clears the taps of such a panel that are only rounding errors. A marker would make those large.
void restore_zeros(const WinogradPlan& plan, float* panel);

}  // namespace axil::kernels
