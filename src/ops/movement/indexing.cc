#include "ops/movement/indexing.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "ops/plain.h"

namespace axil::ops {
namespace {

/// Runs of `length` neighbouring elements of a tensor, which start at `offsets`.
struct Runs {
  Elements<int64_t> offsets;
  int64_t length = 1;
};

Runs runs_along_axis(const Shape& shape, const Tensor& indices, int axis) {
  const Elements<int64_t> values = read<int64_t>(indices);
  Runs runs;
  Shape position;
  for_each_index(indices.shape(), [&](const Shape& index) {
    position = index;
    position[axis] = checked_index(values[runs.offsets.size()], shape[axis]);
    runs.offsets.push_back(flat_index(shape, position));
  });
  return runs;
}

Runs runs_at_tuples(const Shape& shape, const Tensor& indices, int batch_axes) {
  const Elements<int64_t> values = read<int64_t>(indices);
  const int64_t depth = indices.dim(-1);
  const std::span<const int64_t> tuple_axes = std::span(indices.shape()).first(indices.rank() - 1);
  const int64_t per_batch = element_count(tuple_axes.subspan(batch_axes));
  Runs runs{.length = element_count(std::span(shape).subspan(batch_axes + depth))};
  for (int64_t tuple = 0, count = element_count(tuple_axes); tuple < count; ++tuple) {
    int64_t offset = tuple / per_batch;
    for (int64_t i = 0; i < depth; ++i) {
      const int64_t size = shape[batch_axes + i];
      offset = offset * size + checked_index(values[tuple * depth + i], size);
    }
    runs.offsets.push_back(offset * runs.length);
  }
  return runs;
}

/// Copies between the runs of `scattered` and the whole of `packed`, in either direction.
void copy_runs(const Tensor& scattered, const Runs& runs, const Tensor& packed, bool into_packed) {
  const size_t size = size_of(packed.dtype());
  std::byte* base = scattered.bytes();
  std::byte* next = packed.bytes();
  for (const int64_t offset : runs.offsets) {
    std::byte* from = into_packed ? base + offset * size : next;
    std::byte* to = into_packed ? next : base + offset * size;
    if (packed.dtype() == DType::String) {
      const std::span strings(reinterpret_cast<const std::string*>(from), runs.length);
      for (const std::string& text : strings) spend(text.size());
      std::ranges::copy(strings, reinterpret_cast<std::string*>(to));
    } else {
      std::memcpy(to, from, runs.length * size);
    }
    next += runs.length * size;
  }
}

void scatter(const Call& call, const Runs& runs, ScatterMode mode) {
  if (mode == ScatterMode::Replace) {
    call.out().copy_from(call.in(0));
    return copy_runs(call.out(), runs, call.in(2), false);
  }
  with_wide_type(call.out().dtype(), [&]<class T>(T) {
    Elements<T> values = read<T>(call.in(0));
    const Elements<T> updates = read<T>(call.in(2));
    const auto combine = mode == ScatterMode::Add   ? wrapping_add<T>
                         : mode == ScatterMode::Mul ? wrapping_mul<T>
                         : mode == ScatterMode::Min ? least<T>
                                                    : greatest<T>;
    for (size_t i = 0; i < updates.size(); ++i) {
      T& value = values[runs.offsets[i / runs.length] + i % runs.length];
      value = combine(value, updates[i]);
    }
    call.out().assign(values);
  });
}

Dims shape_along_axis(Inference& in, int axis) {
  in.expect_integers(1, "the indices");
  expect_axis(axis, in.rank(0));
  check(in.rank(1) == in.rank(0), "indices {} do not have the rank of {}", in.shape(1), in.shape(0));
  for (int i = 0; i < in.rank(0); ++i) {
    if (i == axis) continue;
    in.require(Condition::at_most(in.shape(1)[i], in.shape(0)[i]), "indices {} to fit inside {}", in.shape(1),
               in.shape(0));
  }
  return in.shape(1);
}

Dims shape_at_tuples(Inference& in, int batch_axes) {
  in.expect_integers(1, "the indices");
  const Dims& data = in.shape(0);
  Dims shape = in.shape(1);
  check(batch_axes >= 0 && batch_axes < in.rank(1), "indices {} cannot have {} batch axes", shape,
        batch_axes);
  if (!shape.back().is_constant()) throw ir::NotYetKnown("the length of an index is known only at run time");
  const int64_t end = batch_axes + shape.back().value();
  check(end <= in.rank(0), "indices {} reach past the axes of {}", shape, data);
  for (int i = 0; i < batch_axes; ++i)
    in.require(Condition::equal(shape[i], data[i]), "the same batch in both inputs");
  shape.pop_back();
  shape.insert(shape.end(), data.begin() + end, data.end());
  return shape;
}

Types infer_scatter(Inference& in, const Dims& updates, ScatterMode mode) {
  check(in.has(2), "the updates are missing");
  if (mode != ScatterMode::Replace) expect_numbers(in.dtype(0));
  in.expect_dtype(2, in.dtype(0), "the updates");
  in.expect_shape(2, updates, "the updates");
  return {in.type(0)};
}

}  // namespace

int64_t checked_index(int64_t index, int64_t size) {
  check(index >= -size && index < size, "index {} is out of range for an axis of {} elements", index, size);
  return index < 0 ? index + size : index;
}

Types Gather::infer(Inference& in) const {
  in.expect_integers(1, "the indices");
  expect_axis(axis, in.rank(0));
  Dims shape = in.shape(0);
  shape.insert(shape.erase(shape.begin() + axis), in.shape(1).begin(), in.shape(1).end());
  return {{in.dtype(0), shape}};
}

void Gather::run(const Call& call) const {
  const AroundAxis around(call.in(0).shape(), axis);
  const Elements<int64_t> indices = read<int64_t>(call.in(1));
  Runs runs{.length = around.inner};
  runs.offsets.reserve(around.outer * indices.size());
  for (int64_t outer = 0; outer < around.outer; ++outer) {
    for (const int64_t index : indices) {
      runs.offsets.push_back((outer * around.length + checked_index(index, around.length)) * around.inner);
    }
  }
  copy_runs(call.in(0), runs, call.out(), true);
}

std::string Gather::describe() const { return str("axis {}", axis); }

Types GatherElements::infer(Inference& in) const { return {{in.dtype(0), shape_along_axis(in, axis)}}; }

void GatherElements::run(const Call& call) const {
  copy_runs(call.in(0), runs_along_axis(call.in(0).shape(), call.in(1), axis), call.out(), true);
}

Types GatherND::infer(Inference& in) const { return {{in.dtype(0), shape_at_tuples(in, batch_axes)}}; }

void GatherND::run(const Call& call) const {
  copy_runs(call.in(0), runs_at_tuples(call.in(0).shape(), call.in(1), batch_axes), call.out(), true);
}

Types ScatterElements::infer(Inference& in) const {
  return infer_scatter(in, shape_along_axis(in, axis), mode);
}

void ScatterElements::run(const Call& call) const {
  scatter(call, runs_along_axis(call.in(0).shape(), call.in(1), axis), mode);
}

Types ScatterND::infer(Inference& in) const { return infer_scatter(in, shape_at_tuples(in, 0), mode); }

void ScatterND::run(const Call& call) const {
  scatter(call, runs_at_tuples(call.in(0).shape(), call.in(1), 0), mode);
}

Types NonZero::infer(Inference& in) {
  expect_numbers(in.dtype(0));
  return {{DType::Int64, Dims{in.rank(0), in.fresh_symbol("nonzero")}}};
}

std::vector<Datum> NonZero::evaluate(DynamicCall& call) {
  const Tensor& x = call.in();
  const Tensor flags = x.cast(DType::Bool);
  const std::span set(reinterpret_cast<const uint8_t*>(flags.bytes()), flags.size());
  const int64_t count = std::accumulate(set.begin(), set.end(), int64_t{0});
  const Tensor found = Tensor::empty(DType::Int64, {x.rank(), count});
  if (found.size() == 0) return {found};

  // Line by line. Every position is written down and only some are kept, which needs no branch.
  const int64_t width = x.dim(-1);
  const Shape lines(x.shape().begin(), x.shape().end() - 1);
  auto* next = found.data<int64_t>();
  const uint8_t* flag = set.data();
  Elements<int64_t> kept(width);
  for_each_index(lines, [&](const Shape& line) {
    int64_t* end = kept.data();
    for (int64_t i = 0; i < width; ++i) {
      *end = i;
      end += flag[i];
    }
    const int64_t length = end - kept.data();
    for (size_t axis = 0; axis < line.size(); ++axis) std::fill_n(next + axis * count, length, line[axis]);
    std::copy_n(kept.data(), length, next + line.size() * count);
    next += length;
    flag += width;
  });
  return {found};
}

}  // namespace axil::ops
