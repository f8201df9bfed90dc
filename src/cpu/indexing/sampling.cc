// GridSample and RoiAlign on channels-last images, where each result is a blend of a few whole pixels.
#include <algorithm>

#include "base/parallel.h"
#include "base/watch.h"
#include "cpu/conv/windows.h"
#include "kernels/reduce.h"
#include "ops/layers/boxes.h"
#include "ops/layers/sample.h"

namespace axil::cpu {
namespace {

using namespace ops;

/// (x [N, spatial..., C], positions [N, P, spatial axes]) -> [N, P, C]
struct SamplePixels {
  static constexpr std::string_view kName = "SamplePixels";
  static bool is_tuned() { return true; }

  static constexpr int kMostAxes = 3;
  static constexpr int kMostTaps = 64;

  Sample sample;

  static Types infer(Inference& in) {
    return float32_of({in.shape(0)[0], in.shape(1)[1], in.shape(0).back()});
  }

  void run(const Call& call) const {
    const Tensor& x = call.in();
    const std::span sizes = std::span(x.shape()).subspan(1, x.rank() - 2);
    const int64_t channels = x.dim(-1);
    const int64_t image = element_count(sizes) * channels;
    const int64_t points = call.out().dim(1);
    const float* pixels = floats(call, 0);
    const float* positions = floats(call, 1);
    auto* y = call.out().data<float>();
    parallel_ranges(x.dim(0) * points, 60 + channels, call.threads, [&](int64_t begin, int64_t end) {
      std::array<const float*, kMostTaps> rows{};
      std::array<float, kMostTaps> weights{};
      for (int64_t point = begin; point < end; ++point) {
        rows[0] = pixels + point / points * image;
        weights[0] = 1;
        int count = 1;
        int64_t stride = channels;
        for (size_t axis = sizes.size(); axis-- > 0; stride *= sizes[axis]) {
          const Sample::Taps taps = taps_at(positions[point * sizes.size() + axis], sizes[axis]);
          // The first tap comes last, since it replaces what the others start from.
          for (int tap = taps.count - 1; tap >= 0; --tap) {
            for (int i = 0; i < count; ++i) {
              rows[tap * count + i] = rows[i] + taps.indices[tap] * stride;
              weights[tap * count + i] = weights[i] * static_cast<float>(taps.weights[tap]);
            }
          }
          count *= taps.count;
        }
        kernels::blend(rows.data(), weights.data(), count, channels, y + point * channels);
      }
    });
  }

  Sample::Taps taps_at(float position, int64_t size) const {
    const bool is_inside = position >= 0 && static_cast<double>(position) < static_cast<double>(size - 1);
    if (sample.filter != Resize::Filter::Linear || !is_inside) return sample.taps(position, size);
    const auto index = static_cast<int64_t>(position);
    const double fraction = static_cast<double>(position) - static_cast<double>(index);
    return {2, {index, index + 1}, {1 - fraction, fraction}};
  }
};

/// (x [N, H, W, C], boxes, int64 items) -> [R, height, width, C]
struct PoolBoxPixels {
  static constexpr std::string_view kName = "PoolBoxPixels";
  static bool is_tuned() { return true; }

  BoxPool pool;

  Types infer(Inference& in) const {
    return float32_of({in.shape(2)[0], pool.height, pool.width, in.shape(0).back()});
  }

  void run(const Call& call) const {
    const Tensor& x = call.in();
    const int64_t channels = x.dim(3);
    parallel_ranges(call.out().dim(0), pool.height * pool.width * (100 + channels), call.threads,
                    [&](int64_t begin, int64_t end) {
                      Elements<const float*> pixels;
                      Elements<float> weights;
                      for (int64_t box = begin; box < end; ++box) {
                        const int64_t item = call.in(2).data<int64_t>()[box];
                        const BoxPool::Cells cells = pool.cells(floats(call, 1) + 4 * box, item,
                                                                {x.dim(0), channels, x.dim(1), x.dim(2)});
                        const float* image = floats(call, 0) + item * x.dim(1) * x.dim(2) * channels;
                        const int64_t width = x.dim(2);
                        float* y = call.out().data<float>() + box * pool.height * pool.width * channels;
                        for (const BoxPool::Span& rows : cells.rows) {
                          for (const BoxPool::Span& columns : cells.columns) {
                            checkpoint();
                            const double share = pool.kind == BoxPool::Kind::Average
                                                     ? 1 / (rows.samples * columns.samples)
                                                     : 1;
                            pixels.resize(rows.taps.size() * columns.taps.size());
                            weights.resize(pixels.size());
                            size_t i = 0;
                            for (const BoxPool::Tap& row : rows.taps) {
                              for (const BoxPool::Tap& column : columns.taps) {
                                pixels[i] = image + (row.index * width + column.index) * channels;
                                weights[i++] = static_cast<float>(row.weight * column.weight * share);
                              }
                            }
                            const auto combine = pool.kind == BoxPool::Kind::Average || i == 0
                                                     ? kernels::blend
                                                     : kernels::largest_weighted;
                            combine(pixels.data(), weights.data(), std::ssize(pixels), channels, y);
                            y += channels;
                          }
                        }
                      }
                    });
  }
};

Replacement lower_sample(Rewriter& r, const Node& node, const Sample& op) {
  const int rank = r.rank(node.inputs[0]);
  if (!is_float32(r, node.inputs[0]) || !is_float32(r, node.inputs[1]) || rank > 2 + SamplePixels::kMostAxes)
    return {};
  return swapaxes(
      r, r.add(SamplePixels{op}, {transpose(r, node.inputs[0], channels_last(rank)), node.inputs[1]}), 1, 2);
}

Replacement lower_box_pool(Rewriter& r, const Node& node, const BoxPool& op) {
  if (!is_float32(r, node.inputs[0])) return {};
  const ir::Value y = r.add(PoolBoxPixels{op},
                            {transpose(r, node.inputs[0], channels_last(4)),
                             cast(r, node.inputs[1], DType::Float32), cast(r, node.inputs[2], DType::Int64)});
  return transpose(r, y, inverse(channels_last(4)));
}

}  // namespace

Rules sampling_rules() {
  return {rule<lower_sample>("channels-last sampling"), rule<lower_box_pool>("channels-last box pool")};
}

}  // namespace axil::cpu
