#include "ops/control/deferred.h"

#include "graph/inference.h"

namespace axil::ops {

Types Deferred::infer(Inference& in) const {
  Types types = outputs;
  for (Type& type : types) {
    if (!type.shape) continue;
    for (Dim& size : *type.shape) {
      if (size == kUnknownSize) size = in.fresh_symbol("size");
    }
  }
  return types;
}

std::vector<Datum> Deferred::evaluate(DynamicCall& /*call*/) { fail("a deferred node needs an executor"); }

Values translate(Builder& b, const Values& inputs, Deferred node) {
  try {
    Values outputs;
    b.transaction([&] { ir::blaming(b.origins(), [&] { outputs = node.translation(b, inputs); }); });
    return outputs;
  } catch (const ir::NotYetKnown&) {
    node.input_count = inputs.size();
    return b.add_multi(std::move(node), inputs);
  }
}

std::vector<Datum> Unsupported::evaluate(DynamicCall& /*call*/) const {
  throw UnsupportedError(str("{} is not supported", what));
}

std::vector<Datum> Fail::evaluate(DynamicCall& /*call*/) const { throw ir::NodeError(message); }

}  // namespace axil::ops
