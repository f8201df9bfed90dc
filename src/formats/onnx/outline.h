#pragma once

#include "formats/onnx/proto.h"
#include "graph/outline.h"

namespace axil::onnx {

ir::Outline outline_of(const ModelProto& model);

/// The model's `metadata_props`.
std::map<std::string, std::string> metadata_of(const ModelProto& model);

}  // namespace axil::onnx
