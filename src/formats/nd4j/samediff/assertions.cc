#include "formats/nd4j/samediff/assertions.h"

#include "base/text.h"
#include "formats/nd4j/layers.h"
#include "ops/control/control.h"
#include "ops/control/deferred.h"

namespace axil::nd4j::samediff {
namespace {

/// A bool that `decide` works out from all elements of x, whose rank may be known only at run time.
Expr verdict_on(Builder& b, Value x, Expr (*decide)(const Expr& elements)) {
  const ops::Deferred node{[decide](Builder& later, const Values& inputs) {
                             return Values{decide(Expr(later, inputs[0]).cast(DType::Bool).flat())};
                           },
                           {{DType::Bool, Dims{}}}};
  return {b, ops::translate(b, {x}, node)[0]};
}

Values passed_if(const Expr& condition, const Values& results, const std::string& message) {
  Builder& b = condition.builder();
  ir::Types types;
  for (const Value result : results) types.push_back(b.type(result));
  const auto pass = [&](Builder& body) {
    Values captured;
    for (const Value result : results) captured.push_back(body.capture(b, result));
    return captured;
  };
  return ops::branch(b, condition, pass,
                     [&](Builder& body) { return body.add_multi(ops::Fail{message, types}, {}); });
}

}  // namespace

std::string failure_message(const Network& network, const Node& node) {
  std::string message = str("Assert {} failed", quote(node.name));
  const char* separator = ": ";
  for (const size_t input : node.inputs) {
    const ir::ConstantPtr& stored = network.variables[input].value;
    if (!stored || stored->dtype() != DType::String || stored->size() != 1) continue;
    const std::string text = stored->load().to_vector<std::string>()[0];
    // TensorFlow follows its message with labels for the values, as in "x = ".
    if (trim(text).empty() || trim(text).ends_with('=')) continue;
    message += separator + escape(text);
    separator = " ";
  }
  return message;
}

Value assertion(Builder& b, Value condition, const std::string& message) {
  const Expr holds = verdict_on(b, condition, [](const Expr& elements) { return elements.pick(0, 0); });
  return passed_if(holds, {holds}, message)[0];
}

Values after(Builder& b, const Values& earlier, const Values& results) {
  Expr all_done = scalar(b, 1, DType::Bool);
  for (const Value value : earlier) {
    // Always true, but only the run can tell.
    all_done = all_done & verdict_on(b, value, [](const Expr& elements) {
                 return elements.cast(DType::Int64).sum({0}).reshape({}) >= 0.0;
               });
  }
  return passed_if(all_done, results, "an assertion failed");
}

}  // namespace axil::nd4j::samediff
