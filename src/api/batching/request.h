#pragma once

#include <optional>

#include "axil/batcher.h"

namespace axil::api {

/// Inputs that can be cut and joined along the model's batch axes.
struct Request {
  Inputs inputs;
  BatchKey key;
};

/// Nothing unless the model's samples are independent, and the inputs are tensors just as it declares them.
/// The proof says nothing about other inputs, which Model::run may still take. A signature holds the other
/// sizes, and the inputs that have no batch axis.
std::optional<BatchKey> batch_key(const Model& model, const Inputs& inputs);
/// The inputs with their key, if they have one.
std::optional<Request> as_request(const Model& model, const Inputs& inputs);

}  // namespace axil::api
