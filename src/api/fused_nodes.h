#pragma once

#include "axil/graph.h"
#include "formats/onnx/proto.h"

namespace axil::api {

/// The file's own nodes, if it has fused or quantised operators that an export would spell out, and the user
/// has changed nothing that would need an export. Otherwise null.
const onnx::ModelProto* own_fused_model(const Graph& graph);

}  // namespace axil::api
