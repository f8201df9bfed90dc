#include "ops/movement/append.h"

#include <algorithm>

#include "ops/plain.h"
#include "tensor/copy.h"

namespace axil::ops {
namespace {

/// Neighbouring entries of some samples, and where they go.
struct Stretch {
  int64_t sample;
  int64_t samples;
  int64_t entry;
  int64_t position;
  int64_t count;

  Tensor of(const Tensor& whole, int axis, int64_t start) const {
    Tensor part = whole.slice(axis, start, count);
    return axis == 0 || samples == whole.dim(0) ? part : part.slice(0, sample, samples);
  }
};

void for_each_stretch(const Append& op, const Call& call, FunctionRef<void(const Stretch&)> visit) {
  const int64_t samples = call.out().dim(0);
  const int64_t length = call.out().dim(op.axis);
  const int64_t count = call.in(Append::Entries).dim(op.axis);
  if (!call.has(Append::Starts)) return visit({0, samples, 0, call.in(Append::Cache).dim(op.axis), count});

  for (int64_t sample = 0; sample < samples && count > 0; ++sample) {
    const int64_t start = call.in(Append::Starts).data<int64_t>()[sample];
    check(start >= 0 && (op.is_circular ? 0 : start) <= length - count,
          "{} entries from position {} on do not fit a cache of {}", count, start, length);
    const int64_t position = start % length;
    const int64_t before_end = std::min(count, length - position);
    visit({sample, 1, 0, position, before_end});
    if (before_end < count) visit({sample, 1, before_end, 0, count - before_end});
  }
}

/// Whether the entries of every sample fill the whole of what the cache gains.
bool leaves_no_gap(const Append& op, const Call& call) {
  if (!call.has(Append::Starts)) return true;
  const int64_t past = call.in(Append::Cache).dim(op.axis);
  const int64_t gain = call.out().dim(op.axis) - past;
  const std::span starts(call.in(Append::Starts).data<int64_t>(), call.in(Append::Starts).size());
  return gain == 0 || (gain == call.in(Append::Entries).dim(op.axis) &&
                       std::ranges::count(starts, past) == std::ssize(starts));
}

}  // namespace

Types Append::infer(Inference& in) const {
  expect_axis(axis, in.rank(Cache));
  in.expect_dtype(Entries, in.dtype(Cache), "the new entries");
  check(in.rank(Entries) == in.rank(Cache), "cannot add {} to a cache of {}", in.type(Entries),
        in.type(Cache));
  Dims shape = in.shape(Cache);
  const Dim past = shape[axis];
  const Dim count = shape[axis] = in.shape(Entries)[axis];
  in.expect_shape(Entries, shape, "the new entries");
  if (in.has(Starts)) {
    check(axis > 0, "a cache cannot grow along the axis of its samples");
    in.expect_dtype(Starts, DType::Int64, "the positions");
    in.expect_shape(Starts, {shape[0]}, "the positions");
    in.require(Condition::at_least(length, past), "a cache that does not shrink");
  } else {
    in.require(Condition::equal(length, past + count), "a length of {}", past + count);
  }
  shape[axis] = length;
  return {{in.dtype(Cache), shape}};
}

void Append::run(const Call& call) const {
  const Tensor& cache = call.in(Cache);
  const Tensor& result = call.out();
  const int64_t past = cache.dim(axis);
  if (cache.bytes() != result.bytes()) copy_elements(cache, result.slice(axis, 0, past), call.threads);
  if (!leaves_no_gap(*this, call)) {
    const Tensor gained = result.slice(axis, past, result.dim(axis) - past);
    copy_elements(Tensor::zeros(result.dtype(), {}).broadcast_to(gained.shape()), gained, call.threads);
  }
  for_each_stretch(*this, call, [&](const Stretch& stretch) {
    copy_elements(stretch.of(call.in(Entries), axis, stretch.entry),
                  stretch.of(result, axis, stretch.position), call.threads);
  });
}

std::vector<Tensor> Append::overwritten(const Call& call) const {
  std::vector<Tensor> parts;
  const Tensor& cache = call.in(Cache);
  for_each_stretch(*this, call, [&](Stretch stretch) {
    stretch.count = std::min(stretch.count, cache.dim(axis) - stretch.position);
    if (stretch.count > 0) parts.push_back(stretch.of(cache, axis, stretch.position));
  });
  return parts;
}

std::string Append::describe() const { return str("axis {}{}", axis, is_circular ? ", circular" : ""); }

}  // namespace axil::ops
