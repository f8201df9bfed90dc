// Reading ONNX files.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/source.h"
#include "graph/importer.h"

namespace axil::onnx {

struct ModelProto;

/// Whether a file that starts with these bytes can be an ONNX model.
bool looks_like_model(std::string_view head);

/// Parses a model. Its weights stay in the file.
std::shared_ptr<const ir::Importer> open(const SourcePtr& source);
/// The same for a model in memory, whose graphs are linked.
std::shared_ptr<const ir::Importer> open(const ModelProto& model);

/// Reads a file that holds one TensorProto. If `name` is not null, it receives the tensor's name.
Tensor read_tensor(const SourcePtr& source, std::string* name);

}  // namespace axil::onnx
