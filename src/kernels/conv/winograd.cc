#include "kernels/conv/winograd.h"

#include <algorithm>
#include <span>

#include "base/parallel.h"
#include "base/rounding.h"
#include "kernels/conv/winograd_on_the_fly.h"
#include "kernels/conv/winograd_points.h"
#include "kernels/conv/winograd_tile.h"
#include "kernels/scratch.h"
#include "kernels/target.h"

namespace axil::kernels {
namespace {

/// An odd number of cache lines between the planes keeps a tile's points in different sets of the cache.
int64_t spread(int64_t floats) {
  constexpr int64_t kLine = 16;
  return (divide_up(floats, kLine) | 1) * kLine;
}

/// The floats of a tile's transformed input at one point. Whole vectors are written.
int64_t stacked_size(const WinogradPlan& plan) {
  return round_up((plan.pieces() - 1) * plan.channels + round_up(plan.channels, lanes()), lanes());
}

/// Tiles that go through the algorithm together.
class TileGroup {
 public:
  /// With one thread, compute() follows, and with more, compute_in_stages(). The weights are those of
  /// `stored`, which is usually the plan itself.
  TileGroup(const Convolution& conv, const WinogradPlan& plan, const WinogradPlan& stored, int64_t first,
            int64_t count, int threads)
      : plan_(plan),
        stored_(stored),
        transforms_(transforms_for(plan.scheme)),
        rows_(plan.scheme.is_on_the_fly ? round_up(count, kOnTheFlyTiles) : count),
        depth_(stacked_size(plan)),
        width_(threads > 1 ? panel_width() : plan.filters_at_once()),
        inputs_plane_(spread(rows_ * depth_)),
        products_plane_(spread(rows_ * width_)),
        products_size_((threads > 1 ? divide_up(conv.filters, width_) : 1) * plan.points() * products_plane_),
        inputs_(
            scratch<float>(Scratch::Task, plan.points() * inputs_plane_ + products_size_ + plan.channels)),
        products_(inputs_ + plan.points() * inputs_plane_),
        job_{conv, plan, products_ + products_size_},
        tiles_(scratch<Tile>(Scratch::Pointers, count), count) {
    std::fill_n(products_ + products_size_, plan.channels, 0.0F);
    locate_tiles(first);
    parallel_ranges(count, cycles_to_transform(depth_), threads, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < (end == count ? rows_ : end); ++row) {
        Tile& tile = tiles_[std::min(row, count - 1)];
        tile.has_outlier = transforms_.input(job_, tile, place_of(row));
      }
    });
  }

  void compute(int64_t first_filter, int64_t end_filter) const {
    for (int64_t filter = first_filter; filter < end_filter; filter += width_) {
      const int64_t filters = std::min(width_, end_filter - filter);
      if (plan_.scheme.is_on_the_fly) {
        multiply_all_points(filter, filters, products_);
      } else if (&plan_ != &stored_) {
        transform_and_multiply(filter, filters);
      } else {
        const int64_t next_filter = filter + width_ < end_filter ? filter + width_ : first_filter;
        multiply_points(0, plan_.points(), filter, filters, next_filter, products_);
      }
      for (int64_t i = 0; i < std::ssize(tiles_); ++i) transform_output(i, filter, filters, products_);
    }
    if (has_outliers()) compute_outliers(first_filter, end_filter);
  }

  /// Threads share the products, and then the output transforms. So each weight is read by one thread only.
  void compute_in_stages(int threads) const {
    const int64_t filters = job_.conv.filters;
    const int64_t panels = divide_up(filters, width_);
    const int points = plan_.points();
    const auto products_of = [&](int64_t filter) {
      return products_ + filter / width_ * points * products_plane_ + filter % width_;
    };
    if (plan_.scheme.is_on_the_fly) {
      parallel_for(divide_up(filters, lanes()), threads, [&](int64_t vector) {
        const int64_t filter = vector * lanes();
        multiply_all_points(filter, std::min(lanes(), filters - filter), products_of(filter));
      });
    } else {
      parallel_for(panels * points, threads, [&](int64_t index) {
        const int64_t filter = index / points * width_;
        const auto point = static_cast<int>(index % points);
        multiply_points(point, point + 1, filter, std::min(width_, filters - filter), filter,
                        products_of(filter));
      });
    }
    parallel_ranges(
        std::ssize(tiles_) * panels, cycles_to_transform(width_), threads, [&](int64_t begin, int64_t end) {
          for (int64_t index = begin; index < end; ++index) {
            const int64_t filter = index % panels * width_;
            transform_output(index / panels, filter, std::min(width_, filters - filter), products_of(filter));
          }
        });
    if (!has_outliers()) return;
    parallel_for(panels, threads,
                 [&](int64_t panel) { compute_outliers(panel * width_, (panel + 1) * width_); });
  }

