#pragma once

#include "formats/onnx/proto.h"
#include "graph/importer.h"

namespace axil::onnx {

ir::ParameterNotes parameter_notes_of(const ModelProto& model);

}  // namespace axil::onnx
