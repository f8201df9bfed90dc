#include "serve/wire/datatypes.h"

#include <algorithm>
#include <bit>
#include <ranges>

#include "base/error.h"

namespace axil::cli::serve {
namespace {

static_assert(std::endian::native == std::endian::little, "binary tensors are copied as they are");

using Datatype = std::pair<std::string_view, DType>;

constexpr Datatype kDatatypes[] = {
    {"BOOL", DType::Bool},     {"UINT8", DType::UInt8},  {"UINT16", DType::UInt16}, {"UINT32", DType::UInt32},
    {"UINT64", DType::UInt64}, {"INT8", DType::Int8},    {"INT16", DType::Int16},   {"INT32", DType::Int32},
    {"INT64", DType::Int64},   {"FP16", DType::Float16}, {"BF16", DType::BFloat16}, {"FP32", DType::Float32},
    {"FP64", DType::Float64},  {"BYTES", DType::String},
};

}  // namespace

std::optional<std::string_view> datatype_of(DType dtype) {
  const auto* found = std::ranges::find(kDatatypes, dtype, &Datatype::second);
  return found == std::end(kDatatypes) ? std::nullopt : std::optional(found->first);
}

DType parse_datatype(std::string_view name) {
  const auto* found = std::ranges::find(kDatatypes, name, &Datatype::first);
  if (found == std::end(kDatatypes))
    fail("the datatype {} is none of {}", quote(name), std::views::keys(kDatatypes));
  return found->second;
}

}  // namespace axil::cli::serve
