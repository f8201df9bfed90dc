// What a model says of a tensor, with its sizes as formulas.
#pragma once

#include "axil/c/tensor.h"

// NOLINTBEGIN(modernize-*)
AXIL_BEGIN_C

typedef struct axil_value axil_value;
/// A size as a formula: an integer expression over named symbols.
typedef struct axil_dim axil_dim;

const char* axil_value_name(const axil_value* value);
axil_dtype axil_value_dtype(const axil_value* value);
/// These two may give AXIL_ANY.
int axil_value_rank(const axil_value* value);
int64_t axil_value_size(const axil_value* value, int axis);
/// As in "NCHW". Empty if it is not known.
const char* axil_value_layout(const axil_value* value);
/// Whether it is a sequence of such tensors, and whether it may be absent.
int axil_value_is_sequence(const axil_value* value);
int axil_value_is_optional(const axil_value* value);
/// Null, unless the file has a map here, as a classifier has from class to score. The last axis then holds
/// the values of these keys.
const axil_tensor* axil_value_keys(const axil_value* value);
/// The formula for one size.
axil_error* axil_value_dim(const axil_value* value, int axis, axil_dim** dim);

/// In Python's notation, as in "(H + 1)//2".
const char* axil_dim_formula(const axil_dim* dim);
/// Sorted. Null past the last one, so a constant has none.
const char* axil_dim_symbol(const axil_dim* dim, size_t index);
/// Fails if a symbol is not among the `count` that are given sizes.
axil_error* axil_dim_evaluate(const axil_dim* dim, const char* const* symbols, const int64_t* sizes,
                              size_t count, int64_t* result);
/// Replaces the symbols that are given sizes, and keeps the rest.
axil_error* axil_dim_substitute(const axil_dim* dim, const char* const* symbols, const int64_t* sizes,
                                size_t count, axil_dim** result);
void axil_dim_free(axil_dim* dim);

AXIL_END_C
// NOLINTEND(modernize-*)
