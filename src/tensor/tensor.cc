#include "axil/tensor.h"

#include <cstring>
#include <functional>

#include "base/checked.h"
#include "base/memory.h"
#include "tensor/convert.h"
#include "tensor/copy.h"
#include "tensor/permutation.h"

namespace axil {
namespace {

/// The addresses from a view's lowest element to just past its highest.
std::pair<const std::byte*, const std::byte*> extent_of(const Tensor& tensor) {
  const auto element = static_cast<int64_t>(size_of(tensor.dtype()));
  const std::byte* low = tensor.bytes();
  const std::byte* high = low + element;
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    const int64_t reach = (tensor.shape()[axis] - 1) * tensor.strides()[axis] * element;
    (reach < 0 ? low : high) += reach;
  }
  return {low, high};
}

bool may_overlap(const Tensor& a, const Tensor& b) {
  const auto [a_low, a_high] = extent_of(a);
  const auto [b_low, b_high] = extent_of(b);
  return std::less()(a_low, b_high) && std::less()(b_low, a_high);
}

}  // namespace

Tensor::Tensor(DType dtype, Geometry geometry, void* base, std::shared_ptr<void> owner)
    : dtype_(dtype),
      geometry_(std::move(geometry)),
      base_(static_cast<std::byte*>(base)),
      owner_(std::move(owner)) {
  check(dtype != DType::Undefined, "a tensor needs an element type");
  check(rank() <= kMaxRank, "rank {} is over the limit of {}", rank(), kMaxRank);
  check(shape().size() == strides().size(), "shape {} does not go with strides {}", shape(), strides());
}

Tensor Tensor::empty(DType dtype, Shape shape) {
  Geometry geometry = Geometry::dense(std::move(shape));
  const int64_t count = geometry.size();
  std::shared_ptr<void> storage = allocate(checked_mul(count, static_cast<int64_t>(size_of(dtype))));
  void* base = storage.get();
  if (dtype == DType::String) {
    auto* strings = static_cast<std::string*>(base);
    std::uninitialized_default_construct_n(strings, count);
    storage = {strings,
               [count, memory = std::move(storage)](std::string* all) { std::destroy_n(all, count); }};
  }
  return {dtype, std::move(geometry), base, std::move(storage)};
}

Tensor Tensor::zeros(DType dtype, Shape shape) {
  Tensor tensor = empty(dtype, std::move(shape));
  if (dtype != DType::String) std::memset(tensor.bytes(), 0, tensor.byte_size());
  return tensor;
}

void Tensor::expect(DType dtype) const { check(dtype == dtype_, "the tensor is {}, not {}", dtype_, dtype); }

Tensor Tensor::with_layout(Layout layout) const {
  check(!layout.defined() || std::ssize(layout.letters()) == rank(), "layout {} does not fit shape {}",
        layout, shape());
  Tensor result = *this;
  result.layout_ = std::move(layout);
  return result;
}

Tensor Tensor::view(Geometry geometry) const { return {dtype_, std::move(geometry), base_, owner_}; }

Tensor Tensor::transpose(std::span<const int> order) const {
  const Tensor result = view(geometry_.transposed(order));
  return result.with_layout(layout_.permuted(order));
}

Tensor Tensor::swapaxes(int first, int second) const {
  return transpose(swapping_axes(rank(), normalize_axis(first, rank()), normalize_axis(second, rank())));
}

Tensor Tensor::slice(int axis, int64_t start, int64_t count, int64_t step) const {
  return view(geometry_.sliced(axis, start, count, step)).with_layout(layout_);
}

Tensor Tensor::broadcast_to(const Shape& shape) const { return view(geometry_.broadcast(shape)); }

Tensor Tensor::reshape(const Shape& shape) const {
  if (std::optional<Geometry> geometry = geometry_.reshaped(shape)) return view(*std::move(geometry));
  return clone().view(Geometry::dense(shape));
}

Tensor Tensor::dense() const { return is_dense() ? *this : clone(); }

Tensor Tensor::cast(DType dtype) const {
  if (dtype == dtype_) return *this;
  const Tensor result = empty(dtype, shape());
  result.convert_from(*this);
  return result.with_layout(layout_);
}

Tensor Tensor::clone() const {
  Tensor result = empty(dtype_, shape());
  copy_elements(*this, result);
  result.layout_ = layout_;
  return result;
}

void Tensor::copy_from(const Tensor& source) const {
  check(source.dtype_ == dtype_ && source.shape() == shape(), "{}{} cannot be copied into {}{}",
        source.dtype_, source.shape(), dtype_, shape());
  if (size() > 0) copy_elements(may_overlap(*this, source) ? source.clone() : source, *this);
}

void Tensor::convert_from(const Tensor& source) const {
  if (source.dtype_ == dtype_ || !is_dense()) return copy_from(source.cast(dtype_));
  convert_elements(source.dtype_, source.dense().bytes(), dtype_, bytes(), size());
}

Datum::Datum(Sequence sequence) : held_(std::make_shared<Sequence>(std::move(sequence))) {}

const Tensor& Datum::tensor() const {
  check(is_tensor(), "expected a tensor, but got {}", is_absent() ? "nothing" : "a sequence");
  return std::get<Tensor>(held_);
}

const Sequence& Datum::sequence() const {
  check(is_sequence(), "expected a sequence, but got {}", is_absent() ? "nothing" : "a tensor");
  return *std::get<SharedSequence>(held_);
}

Sequence Datum::take_sequence() && {
  if (!is_sequence() || std::get<SharedSequence>(held_).use_count() > 1) return sequence();
  return std::move(*std::get<SharedSequence>(held_));
}

}  // namespace axil
