#include <algorithm>

#include "api/c_api/handles.h"
#include "api/c_api/spare_blocks.h"

using namespace axil;
using namespace axil::c_api;

namespace {

Tensor borrow(axil_dtype type, Geometry geometry, const void* data) {
  const DType dtype = to_dtype(type);
  check(dtype != DType::String, "strings have no buffer: use axil_tensor_set_string and _get_string");
  check(data != nullptr || geometry.size() == 0, "the elements are null");
  check(reinterpret_cast<uintptr_t>(data) % size_of(dtype) == 0, "the elements are not aligned for {}",
        dtype);
  return {dtype, std::move(geometry), const_cast<void*>(data)};
}

/// The caller's buffer, in the shape of `tensor`.
Tensor buffer_for(const Tensor& tensor, axil_dtype dtype, size_t count, const void* buffer) {
  check(tensor.dtype() != DType::String, "the tensor holds strings, not numbers");
  check(count == static_cast<size_t>(tensor.size()), "the tensor {} has {} elements, not {}", tensor.shape(),
        tensor.size(), count);
  return borrow(dtype, Geometry::dense(tensor.shape()), buffer);
}

std::string& string_at(const axil_tensor* handle, size_t index) {
  const Tensor& tensor = given(handle, "tensor")->tensor;
  check(tensor.dtype() == DType::String, "the tensor holds {}, not strings", tensor.dtype());
  check(index < static_cast<size_t>(tensor.size()), "the tensor has {} strings, so none has index {}",
        tensor.size(), index);
  return tensor.data<std::string>()[index];
}

}  // namespace

axil_error* axil_tensor_create(axil_dtype dtype, const int64_t* shape, int rank, axil_tensor** tensor) {
  return create(tensor, [&] { return Tensor::zeros(to_dtype(dtype), to_shape(shape, rank)); });
}

axil_error* axil_tensor_allocate(axil_dtype dtype, const int64_t* shape, int rank, axil_tensor** tensor) {
  return create(tensor, [&] { return reusing_memory(to_dtype(dtype), to_shape(shape, rank)); });
}

axil_error* axil_tensor_wrap(axil_dtype dtype, const int64_t* shape, const int64_t* strides, int rank,
                             void* data, axil_tensor** tensor) {
  return create(tensor, [&] {
    Geometry geometry = Geometry::dense(to_shape(shape, rank));
    element_count(geometry.shape);
    if (strides) geometry.strides.assign(strides, strides + rank);
    return borrow(dtype, std::move(geometry), data);
  });
}

axil_error* axil_tensor_share(const axil_tensor* tensor, axil_tensor** shared) {
  return create(shared, [&] { return given(tensor, "tensor")->tensor; });
}

void axil_tensor_free(axil_tensor* tensor) { delete tensor; }

axil_dtype axil_tensor_dtype(const axil_tensor* tensor) {
  return static_cast<axil_dtype>(tensor->tensor.dtype());
}

int axil_tensor_rank(const axil_tensor* tensor) { return tensor->tensor.rank(); }

const int64_t* axil_tensor_shape(const axil_tensor* tensor) { return tensor->tensor.shape().data(); }

const int64_t* axil_tensor_strides(const axil_tensor* tensor) { return tensor->tensor.strides().data(); }

size_t axil_tensor_size(const axil_tensor* tensor) { return tensor->tensor.size(); }

void* axil_tensor_data(const axil_tensor* tensor) {
  return tensor->tensor.dtype() == DType::String ? nullptr : tensor->tensor.bytes();
}

axil_error* axil_tensor_read(const axil_tensor* tensor, axil_dtype dtype, size_t count, void* buffer) {
  return guarded([&] {
    const Tensor target = buffer_for(given(tensor, "tensor")->tensor, dtype, count, buffer);
    target.copy_from(tensor->tensor.cast(target.dtype()));
  });
}

axil_error* axil_tensor_write(axil_tensor* tensor, axil_dtype dtype, size_t count, const void* buffer) {
  return guarded([&] {
    const Tensor& target = given(tensor, "tensor")->tensor;
    target.copy_from(buffer_for(target, dtype, count, buffer).cast(target.dtype()));
  });
}

axil_error* axil_tensor_get_string(const axil_tensor* tensor, size_t index, const char** text,
                                   size_t* length) {
  return guarded([&] {
    const std::string& element = string_at(tensor, index);
    *given(text, "text") = element.c_str();
    if (length) *length = element.size();
  });
}

axil_error* axil_tensor_set_string(axil_tensor* tensor, size_t index, const char* text, size_t length) {
  return guarded([&] {
    const std::span letters = given(text, length, "text");
    string_at(tensor, index).assign(letters.begin(), letters.end());
  });
}

size_t axil_list_size(const axil_list* list) { return list->arrays.size(); }

const char* axil_list_name(const axil_list* list, size_t index) {
  return index < list->arrays.size() ? list->arrays[index].name.c_str() : nullptr;
}

axil_error* axil_list_get(const axil_list* list, size_t index, axil_tensor** tensor) {
  return create(tensor, [&] {
    const size_t size = given(list, "list")->arrays.size();
    check(index < size, "the list has {} tensors, so none has index {}", size, index);
    return list->arrays[index].tensor;
  });
}

axil_error* axil_list_find(const axil_list* list, const char* name, axil_tensor** tensor) {
  return create(tensor, [&] {
    const auto found = std::ranges::find(given(list, "list")->arrays, given(name, "name"), &NamedArray::name);
    check(found != list->arrays.end(), "the list has no tensor {}", quote(name));
    return found->tensor;
  });
}

void axil_list_free(axil_list* list) { delete list; }
