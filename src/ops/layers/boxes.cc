#include "ops/layers/boxes.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "base/parallel.h"
#include "base/sort.h"
#include "graph/inference.h"
#include "ops/plain.h"

namespace axil::ops {
namespace {

/// With its corners in order.
struct Box {
  explicit Box(const float* corners) {
    for (int axis = 0; axis < 2; ++axis) {
      low[axis] = std::min(corners[axis], corners[axis + 2]);
      high[axis] = std::max(corners[axis], corners[axis + 2]);
    }
    area = (high[0] - low[0]) * (high[1] - low[1]);
  }

  float overlap(const Box& other) const {
    const auto shared_along = [&](int axis) {
      return std::max(0.0F, std::min(high[axis], other.high[axis]) - std::max(low[axis], other.low[axis]));
    };
    const float shared = shared_along(0) * shared_along(1);
    return shared > 0 ? shared / (area + other.area - shared) : 0;
  }

  std::array<float, 2> low;
  std::array<float, 2> high;
  float area;
};

using Span = BoxPool::Span;

constexpr double kMostSamples = 1 << 12;

Span whole_elements(float begin, float end, int64_t cell, int64_t cells, int64_t size) {
  const float start = std::round(begin);
  const float step = std::max(std::round(end) - start + 1, 1.0F) / static_cast<float>(cells);
  const auto held = [&](float at) {
    return static_cast<int64_t>(std::clamp<double>(start + at, 0, static_cast<double>(size)));
  };
  Span span;
  const int64_t last = held(std::ceil(static_cast<float>(cell + 1) * step));
  for (int64_t i = held(std::floor(static_cast<float>(cell) * step)); i < last; ++i)
    span.taps.push_back({i, 1});
  return span;
}

Span sampled_elements(const BoxPool& op, float begin, float end, int64_t cell, int64_t cells, int64_t size) {
  const float step =
      (op.at_least_one ? std::max(end - begin, 1.0F) : end - begin) / static_cast<float>(cells);
  const double samples = op.samples > 0 ? static_cast<double>(op.samples) : std::max(std::ceil(step), 0.0F);
  check(samples <= kMostSamples, "a cell would take {} samples a side, over the limit of {}", samples,
        kMostSamples);
  Span span{{}, std::max(samples, 1.0)};
  for (int i = 0; i < samples && size > 0; ++i) {
    const double at = begin + step * (static_cast<double>(cell) + (i + 0.5) / samples);
    const double inside = at >= -1 && at <= static_cast<double>(size) ? 1 : 0;
    const double held = std::clamp(at, 0.0, static_cast<double>(size - 1));
    const auto low = static_cast<int64_t>(held);
    const double fraction = held - std::floor(held);
    span.taps.push_back({low, inside * (1 - fraction)});
    span.taps.push_back({std::min(low + 1, size - 1), inside * fraction});
  }
  return span;
}

Elements<Span> cells_along(const BoxPool& op, float begin, float end, int64_t cells, int64_t size) {
  check(std::isfinite(end - begin), "a box from {} to {} is not finite", begin, end);
  Elements<Span> spans;
  for (int64_t cell = 0; cell < cells; ++cell) {
    spans.push_back(op.kind == BoxPool::Kind::Max ? whole_elements(begin, end, cell, cells, size)
                                                  : sampled_elements(op, begin, end, cell, cells, size));
  }
  return spans;
}

double pool_cell(BoxPool::Kind kind, const double* plane, int64_t width, const Span& rows,
                 const Span& columns) {
  if (rows.taps.empty() || columns.taps.empty()) return 0;
  double sum = 0;
  double largest = -std::numeric_limits<double>::infinity();
  checkpoint();
  for (const BoxPool::Tap& row : rows.taps) {
    for (const BoxPool::Tap& column : columns.taps) {
      const double value = row.weight * column.weight * plane[row.index * width + column.index];
      if (row.weight * column.weight != 0) sum += value;
      largest = std::max(largest, value);
    }
  }
  return kind == BoxPool::Kind::Average ? sum / (rows.samples * columns.samples) : largest;
}

}  // namespace

Types SuppressOverlaps::infer(Inference& in) {
  const Dims scores = in.shape(1);
  check(scores.size() == 3, "the scores must have rank 3, but have shape {}", scores);
  check(in.has(0) && in.has(2) && in.has(3), "it needs boxes, a limit and an overlap");
  in.expect_shape(0, {scores[0], scores[2], 4}, "the boxes");
  return {{DType::Int64, Dims{in.fresh_symbol("boxes"), 3}}};
}

std::vector<Datum> SuppressOverlaps::evaluate(DynamicCall& call) {
  const Tensor boxes = call.in(0).cast(DType::Float32);
  const Tensor all_scores = call.in(1).cast(DType::Float32);
  const int64_t classes = call.in(1).dim(1);
  const int64_t count = call.in(1).dim(2);
  const auto limit = call.in(2).item<int64_t>();
  const auto max_overlap = call.in(3).item<float>();
  const float min_score = call.has(4) ? call.in(4).item<float>() : -std::numeric_limits<float>::infinity();

  Elements<int64_t> rows;
  Elements<Ranked<int32_t>> candidates(2 * count);
  Elements<Box> taken;
  for (int64_t list = 0; count > 0 && list < call.in(1).size() / count; ++list) {
    const float* scores = all_scores.data<float>() + list * count;
    const float* corners = boxes.data<float>() + list / classes * count * 4;
    const bool has_threshold = call.has(4);
    size_t passing = 0;
    for (int64_t box = 0; box < count; ++box) {
      candidates[passing].index = box;
      passing += static_cast<size_t>(has_threshold ? scores[box] > min_score : !std::isnan(scores[box]));
    }
    const std::span ranking(candidates.data(), passing);
    for (Ranked<int32_t>& candidate : ranking) candidate.key = ~sort_key(scores[candidate.index]);
    sort_by_key(ranking, candidates.data() + count);

    taken.clear();
    for (const Ranked<int32_t>& candidate : ranking) {
      if (std::ssize(taken) >= limit) break;
      checkpoint();
      const Box box(corners + 4 * candidate.index);
      if (std::ranges::any_of(taken, [&](const Box& other) { return box.overlap(other) > max_overlap; }))
        continue;
      taken.push_back(box);
      rows.insert(rows.end(), {list / classes, list % classes, candidate.index});
    }
  }
  return {Tensor::of({std::ssize(rows) / 3, 3}, rows)};
}

Types BoxPool::infer(Inference& in) const {
  check(in.rank(0) == 4 && in.rank(2) == 1, "it cannot pool shape {} for items of shape {}", in.shape(0),
        in.shape(2));
  check(height > 0 && width > 0, "it cannot cut a box into {} by {} cells", height, width);
  const Dim count = in.shape(2)[0];
  in.float_dtype(1);
  in.expect_shape(1, {count, 4}, "the boxes");
  in.expect_integers(2, "the items");
  return {{in.float_dtype(0), Dims{count, in.shape(0)[1], height, width}}};
}

BoxPool::Cells BoxPool::cells(const float* box, int64_t item, const Shape& shape) const {
  check(item >= 0 && item < shape[0], "a box is in item {}, but the batch has {}", item, shape[0]);
  return {cells_along(*this, box[1], box[3], height, shape[2]),
          cells_along(*this, box[0], box[2], width, shape[3])};
}

void BoxPool::run(const Call& call) const {
  const Shape& shape = call.in().shape();
  const Elements<double> x = read<double>(call.in());
  const Elements<float> boxes = read<float>(call.in(1));
  const Elements<int64_t> items = read<int64_t>(call.in(2));
  parallel_for(std::ssize(items), call.threads, [&](int64_t index) {
    const int64_t item = items[index];
    const auto [rows, columns] = cells(&boxes[4 * index], item, shape);
    Elements<double> y;
    y.reserve(shape[1] * height * width);
    for (int64_t channel = 0; channel < shape[1]; ++channel) {
      const double* plane = x.data() + (item * shape[1] + channel) * shape[2] * shape[3];
      for (const Span& row : rows) {
        for (const Span& column : columns) y.push_back(pool_cell(kind, plane, shape[3], row, column));
      }
    }
    call.out().slice(0, index, 1).assign(y);
  });
}

}  // namespace axil::ops
