#include "api/c_api/structs.h"

namespace axil::c_api {
namespace {

TensorType::Sizes from_struct(const axil_shape& shape) {
  TensorType::Sizes sizes;
  for (const auto& [name, number] : given(shape.sizes, shape.rank, "sizes")) {
    TensorType::Size& size = sizes.emplace_back();
    if (name != nullptr) {
      size = name;
    } else if (number != AXIL_ANY) {
      size = number;
    }
  }
  return sizes;
}

axil_shape to_struct(const TensorType::Sizes& sizes, Pool& pool) {
  const auto convert = [](const TensorType::Size& size) {
    const auto* name = std::get_if<std::string>(&size);
    const auto* number = std::get_if<int64_t>(&size);
    return axil_size{name ? name->c_str() : nullptr, number ? *number : int64_t{AXIL_ANY}};
  };
  return {pool.array(pool.keep(sizes), convert), sizes.size()};
}

TensorType::Framing to_framing(int is_delimited) {
  return is_delimited != 0 ? TensorType::Framing::Delimited : TensorType::Framing::Plain;
}

std::string_view to_message(const void* bytes, size_t size) {
  return {given(static_cast<const char*>(bytes), size, "bytes").data(), size};
}

}  // namespace

TensorType from_struct(const axil_type& type) {
  TensorType result(type.dtype == AXIL_UNDEFINED ? DType::Undefined : to_dtype(type.dtype));
  if (type.shape != nullptr) result.set_shape(from_struct(*type.shape));
  return result;
}

axil_type to_struct(const TensorType& type, Pool& pool) {
  const axil_shape* shape = type.shape() ? &pool.keep(to_struct(*type.shape(), pool)) : nullptr;
  return {shape, static_cast<axil_dtype>(type.dtype())};
}

axil_bytes to_struct(std::string bytes, Pool& pool) {
  const std::string& kept = pool.keep(std::move(bytes));
  return {kept.data(), kept.size()};
}

}  // namespace axil::c_api

using namespace axil;
using namespace axil::c_api;

axil_error* axil_type_merge(const axil_type* first, const axil_type* second, axil_type** merged) {
  return create_struct(merged, [&](Pool& pool) {
    TensorType type = from_struct(*given(first, "first"));
    type.merge(from_struct(*given(second, "second")));
    return to_struct(type, pool);
  });
}

axil_error* axil_type_to_proto(const axil_type* type, int is_delimited, axil_bytes** bytes) {
  return create_struct(bytes, [&](Pool& pool) {
    return to_struct(from_struct(*given(type, "type")).to_proto(to_framing(is_delimited)), pool);
  });
}

axil_error* axil_type_from_proto(const void* bytes, size_t size, int is_delimited, axil_type** type) {
  return create_struct(type, [&](Pool& pool) {
    return to_struct(TensorType::from_proto(to_message(bytes, size), to_framing(is_delimited)), pool);
  });
}

axil_error* axil_shape_to_proto(const axil_shape* shape, int is_delimited, axil_bytes** bytes) {
  return create_struct(bytes, [&](Pool& pool) {
    const TensorType type(DType::Undefined, from_struct(*given(shape, "shape")));
    return to_struct(type.shape_to_proto(to_framing(is_delimited)), pool);
  });
}

axil_error* axil_shape_from_proto(const void* bytes, size_t size, int is_delimited, axil_shape** shape) {
  return create_struct(shape, [&](Pool& pool) {
    TensorType type;
    type.set_shape_from_proto(to_message(bytes, size), to_framing(is_delimited));
    return to_struct(*type.shape(), pool);
  });
}

void axil_type_free(axil_type* type) { free_struct(type); }

void axil_shape_free(axil_shape* shape) { free_struct(shape); }

void axil_bytes_free(axil_bytes* bytes) { free_struct(bytes); }
