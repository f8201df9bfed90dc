// The translations of MXNet's operators into core operators, one file for each family.
#pragma once

#include "formats/mxnet/op.h"
#include "ops/composites.h"
#include "ops/layers/window.h"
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
void add_fusions(Translations& t);
void add_images(Translations& t);
void add_indexing(Translations& t);
void add_multibox(Translations& t);
void add_normalization(Translations& t);
void add_numpy_arithmetic(Translations& t);
void add_numpy_creation(Translations& t);
void add_numpy_reductions(Translations& t);
void add_numpy_shapes(Translations& t);
void add_ordering(Translations& t);
void add_products(Translations& t);
void add_quantization(Translations& t);
void add_recurrence(Translations& t);
void add_regions(Translations& t);
void add_resizing(Translations& t);
void add_sampling(Translations& t);
void add_shapes(Translations& t);
void add_slicing(Translations& t);
void add_special_functions(Translations& t);
void add_warping(Translations& t);

// What several families share.

/// Translates the operator `name` for these inputs, with those of the parameters of `op` that it takes.
Exprs translate_as(MxnetOp& op, std::string_view name, const Exprs& inputs, nd::Arguments overrides = {});
/// From kernel, stride, pad and, if `dilated`, dilate.
ops::Window window_of(MxnetOp& op, bool dilated);
/// Requires that the sizes that are not known are not 1.
Integers axes_of_size_one(const Expr& x);

/// MXNet has no scalars: what would have no axes has one, of size 1.
inline Expr at_least_vector(const Expr& x) { return x.rank() == 0 ? x.flat() : x; }
inline Expr is_nonzero(const Expr& x) { return x.cast(DType::Bool); }
/// For positive float64.
Expr log_gamma(const Expr& x);
inline Expr cube_root(const Expr& x) {
  return x.apply(UnaryKind::Sign) * power(x.apply(UnaryKind::Abs), 1.0 / 3);
}

}  // namespace axil::mxnet
