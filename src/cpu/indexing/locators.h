// Where indices point. A gather reads there, and a scatter writes there.
#pragma once

#include "cpu/indexing/slices.h"
#include "cpu/lowering.h"
#include "tensor/indices.h"

namespace axil::cpu {

// Each of these numbers `count` slices of `length` elements. `for_each(begin, end, visit)` calls
// `visit(i, offset)` for some of them in order, where the offset is in elements of x.

/// For Gather.
class AlongAxis {
 public:
  AlongAxis(const Tensor& x, const Tensor& indices, int axis)
      : around_(x.shape(), axis), indices_(indices.data<int64_t>(), indices.size()) {}

  int64_t count() const { return around_.outer * std::ssize(indices_); }
  int64_t length() const { return around_.inner; }

  template <class Visitor>
  void for_each(int64_t begin, int64_t end, Visitor visit) const {
    const auto [outer, size, inner] = around_;
    const std::span indices = indices_;
    for (int64_t row = begin / std::ssize(indices), i = begin; i < end; ++row) {
      const int64_t start = row * std::ssize(indices);
      for (const int64_t last = std::min(end, start + std::ssize(indices)); i < last; ++i)
        visit(i, (row * size + position_for(indices[i - start], size)) * inner);
    }
  }

 private:
  AroundAxis around_;
  std::span<const int64_t> indices_;
};

/// For GatherElements and ScatterElements.
class ByElement {
 public:
  ByElement(const Tensor& x, const Tensor& indices, int axis) : x_(x), indices_(indices), axis_(axis) {}

  int64_t count() const { return indices_.size(); }
  static int64_t length() { return 1; }

  template <class Visitor>
  void for_each(int64_t begin, int64_t end, Visitor visit) const {
    const int64_t* indices = indices_.data<int64_t>();
    const int64_t width = indices_.dim(-1);
    const int64_t size = x_.dim(axis_);
    const int64_t stride = element_count(std::span(x_.shape()).subspan(axis_ + 1));
    const int64_t step = axis_ == x_.rank() - 1 ? 0 : 1;
    for (int64_t row = begin / width, i = begin; i < end; ++row) {
      const int64_t start = start_of(row) - row * width * step;
      const int64_t last = std::min(end, (row + 1) * width);
      // The shorter this loop is, the more of its cache misses overlap.
      for (; step == 0 && i < last; ++i) visit(i, start + position_for(indices[i], size));
      for (; i < last; ++i) visit(i, start + i + position_for(indices[i], size) * stride);
    }
  }

 private:
  /// The offset in x that a row of the indices has, apart from the indexed axis.
  int64_t start_of(int64_t row) const {
    int64_t offset = 0;
    int64_t stride = x_.shape().back();
    for (int axis = x_.rank() - 2; axis >= 0; --axis) {
      if (axis != axis_) offset += row % indices_.shape()[axis] * stride;
      row /= indices_.shape()[axis];
      stride *= x_.shape()[axis];
    }
    return offset;
  }

  const Tensor& x_;
  const Tensor& indices_;
  int axis_;
};

/// For GatherND and ScatterND.
class AtTuples {
 public:
  AtTuples(const Tensor& x, const Tensor& indices, int batch_axes)
      : sizes_(std::span(x.shape()).subspan(batch_axes, indices.dim(-1))),
        indices_(indices.data<int64_t>()),
        length_(element_count(std::span(x.shape()).subspan(batch_axes + sizes_.size()))),
        count_(element_count(std::span(indices.shape()).first(indices.rank() - 1))),
        per_batch_(element_count(std::span(indices.shape()).first(indices.rank() - 1).subspan(batch_axes))) {}

  int64_t count() const { return count_; }
  int64_t length() const { return length_; }

  template <class Visitor>
  void for_each(int64_t begin, int64_t end, Visitor visit) const {
    const std::span sizes = sizes_;
    const int64_t* index = indices_ + begin * std::ssize(sizes);
    for (int64_t i = begin; i < end;) {
      const int64_t batch = i / per_batch_;
      for (const int64_t last = std::min(end, (batch + 1) * per_batch_); i < last; ++i) {
        int64_t slice = batch;
        for (const int64_t size : sizes) slice = slice * size + position_for(*index++, size);
        visit(i, slice * length_);
      }
    }
  }

 private:
  std::span<const int64_t> sizes_;
  const int64_t* indices_;
  int64_t length_;
  int64_t count_;
  int64_t per_batch_;
};

}  // namespace axil::cpu