 private:
  int64_t cycles_to_transform(int64_t channels) const {
    constexpr int64_t kCyclesPerVector = 8;
    return plan_.points() * channels / lanes() * kCyclesPerVector;
  }
  bool has_outliers() const { return std::ranges::any_of(tiles_, &Tile::has_outlier); }

  void locate_tiles(int64_t first) {
    int64_t column = first % plan_.x.tiles;
    int64_t line = first / plan_.x.tiles;
    Tile start{};
    for (size_t i = 0; i < tiles_.size(); ++i) {
      if (i == 0 || column == 0) {
        const int64_t plane = line / plan_.y.tiles;
        start = {plane / plan_.z.tiles, plane % plan_.z.tiles, plan_.y.first_result(line++ % plan_.y.tiles)};
        start.height = plan_.y.results_from(start.y);
      }
      tiles_[i] = start;
      tiles_[i].x = plan_.x.first_result(column);
      tiles_[i].width = plan_.x.results_from(tiles_[i].x);
      if (++column == plan_.x.tiles) column = 0;
    }
  }

  TransformedInput place_of(int64_t row) const {
    if (!plan_.scheme.is_on_the_fly) return {inputs_ + row * depth_, inputs_plane_, 1};
    float* group = inputs_ + row / kOnTheFlyTiles * kOnTheFlyTiles * plan_.points() * depth_;
    return {group + row % kOnTheFlyTiles * lanes(), kOnTheFlyTiles * lanes(),
            plan_.points() * kOnTheFlyTiles};
  }

  /// With weights that are transformed on the fly.
  void multiply_all_points(int64_t first_filter, int64_t filters, float* products) const {
    const Weights weights = job_.conv.weights + first_filter * job_.conv.windows.taps() * plan_.channels;
    multiply_on_the_fly(
        {rows_ / kOnTheFlyTiles, plan_.channels, filters, weights, inputs_, products, products_plane_});
  }

  /// The filters from `next_filter` on are likely to follow, so their first weights are fetched meanwhile.
  void multiply_points(int first_point, int end_point, int64_t first_filter, int64_t filters,
                       int64_t next_filter, float* products) const {
    const Weights weights = job_.conv.weights;
    const int64_t panel = first_filter / panel_width();
    GemmBlock block{.rows = rows_,
                    .columns = round_up(filters, lanes()),
                    .a = inputs_ + first_point * inputs_plane_,
                    .a_stride = depth_,
                    .c = products + first_point * products_plane_,
                    .c_stride = width_};
    Weights matrix = weights;
    for (int point = 0; point < first_point; ++point) matrix = matrix + plan_.matrix_at(point).size();
    MatrixLayout layout = plan_.matrix_at(first_point);
    for (int point = first_point; point < end_point; ++point) {
      block.depth = layout.depth;
      layout.aim(block, matrix);
      block.b = block.b + panel * block.panel_stride;

      const bool is_last = point + 1 == plan_.points();
      matrix = is_last ? weights : matrix + layout.size();
      layout = plan_.matrix_at(is_last ? 0 : point + 1);
      block.b_next =
          (matrix + (is_last ? next_filter / panel_width() : panel) * layout.panel_stride()).as<void>();
      multiply_in_slices(block);
      block.a += inputs_plane_;
      block.c += products_plane_;
    }
  }

  int64_t panel_size() const { return job_.conv.windows.taps() * plan_.channels * panel_width(); }

  /// The taps of one panel of filters, and then as much spare room.
  float* restore(int64_t first_filter) const {
    float* panel = scratch<float>(Scratch::Handover, 2 * panel_size());
    restore_panel(stored_, job_.conv.weights, first_filter, panel, panel + panel_size());
    return panel;
  }

