#pragma once

#include "base/source.h"

namespace axil::onnx {

/// Shows a parser the bytes of a model, in which the elements of large tensors are left unread, as zeros.
/// Refuses a model of too many parts, or nested too deep, before any is built. Malformed bytes throw
/// protozero::exception.
void scan_skeleton(const Source& source, FunctionRef<void(std::string_view)> parser);

}  // namespace axil::onnx
