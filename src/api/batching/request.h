#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "axil/model.h"

namespace axil::api {

/// Inputs that can be cut and joined along the model's batch axes.
struct Request {
  Inputs inputs;
  int64_t samples = 0;
  /// Equal for requests that may share a run. It holds their other sizes, and the inputs that have no batch
  /// axis.
  std::string signature;
};

/// Nothing unless the model's samples are independent, and the inputs are tensors just as it declares them.
/// The proof says nothing about other inputs, which Model::run may still take.
std::optional<Request> as_request(const Model& model, const Inputs& inputs);

}  // namespace axil::api