  /// With weights that were stored for another plan.
  void transform_and_multiply(int64_t first_filter, int64_t filters) const {
    float* taps = restore(first_filter);
    float* matrix = taps + panel_size();
    for (int point = 0; point < plan_.points(); ++point) {
      transform_for_point(plan_, point, taps, panel_width(), matrix);
      multiply_in_slices({.rows = rows_,
                          .columns = round_up(filters, lanes()),
                          .depth = plan_.matrix_at(point).depth,
                          .a = inputs_ + point * inputs_plane_,
                          .a_stride = depth_,
                          .b = matrix,
                          .c = products_ + point * products_plane_,
                          .c_stride = width_});
    }
  }

  void transform_output(int64_t tile, int64_t first_filter, int64_t filters, const float* products) const {
    if (tiles_[tile].has_outlier) return;
    transforms_.output(job_, tiles_[tile], products + tile * width_, products_plane_, first_filter, filters);
  }

  void compute_outliers(int64_t first_filter, int64_t end_filter) const {
    const float** windows = scratch<const float*>(Scratch::Panel, kMostPoints * job_.conv.windows.taps());
    for (int64_t filter = first_filter; filter < end_filter; filter += panel_width()) {
      float* panel = restore(filter);
      restore_zeros(stored_, panel);
      for (const Tile& tile : tiles_) {
        if (tile.has_outlier) convolve_directly(job_, tile, panel, filter, windows);
      }
    }
  }

  const WinogradPlan& plan_;
  const WinogradPlan& stored_;
  TileTransforms transforms_;
  int64_t rows_;
  int64_t depth_;
  int64_t width_;
  int64_t inputs_plane_;
  int64_t products_plane_;
  int64_t products_size_;
  float* inputs_;    // for each point, [rows, depth]
  float* products_;  // for each point, [rows, width]; in stages, that for each panel
  TiledConvolution job_;
  std::span<Tile> tiles_;
};

/// A group's transformed input should stay in L2, but each pass over the weights must serve enough tiles. If
/// the weights themselves do not stay there, that takes more.
int64_t count_groups(const WinogradPlan& plan) {
  const int64_t room = cache_size() / 2 / int64_t{sizeof(float)} / plan.points();
  const int64_t depth = stacked_size(plan);
  constexpr int64_t kFewestTiles = 30;
  if (depth * plan.filters <= 4 * room || plan.scheme.is_on_the_fly)
    return divide_up(plan.tiles(), std::max(room / (depth + plan.filters_at_once()), kFewestTiles));
  return divide_up(plan.tiles(), kMostTilesInGroup);
}

}  // namespace

void convolve_winograd(const Winograd& scheme, const Convolution& conv, int threads) {
  const WinogradPlan stored(scheme, conv.windows, conv.filters);
  const std::optional<WinogradPlan> larger = plan_for_more_pixels(stored, conv.windows);
  const WinogradPlan& plan = larger ? *larger : stored;
  const int64_t tiles = plan.tiles();
  const int64_t depth = stacked_size(plan);
  threads =
      threads_worth(cycles_for(static_cast<double>(tiles * plan.points() * depth * conv.filters)), threads);

  // A small image does not have tiles enough for each of many threads to repay its pass over the weights.
  const int64_t fewest_tiles = plan.scheme.is_on_the_fly ? kOnTheFlyTiles : 3 * kTileRows;
  const int64_t most_tasks = divide_up(tiles, fewest_tiles) * divide_up(conv.filters, panel_width());
  if (most_tasks < threads && threads > 1 && !larger)
    return TileGroup(conv, plan, stored, 0, tiles, threads).compute_in_stages(threads);

  const int64_t granule = plan.scheme.is_on_the_fly ? kOnTheFlyTiles : 1;
  const int64_t groups = larger ? divide_up(tiles, kMostTilesInGroup) : count_groups(plan);
  const int64_t tiles_in_cache = round_up(divide_up(tiles, groups), granule);
  // Threads that share the filters of some tiles each transform those, as products in pairs each scale A.
  const GemmPartition partition(
      {.items = 1, .rows = tiles, .columns = conv.filters, .depth = depth, .is_paired = true}, panel_width(),
      tiles_in_cache, threads, granule);
  parallel_for(partition.tasks(), threads, [&](int64_t index) {
    const auto [item, first_tile, count, first_filter, filters] = partition.block(index);
    TileGroup(conv, plan, stored, first_tile, count, 1).compute(first_filter, first_filter + filters);
  });
}

}  // namespace axil::kernels
