#pragma once

#include <string>

#include "serve/wire/inference_request.h"

namespace axil::cli::serve {

/// The outputs that the request asks for, each as JSON or as binary data. An optional one that is absent is
/// left out.
Response encode_response(const std::string& model_name, const InferenceRequest& request,
                         const Outputs& outputs);

}  // namespace axil::cli::serve
