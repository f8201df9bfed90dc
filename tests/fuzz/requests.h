// What `axil serve` does with a client's bytes, short of sockets and models.
#pragma once

#include <string_view>

namespace axil::fuzz {

/// Decodes a body, and encodes its inputs "x" and "y" as the outputs of the response.
void exercise_inference(std::string_view json, std::string_view binary);
/// Reads all the requests of one connection, as they come in pieces, and treats their bodies in the same way.
void exercise_connection(std::string_view bytes);

}  // namespace axil::fuzz
