// The protocol's small JSON documents: metadata and errors.
#pragma once

#include <exception>
#include <string>
#include <string_view>
#include <vector>

#include "axil/model.h"
#include "serve/wire/message.h"

namespace axil::cli::serve {

/// In quotes. Bytes that are not UTF-8 become U+FFFD.
std::string json_string(std::string_view text);
/// The same, but such bytes throw a Refusal.
std::string exact_json_string(std::string_view text);

struct ModelDescription {
  std::vector<Value> inputs;
  std::vector<Value> outputs;
};

Response server_metadata(std::string_view version);
Response model_list(const std::vector<std::string>& names);
Response model_metadata(const std::string& name, const ModelDescription& model);
/// The same in the form of Triton's configuration, which many programs for it ask for.
Response model_config(const std::string& name, const ModelDescription& model);
/// `question` is "live" or "ready".
Response health(std::string_view question, bool answer);
Response model_health(const std::string& name, bool is_ready);

/// The message, under the status that goes with its kind.
Response error_response(const std::exception& error);

}  // namespace axil::cli::serve
