#include "ops/movement/indexing.h"

#include "formats/onnx/export/site.h"
#include "ops/movement/append.h"
#include "ops/numerics/unique.h"

namespace axil::onnx {
namespace {

/// (x, indices, updates?). Only the operators along one axis also take int32 indices.
Values indexed(Site& site, std::string_view op, const AttributeList& attributes) {
  if (is_storage_type(site.dtype())) return site.computed_in(working_type(site.dtype()));
  const Expr indices = site.in(1);
  const bool fits = indices.dtype() == DType::Int32 && !op.ends_with("ND");
  return site.emit(op, {site.in(0), fits ? indices : indices.cast(DType::Int64), site.in(2)}, attributes);
}

AttributeList with_reduction(Site& site, ops::ScatterMode mode, AttributeList attributes) {
  using enum ops::ScatterMode;
  if (mode == Replace) return attributes;
  site.need(mode == Add || mode == Mul ? 16 : 18, "a scatter with this reduction");
  attributes.emplace_back("reduction", mode == Add   ? "add"
                                       : mode == Mul ? "mul"
                                       : mode == Min ? "min"
                                                     : "max");
  return attributes;
}

Values gather(Site& site, const ops::Gather& op) { return indexed(site, "Gather", {{"axis", op.axis}}); }

Values gather_elements(Site& site, const ops::GatherElements& op) {
  return indexed(site, "GatherElements", {{"axis", op.axis}});
}

Values gather_nd(Site& site, const ops::GatherND& op) {
  return indexed(site, "GatherND", {{"batch_dims", op.batch_axes}});
}

Values scatter_elements(Site& site, const ops::ScatterElements& op) {
  return indexed(site, "ScatterElements", with_reduction(site, op.mode, {{"axis", op.axis}}));
}

Values scatter_nd(Site& site, const ops::ScatterND& op) {
  return indexed(site, "ScatterND", with_reduction(site, op.mode, {}));
}

Values append(Site& site, const ops::Append& op) {
  const Expr cache = site.in(ops::Append::Cache);
  const Expr entries = site.in(ops::Append::Entries);
  const Expr starts = site.in(ops::Append::Starts);
  if (!starts) return {concat({cache, entries}, op.axis)};
  Expr positions = site.iota(entries.dim(op.axis)).along_axis(op.axis, cache.rank());
  positions = positions + starts.along_axis(0, cache.rank());
  if (op.is_circular) positions = positions % op.length;
  const Expr grown = cache.pad(op.axis, 0, max(op.length - cache.dim(op.axis), 0));
  return {grown.apply(ops::ScatterElements{op.axis}, {positions.expand(entries.shape()), entries})};
}

Values non_zero(Site& site, const ops::NonZero& /*op*/) {
  return site.emit("NonZero", {site.in().cast(DType::Bool)});
}

Values unique(Site& site, const ops::Unique& op) {
  const Expr rows = site.in();
  const Expr x = is_storage_type(rows.dtype()) || rows.dtype() == DType::BFloat16
                     ? rows.cast(working_type(rows.dtype()))
                     : rows;
  const Dim count = site.shape()[0];
  const bool is_flat = x.dim(1) == 1;
  ir::Types types = site.outputs();
  types.insert(types.begin(), Type{x.dtype(), is_flat ? Dims{count} : Dims{count, x.dim(1)}});
  AttributeList attributes{{"sorted", op.sorted ? 1 : 0}};
  if (!is_flat) attributes.emplace_back("axis", 0);
  const Values outputs = site.emit(types, "Unique", {is_flat ? x.flat() : x}, attributes);
  return {outputs.begin() + 1, outputs.end()};
}

constexpr Rule kIndexingRules[] = {rule<gather>(),           rule<gather_elements>(), rule<gather_nd>(),
                                   rule<scatter_elements>(), rule<scatter_nd>(),      rule<append>(),
                                   rule<non_zero>(),         rule<unique>()};

}  // namespace

std::span<const Rule> indexing_rules() { return kIndexingRules; }

}  // namespace axil::onnx
