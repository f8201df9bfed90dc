#include "api/batching/request.h"

#include <span>
#include <utility>

#include "base/error.h"

namespace axil::api {
namespace {

/// Adds the sizes of the input's symbols to `sizes`.
bool matches_declaration(const Value& input, const Tensor& tensor, Bindings& sizes) {
  if (input.sequence || !input.shape || tensor.dtype() != input.dtype) return false;
  if (tensor.rank() != std::ssize(*input.shape)) return false;
  if (tensor.layout().defined() && tensor.layout() != input.layout) return false;
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    if (tensor.dim(axis) > Dim::kMaxSymbol) return false;
    const Dim& declared = (*input.shape)[axis];
    const std::string* symbol = declared.as_symbol();
    if (symbol != nullptr && !sizes.find(*symbol)) sizes.set(*symbol, tensor.dim(axis));
    if (declared.substitute(sizes) != tensor.dim(axis)) return false;
  }
  return true;
}

void append_elements(const Tensor& tensor, std::string& signature) {
  const Tensor dense = tensor.dense();
  if (dense.dtype() != DType::String) {
    signature.append(reinterpret_cast<const char*>(dense.bytes()), dense.byte_size());
    return;
  }
  for (const std::string& text : std::span(dense.data<std::string>(), dense.size())) {
    signature += str("{}:{}", text.size(), text);
  }
}

}  // namespace

std::optional<BatchKey> batch_key(const Model& model, const Inputs& inputs) {
  const std::optional<BatchAxes>& axes = model.batch_axes();
  if (!axes || inputs.size() != model.inputs().size()) return {};

  Bindings sizes;
  std::optional<int64_t> samples;
  std::string signature;
  for (size_t i = 0; i < model.inputs().size(); ++i) {
    const Value& input = model.inputs()[i];
    const auto given = inputs.find(input.name);
    if (given == inputs.end() || !given->second.is_tensor()) return {};
    const Tensor& tensor = given->second.tensor();
    if (!matches_declaration(input, tensor, sizes)) return {};

    const int axis = axes->inputs[i];
    Shape shape = tensor.shape();
    if (axis >= 0) {
      // Inputs may have different symbols for the batch, and the proof holds only where those are equal.
      if (samples.value_or(shape[axis]) != shape[axis]) return {};
      samples = std::exchange(shape[axis], 1);
    }
    signature += str("{}", shape);
    if (axis < 0) append_elements(tensor, signature);
  }
  if (samples.value_or(0) == 0) return {};
  return BatchKey{*samples, std::move(signature)};
}

std::optional<Request> as_request(const Model& model, const Inputs& inputs) {
  std::optional<BatchKey> key = batch_key(model, inputs);
  if (!key) return {};
  return Request{inputs, *std::move(key)};
}

}  // namespace axil::api
