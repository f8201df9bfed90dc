// The plain structs that Axil hands to C, with the memory that they point to.
#pragma once

#include <memory>

#include "api/c_api/boundary.h"
#include "axil/c/tensor_type.h"
#include "axil/tensor_type.h"

namespace axil::c_api {

/// Owns what a struct points to.
class Pool {
 public:
  /// The address stays valid for as long as the pool lives.
  template <class T>
  const T& keep(T value) {
    const auto kept = std::make_shared<const T>(std::move(value));
    kept_.push_back(kept);
    return *kept;
  }

  /// An array with what `convert` makes of each item.
  template <class Item, class Convert>
  const auto* array(const std::vector<Item>& items, const Convert& convert) {
    std::vector<std::invoke_result_t<Convert, const Item&>> converted;
    converted.reserve(items.size());
    for (const Item& item : items) converted.push_back(convert(item));
    return keep(std::move(converted)).data();
  }

  /// These point into `texts`, which the pool must have kept.
  axil_texts texts(const std::vector<std::string>& texts) {
    return {array(texts, [](const std::string& text) { return text.c_str(); }), texts.size()};
  }

 private:
  std::vector<std::shared_ptr<const void>> kept_;
};

template <class Struct>
struct Pooled : Struct {
  Pool pool;
};

/// A new struct that `fill` makes with its pool. free_struct() frees both.
template <class Struct, class Fill>
Struct* new_struct(const Fill& fill) {
  auto made = std::make_unique<Pooled<Struct>>();
  static_cast<Struct&>(*made) = fill(made->pool);
  return made.release();
}

template <class Struct, class Fill>
axil_error* create_struct(Struct** result, const Fill& fill) {
  return answer(result, [&] { return new_struct<Struct>(fill); });
}

template <class Struct>
void free_struct(Struct* made) {
  delete static_cast<Pooled<Struct>*>(made);
}

TensorType from_struct(const axil_type& type);
axil_type to_struct(const TensorType& type, Pool& pool);
axil_bytes to_struct(std::string bytes, Pool& pool);

}  // namespace axil::c_api
