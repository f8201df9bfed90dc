// Sequences and optionals.
#include "ops/control/containers.h"

#include "formats/onnx/export/site.h"

namespace axil::onnx {
namespace {

Values make_sequence(Site& site, const ops::MakeSequence& /*op*/) {
  if (!site.inputs().empty()) return site.emit("SequenceConstruct", site.inputs());
  return site.emit("SequenceEmpty", {}, {{"dtype", code_of(site.dtype())}});
}

Values length(Site& site, const ops::SequenceLength& /*op*/) {
  return site.emit("SequenceLength", site.inputs());
}
Values at(Site& site, const ops::SequenceAt& /*op*/) { return site.emit("SequenceAt", site.inputs()); }
Values insert(Site& site, const ops::SequenceInsert& /*op*/) {
  return site.emit("SequenceInsert", site.inputs());
}
Values erase(Site& site, const ops::SequenceErase& /*op*/) {
  return site.emit("SequenceErase", site.inputs());
}

Values split(Site& site, const ops::SequenceSplit& op) {
  if (op.drop_axis) return site.emit("SplitToSequence", {site.in()}, {{"axis", op.axis}, {"keepdims", 0}});
  return site.emit("SplitToSequence", site.inputs(), {{"axis", op.axis}});
}

Values join(Site& site, const ops::SequenceJoin& op) {
  return site.emit("ConcatFromSequence", site.inputs(),
                   {{"axis", op.axis}, {"new_axis", op.new_axis ? 1 : 0}});
}

Values make_optional(Site& site, const ops::MakeOptional& op) {
  if (site.in()) return site.emit("Optional", site.inputs());
  return site.emit("Optional", {}, {{"type", site.draft().describe(op.absent)}});
}

Values of_optional(Site& site, std::string_view op) {
  site.need(site.builder().type(site.in()).optional ? 16 : 18, op);
  return site.emit(op, site.inputs());
}

Values is_present(Site& site, const ops::IsPresent& /*op*/) {
  return of_optional(site, "OptionalHasElement");
}
Values unwrap(Site& site, const ops::Unwrap& /*op*/) { return of_optional(site, "OptionalGetElement"); }

constexpr Rule kContainerRules[] = {rule<make_sequence>(), rule<length>(),        rule<at>(),
                                    rule<insert>(),        rule<erase>(),         rule<split>(),
                                    rule<join>(),          rule<make_optional>(), rule<is_present>(),
                                    rule<unwrap>()};

}  // namespace

std::span<const Rule> container_rules() { return kContainerRules; }

}  // namespace axil::onnx
