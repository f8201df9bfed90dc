#pragma once

#include <string_view>

#include "serve/wire/message.h"

namespace axil::cli::serve {

/// Throws a Refusal unless this Content-Encoding is gzip, deflate or none.
void check_encoding(std::string_view encoding);

/// The content of a body in gzip or deflate. Throws a Refusal as soon as that passes `max_body`.
Body decompressed(const Body& packed, size_t max_body);

}  // namespace axil::cli::serve
