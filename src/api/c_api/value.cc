#include "api/c_api/handles.h"

namespace axil::c_api {

std::vector<axil_value> to_handles(const std::vector<Value>& values) {
  std::vector<axil_value> handles;
  handles.reserve(values.size());
  for (const Value& value : values)
    handles.push_back({value, {value.keys.defined() ? value.keys.dense() : Tensor()}});
  return handles;
}

Bindings to_bindings(const char* const* symbols, const int64_t* sizes, size_t count) {
  Bindings bindings;
  for (size_t i = 0; i < count; ++i) {
    bindings.set(given(given(symbols, "symbols")[i], "symbols[i]"), given(sizes, "sizes")[i]);
  }
  return bindings;
}

}  // namespace axil::c_api

using namespace axil;
using namespace axil::c_api;

const char* axil_value_name(const axil_value* value) { return value->value.name.c_str(); }

axil_dtype axil_value_dtype(const axil_value* value) { return static_cast<axil_dtype>(value->value.dtype); }

int axil_value_rank(const axil_value* value) {
  return value->value.shape ? static_cast<int>(value->value.shape->size()) : AXIL_ANY;
}

int64_t axil_value_size(const axil_value* value, int axis) {
  if (axis < 0 || axis >= axil_value_rank(value)) return AXIL_ANY;
  const Dim& size = (*value->value.shape)[axis];
  return size.is_constant() ? size.value() : int64_t{AXIL_ANY};
}

const char* axil_value_layout(const axil_value* value) { return value->value.layout.letters().c_str(); }

int axil_value_is_sequence(const axil_value* value) { return value->value.sequence; }

int axil_value_is_optional(const axil_value* value) { return value->value.optional; }

const axil_tensor* axil_value_keys(const axil_value* value) {
  return value->keys.tensor.defined() ? &value->keys : nullptr;
}

axil_error* axil_value_dim(const axil_value* value, int axis, axil_dim** dim) {
  return create(dim, [&] {
    const Value& described = given(value, "value")->value;
    check(axis >= 0 && axis < axil_value_rank(value), "{} has no axis {}", quote(described.name), axis);
    return (*described.shape)[axis];
  });
}

axil_dim::axil_dim(Dim size)
    : dim(std::move(size)),
      formula(dim.as_symbol() ? *dim.as_symbol() : to_string(dim)),
      symbols(dim.symbols()) {}

const char* axil_dim_formula(const axil_dim* dim) { return dim->formula.c_str(); }

const char* axil_dim_symbol(const axil_dim* dim, size_t index) { return text_at(dim->symbols, index); }

axil_error* axil_dim_evaluate(const axil_dim* dim, const char* const* symbols, const int64_t* sizes,
                              size_t count, int64_t* result) {
  return answer(result, [&] { return given(dim, "dim")->dim.evaluate(to_bindings(symbols, sizes, count)); });
}

axil_error* axil_dim_substitute(const axil_dim* dim, const char* const* symbols, const int64_t* sizes,
                                size_t count, axil_dim** result) {
  return create(result,
                [&] { return given(dim, "dim")->dim.substitute(to_bindings(symbols, sizes, count)); });
}

void axil_dim_free(axil_dim* dim) { delete dim; }
