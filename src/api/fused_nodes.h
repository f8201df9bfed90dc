#pragma once

#include <optional>

#include "axil/graph.h"
#include "formats/onnx/proto.h"

namespace axil::api {

/// The file's own nodes, with the shapes and outputs that the user has chosen, if it has fused or quantised
/// operators that an export would spell out.
std::optional<onnx::ModelProto> own_fused_model(const Graph& graph);

}  // namespace axil::api
