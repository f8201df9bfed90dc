#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <variant>
#include <vector>

#include "axil/dtype.h"
#include "axil/geometry.h"
#include "axil/layout.h"

#pragma GCC visibility push(default)
namespace axil {

/// A strided view of shared storage. Copying a Tensor copies the view, not the elements, and `const`
/// protects the view alone, as with std::span.
class Tensor {
 public:
  /// No tensor at all: `defined()` is false.
  Tensor() = default;
  /// A view of memory that `owner` keeps alive or, without one, that the caller does.
  Tensor(DType dtype, Geometry geometry, void* base, std::shared_ptr<void> owner = {});

  /// Dense and uninitialised (strings are empty).
  static Tensor empty(DType dtype, Shape shape);
  static Tensor zeros(DType dtype, Shape shape);
  /// A copy of `values`, in row-major order, converted to `dtype`.
  template <class T, class Allocator = std::allocator<T>>
  static Tensor of(Shape shape, const std::vector<T, Allocator>& values, DType dtype = dtype_of<T>()) {
    Tensor tensor = empty(dtype, std::move(shape));
    tensor.assign(values);
    return tensor;
  }
  template <class T>
  static Tensor scalar(T value, DType dtype = dtype_of<T>()) {
    return Tensor(dtype_of<T>(), Geometry{}, &value).cast(dtype).clone();
  }

  bool defined() const { return dtype_ != DType::Undefined; }
  DType dtype() const { return dtype_; }
  const Geometry& geometry() const { return geometry_; }
  const Shape& shape() const { return geometry_.shape; }
  const std::vector<int64_t>& strides() const { return geometry_.strides; }
  int rank() const { return geometry_.rank(); }
  /// The size of one axis. Negative axes count from the end.
  int64_t dim(int axis) const { return shape()[normalize_axis(axis, rank())]; }
  int64_t size() const { return geometry_.size(); }
  size_t byte_size() const { return static_cast<size_t>(size()) * size_of(dtype_); }
  bool is_dense() const { return geometry_.is_dense(); }

  const Layout& layout() const { return layout_; }
  Tensor with_layout(Layout layout) const;
  std::optional<int> batch_axis() const { return layout_.batch_axis(); }

  /// The first element.
  std::byte* bytes() const { return base_ + geometry_.offset * static_cast<ptrdiff_t>(size_of(dtype_)); }
  template <class T>
  T* data() const {
    expect(dtype_of<T>());
    return reinterpret_cast<T*>(base_) + geometry_.offset;
  }
  /// What keeps the storage alive; null if it is borrowed.
  const std::shared_ptr<void>& owner() const { return owner_; }
  /// Points the view at other storage, which the caller keeps alive.
  void rebase(void* base) { base_ = static_cast<std::byte*>(base); }

  // Views: these copy nothing.
  Tensor view(Geometry geometry) const;
  Tensor transpose(std::span<const int> order) const;
  Tensor swapaxes(int first, int second) const;
  Tensor slice(int axis, int64_t start, int64_t count, int64_t step = 1) const;
  Tensor broadcast_to(const Shape& shape) const;

  // These copy only if they must.
  Tensor reshape(const Shape& shape) const;
  Tensor dense() const;
  /// Floats round to nearest even. Integers wrap, and floats become integers by truncation.
  Tensor cast(DType dtype) const;

  /// A dense copy.
  Tensor clone() const;
  /// Overwrites the elements with those of `source`, which has the same shape and type and may overlap.
  void copy_from(const Tensor& source) const;

  /// The elements in row-major order, converted to T.
  template <class T, class Allocator = std::allocator<T>>
  std::vector<T, Allocator> to_vector() const {
    std::vector<T, Allocator> values(static_cast<size_t>(size()));
    Tensor(dtype_of<T>(), Geometry::dense(shape()), values.data()).convert_from(*this);
    return values;
  }
  /// Overwrites the elements in row-major order, converting from T.
  template <class T, class Allocator = std::allocator<T>>
  void assign(const std::vector<T, Allocator>& values) const {
    const Geometry flat = Geometry::dense({static_cast<int64_t>(values.size())});
    convert_from(Tensor(dtype_of<T>(), flat, const_cast<T*>(values.data())).reshape(shape()));
  }
  /// The only element, converted to T.
  template <class T>
  T item() const {
    T value{};
    Tensor(dtype_of<T>(), Geometry{}, &value).convert_from(reshape({}));
    return value;
  }

 private:
  void expect(DType dtype) const;
  void convert_from(const Tensor& source) const;

  DType dtype_ = DType::Undefined;
  Geometry geometry_;
  Layout layout_;
  std::byte* base_ = nullptr;
  std::shared_ptr<void> owner_;
};

using Sequence = std::vector<Tensor>;

/// What flows along an edge of a graph: a tensor, a sequence of them, or nothing (an absent optional).
class Datum {
 public:
  Datum() = default;
  Datum(Tensor tensor) : held_(std::move(tensor)) {}  // NOLINT(google-explicit-constructor)
  Datum(Sequence sequence);                           // NOLINT(google-explicit-constructor)

  bool is_absent() const { return std::holds_alternative<std::monostate>(held_); }
  bool is_tensor() const { return std::holds_alternative<Tensor>(held_); }
  bool is_sequence() const { return std::holds_alternative<SharedSequence>(held_); }

  /// These throw if the datum is something else.
  const Tensor& tensor() const;
  const Sequence& sequence() const;
  /// Moves the sequence out, unless a copy of this datum still shares it.
  Sequence take_sequence() &&;

 private:
  using SharedSequence = std::shared_ptr<Sequence>;

  std::variant<std::monostate, Tensor, SharedSequence> held_;
};

}  // namespace axil
#pragma GCC visibility pop
