// The translations of MXNet's operators into core operators, one file for each family.
#pragma once

#include "formats/mxnet/op.h"
#include "ops/composites.h"
#include "ops/registry.h"

namespace axil::mxnet {

/// By the first name that the table gives an operator.
using Translations = ops::Registry<MxnetOp>;

void add_activations(Translations& t);
void add_arithmetic(Translations& t);
void add_control_flow(Translations& t);
void add_convolutions(Translations& t);
void add_creation(Translations& t);
void add_detection(Translations& t);
void add_indexing(Translations& t);
void add_multibox(Translations& t);
void add_normalization(Translations& t);
void add_ordering(Translations& t);
void add_products(Translations& t);
void add_recurrence(Translations& t);
void add_regions(Translations& t);
void add_resizing(Translations& t);
void add_sampling(Translations& t);
void add_shapes(Translations& t);
void add_slicing(Translations& t);
void add_special_functions(Translations& t);

// What several families share.

/// MXNet has no scalars: what would have no axes has one, of size 1.
inline Expr at_least_vector(const Expr& x) { return x.rank() == 0 ? x.flat() : x; }
inline Expr is_nonzero(const Expr& x) { return x.cast(DType::Bool); }
/// For positive float64.
Expr log_gamma(const Expr& x);
inline Expr cube_root(const Expr& x) {
  return x.apply(UnaryKind::Sign) * power(x.apply(UnaryKind::Abs), 1.0 / 3);
}

}  // namespace axil::mxnet
