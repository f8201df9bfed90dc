// HTTP's requests and responses, as far as the server cares about them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "serve/wire/buffer_pool.h"

namespace axil::cli::serve {

/// What comes before the body.
struct RequestHead {
  std::string method;
  std::string target;
  std::string host;
  std::string authorization;
  std::string content_encoding;            ///< In lower case, and empty for a body that is not compressed.
  std::optional<uint64_t> content_length;  ///< Nothing for a body that comes in chunks.
  /// Inference-Header-Content-Length: where the JSON ends and the binary tensors begin.
  std::optional<uint64_t> json_length;
  bool has_origin = false;
  bool expects_continue = false;
  bool keep_alive = false;
};

struct Body {
  /// The JSON parser may read this far past the end, so the string should have the capacity.
  static constexpr size_t kPadding = 64;

  std::string bytes;
  Lease lease;
};

struct Response {
  int status = 200;
  Body body;
  std::string_view content_type = "application/json";
  std::string headers;  ///< Any others, each with its CRLF.
};

}  // namespace axil::cli::serve
