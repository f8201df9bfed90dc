// The body of a POST to /infer. simdjson does the parsing, and only inference_request.cc includes it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "axil/model.h"
#include "serve/wire/message.h"

namespace axil::cli::serve {

struct RequestedOutput {
  std::string name;
  bool is_binary = false;
};

struct InferenceRequest {
  std::optional<std::string> id;
  Inputs inputs;
  /// Those that it names, or else all of the model's.
  std::vector<RequestedOutput> outputs;
  Lease lease;  ///< For the inputs and the id.
};

/// Throws an InputError or a Refusal. Whether the inputs fit is left for the model to say.
InferenceRequest decode_request(Body body, std::optional<uint64_t> json_length,
                                const std::vector<Value>& model_outputs);

}  // namespace axil::cli::serve
