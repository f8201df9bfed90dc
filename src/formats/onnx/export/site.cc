#include "formats/onnx/export/site.h"

#include "ops/movement/sizes.h"

namespace axil::onnx {

std::vector<Datum> Verbatim::evaluate(ir::DynamicCall& /*call*/) { fail("an exported node cannot be run"); }

Expr Site::sizes(const Dims& values) { return wrap(ops::sizes(builder_, values)); }

Values Site::emit(const ir::Types& types, std::string_view op, Values inputs,
                  const AttributeList& attributes) {
  NodeProto node{.op = std::string(op), .attributes = {attributes.begin(), attributes.end()}};
  if (const size_t dot = op.rfind('.'); dot != std::string_view::npos) {
    node.domain = op.substr(0, dot);
    node.op = op.substr(dot + 1);
  }
  return builder_.add_multi(Verbatim{std::move(node), types}, std::move(inputs));
}

Values Site::computed_in(DType dtype) {
  const DType original = in().dtype();
  Values inputs = inputs_;
  for (Value& input : inputs) {
    if (input && wrap(input).dtype() == original) input = wrap(input).cast(dtype);
  }
  Values results = builder_.add_multi(op_, inputs);
  results[0] = wrap(results[0]).cast(outputs_[0].dtype);
  return results;
}

const Rule* find_rule(const ir::Op& op) {
  for (const auto family : {classical_rules, container_rules, elementwise_rules, indexing_rules, layer_rules,
                            numeric_rules, quantization_rules, reduction_rules, resize_rules, shape_rules,
                            text_rules, vision_rules, window_rules}) {
    for (const Rule& rule : family()) {
      if (rule.op == op->name()) return &rule;
    }
  }
  return nullptr;
}

bool is_storage_type(DType dtype) {
  return (is_float(dtype) && bits_of(dtype) <= 8) || (is_integer(dtype) && bits_of(dtype) < 8);
}

DType working_type(DType dtype) {
  return is_float(dtype) ? DType::Float32 : is_signed(dtype) ? DType::Int8 : DType::UInt8;
}

}  // namespace axil::onnx
