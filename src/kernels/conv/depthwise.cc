#include "kernels/conv/depthwise.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/rounding.h"
#include "kernels/target.h"

namespace axil::kernels {
namespace {

/// Into how many parts each plane is cut, along each axis.
struct Cuts {
  int64_t down = 1;
  int64_t across = 1;
  int64_t deep = 1;

  int64_t parts() const { return down * across * deep; }
};

/// Rows come first, as they do for the products before and after, so that each thread finds its input in its
/// own cache. On small images, where every row is near an edge, those share the channels too.
Cuts cuts_for(const Windows& windows, int64_t lines, int threads) {
  constexpr int64_t kBoxesPerThread = 2;
  constexpr int64_t kFewestRows = 7;
  constexpr int64_t kFewestColumns = 56;
  if (threads == 1) return {};
  const int64_t wanted = divide_up(threads * kBoxesPerThread, windows.batch * windows.z.output);
  Cuts cuts;
  cuts.down = std::clamp<int64_t>(windows.y.output / kFewestRows, 1, wanted);
  if (cuts.down > threads) cuts.down -= cuts.down % threads;
  cuts.across = std::clamp<int64_t>(windows.x.output / kFewestColumns, 1, wanted / cuts.down);
  // The last two vectors may overlap, and so must stay together.
  cuts.deep = std::clamp<int64_t>(lines / 2, 1, divide_up(wanted, cuts.parts()));
  return cuts;
}

}  // namespace

void arrange_depthwise_weights(const float* weights, int64_t filters, int64_t group, int64_t taps,
                               float* arranged) {
  const int64_t width = lanes();
  for (int64_t vector = 0; vector < divide_up(filters, width); ++vector) {
    for (int64_t turn = 0; turn < group; ++turn, arranged += taps * width) {
      for (int64_t lane = 0; lane < width; ++lane) {
        // In each turn, a channel serves the next filter of its group.
        const int64_t channel = first_channel_of(vector, width, filters) + lane;
        const int64_t member = channel % group;
        const int64_t filter = channel - member + (member + turn) % group;
        for (int64_t tap = 0; tap < taps; ++tap)
          arranged[tap * width + lane] =
              channel < filters ? weights[(filter * group + member) * taps + tap] : 0;
      }
    }
  }
}

void activate_box(const Convolution& conv, const OutputBox& box) {
  if (!conv.activation.needs_pass()) return;
  const int64_t first = box.vectors.begin * lanes();
  const int64_t channels = std::min(box.vectors.end * lanes(), conv.filters) - first;
  for (int64_t row = box.rows.begin; row < box.rows.end; ++row) {
    activate_rows(conv.activation, output_at(conv, box.plane, row, box.columns.begin) + first,
                  box.columns.size(), channels, conv.filters);
  }
}

void convolve_depthwise(const Convolution& conv, int threads) {
  const Windows& windows = conv.windows;
  const int64_t vectors = divide_up(conv.filters, lanes());
  const int64_t terms = windows.taps() * (conv.filters / conv.groups);
  constexpr double kCyclesToMoveVector = 8;
  const double cycles = static_cast<double>(windows.pixels() * vectors) *
                        (kCyclesToMoveVector + static_cast<double>(terms) / 2);
  threads = threads_worth(cycles, threads);

  // Threads should not write to the same cache line.
  constexpr int64_t kLineFloats = 16;
  const Interval lines{0, divide_up(conv.filters, kLineFloats)};
  const Cuts cuts = cuts_for(windows, lines.size(), threads);
  const auto convolve = can_slide(conv) ? convolve_sliding : convolve_in_patches;
  parallel_for(windows.batch * windows.z.output * cuts.parts(), threads, [&](int64_t index) {
    const Interval channels = lines.part(index % cuts.deep, cuts.deep);
    const int64_t place = index / cuts.deep;
    convolve(conv, {.plane = place / cuts.across / cuts.down,
                    .rows = Interval{0, windows.y.output}.part(place / cuts.across % cuts.down, cuts.down),
                    .columns = Interval{0, windows.x.output}.part(place % cuts.across, cuts.across),
                    .vectors = {channels.begin * kLineFloats / lanes(),
                                std::min(channels.end * kLineFloats / lanes(), vectors)}});
  });
}

}  // namespace axil::kernels
