// Writing a core graph as an ONNX model.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "base/function_ref.h"
#include "base/source.h"
#include "graph/importer.h"

namespace axil::onnx {

struct GraphProto;
struct ModelProto;

struct ExportOptions {
  /// By default 17, or the oldest after it that can hold the graph.
  std::optional<int64_t> opset;
  /// What the graph was read from. The metadata of an ONNX file is kept.
  const ir::Importer* source = nullptr;
  /// A model that would be larger keeps its weights in a second file. This is the limit of protobuf.
  uint64_t largest_file = INT32_MAX;
};

/// What a model's own file holds and an export of it would not, as in "its training steps", if anything.
std::optional<std::string> lost_in_export(const ir::Importer& source);

std::string export_bytes(const ir::Graph& graph, const ExportOptions& options = {});

/// Writes the model, whole or not at all. `approve` sees it before it takes the place of what is at `path`,
/// and may throw to prevent that. Weights that do not fit go to a new file, named after `path`.
void export_file(const ir::Graph& graph, const std::filesystem::path& path, const ExportOptions& options,
                 const std::function<void(const SourcePtr&)>& approve = {});

// For changing a model's nodes between the two halves of export_file().

ModelProto to_model(const ir::Graph& graph, const ExportOptions& options);
/// Links a graph and its subgraphs, and removes the nodes and initializers that nothing uses.
void tidy(GraphProto& graph);
/// Returns the bytes that the model takes, with its weights.
uint64_t write_model(const ModelProto& model, const std::filesystem::path& path,
                     const ExportOptions& options = {},
                     const std::function<void(const SourcePtr&)>& approve = {});

}  // namespace axil::onnx
