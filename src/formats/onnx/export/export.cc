#include "formats/onnx/export/export.h"

#include <algorithm>

#include "base/output_file.h"
#include "base/watch.h"
#include "formats/onnx/export/emitter.h"
#include "formats/onnx/export/serializer.h"

namespace axil::onnx {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kOldestOpset = 13;
constexpr int64_t kUsualOpset = 17;

int64_t ir_version_for(int64_t opset) {
  // The first opset of IR version 9, of 10, and so on.
  constexpr int64_t kFirstOpsets[] = {19, 21, 23, 24, 25, 28};
  return 8 + std::ranges::count_if(kFirstOpsets, [&](int64_t first) { return first <= opset; });
}

/// Rules add what they might need. This removes what nothing came to use, and notes the rest in `used`.
void remove_unused(GraphProto& graph, std::unordered_set<std::string>& used) {
  std::unordered_set<std::string> described;
  for (const ValueInfoProto& output : graph.outputs) used.insert(output.name);
  std::vector<NodeProto> kept;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (std::ranges::none_of(node->outputs, [&](const std::string& name) { return used.contains(name); }))
      continue;
    for (AttributeProto& attribute : node->attributes) {
      if (!attribute.graph) continue;
      GraphProto body = *attribute.graph;
      remove_unused(body, used);
      attribute.graph = std::make_shared<const GraphProto>(std::move(body));
    }
    used.insert(node->inputs.begin(), node->inputs.end());
    used.erase("");
    described.insert(node->outputs.begin(), node->outputs.end());
    kept.push_back(std::move(*node));
  }
  graph.nodes.assign(std::make_move_iterator(kept.rbegin()), std::make_move_iterator(kept.rend()));
  for (const ValueInfoProto& output : graph.outputs) described.erase(output.name);
  std::erase_if(graph.value_infos,
                [&](const ValueInfoProto& info) { return !described.contains(info.name); });
  std::erase_if(graph.initializers, [&](const TensorProto& tensor) { return !used.contains(tensor.name); });
}

void link_with_subgraphs(GraphProto& graph) {
  for (NodeProto& node : graph.nodes) {
    for (AttributeProto& attribute : node.attributes) {
      if (!attribute.graph) continue;
      GraphProto body = *attribute.graph;
      link_with_subgraphs(body);
      attribute.graph = std::make_shared<const GraphProto>(std::move(body));
    }
  }
  link(graph);
}

void keep_from(const ModelProto& source, ModelProto& model) {
  model.metadata = source.metadata;
  model.graph.name = source.graph.name;
  model.graph.metadata = source.graph.metadata;
  // ONNX wants a type and a rank for every output. Where only a run can tell, the file's word is all there
  // is.
  std::unordered_map<std::string_view, const ValueInfoProto*> by_name;
  for (const ValueInfoProto& output : source.graph.outputs) by_name.emplace(output.name, &output);
  for (ValueInfoProto& output : model.graph.outputs) {
    const ValueInfoProto* declared = by_name[output.name];
    if (declared == nullptr) continue;
    if (output.type.dtype == DType::Undefined) output.type = declared->type;
    if (!output.type.shape && !output.type.sequence && declared->type.shape) {
      output.type.shape.emplace(declared->type.shape->size());
    }
  }
}

ModelProto translate(const ir::Graph& graph, int64_t opset, const ModelProto* source) {
  Draft draft(opset, source != nullptr ? source->opsets : Opsets());
  ModelProto model{.graph = Emitter(draft, graph).run(), .opsets = draft.opsets};
  model.ir_version = ir_version_for(opset);
  model.graph.initializers = std::move(draft.initializers);
  std::unordered_set<std::string> used;
  remove_unused(model.graph, used);
  return model;
}

ModelProto translate(const ir::Graph& graph, const ExportOptions& options) {
  int64_t opset = options.opset.value_or(kUsualOpset);
  check(opset >= kOldestOpset && opset <= kNewestOpset, "Axil writes opsets {} to {}, not {}", kOldestOpset,
        kNewestOpset, opset);
  const ModelProto* source = options.source != nullptr ? model_of(*options.source) : nullptr;
  std::optional<ModelProto> model;
  while (!model) {
    try {
      model = translate(graph, opset, source);
    } catch (const NeedsOpset& need) {
      if (options.opset) throw;
      opset = need.opset();
    }
  }
  if (source != nullptr) keep_from(*source, *model);
  for (const ValueInfoProto& output : model->graph.outputs) {
    check(output.type.dtype != DType::Undefined,
          "the type of output {} is known only at run time; give the inputs' shapes", quote(output.name));
  }
  return std::move(*model);
}

bool holds_exactly(const fs::path& path, const Bytes& bytes) {
  std::error_code error;
  if (!fs::is_regular_file(fs::symlink_status(path, error)) || fs::file_size(path, error) != bytes.size())
    return false;
  const SourcePtr file = Source::open(path);
  bool is_same = true;
  uint64_t offset = 0;
  bytes.write([&](std::string_view part) {
    checkpoint();
    if (!is_same) return;
    std::string stored(part.size(), '\0');
    file->read(offset, std::as_writable_bytes(std::span(stored)));
    offset += part.size();
    is_same = stored == part;
  });
  return is_same;
}

/// A free name, or that of a file that holds these very weights. None is replaced: the model that uses it may
/// be the one that is being read, or another.
fs::path data_path_for(const fs::path& model, const Bytes& weights) {
  std::error_code error;
  for (int attempt = 0;; ++attempt) {
    fs::path path = model;
    path += attempt == 0 ? ".data" : str(".{}.data", attempt);
    if (!fs::exists(fs::symlink_status(path, error)) || holds_exactly(path, weights)) return path;
  }
}

void write(const Bytes& bytes, OutputFile& file) {
  bytes.write([&](std::string_view part) {
    checkpoint();
    file.write(part);
  });
}

}  // namespace

std::optional<std::string> lost_in_export(const ir::Importer& source) {
  const ModelProto* model = model_of(source);
  if (model == nullptr) return "the model in its own format";
  if (model->has_training_info) return "its training steps";
  if (!model->graph.defaulted_inputs.empty()) return "the inputs that have default values";
  return std::nullopt;
}

std::string export_bytes(const ir::Graph& graph, const ExportOptions& options) {
  return serialize(translate(graph, options)).joined();
}

void export_file(const ir::Graph& graph, const fs::path& path, const ExportOptions& options,
                 const std::function<void(const SourcePtr&)>& approve) {
  write_model(translate(graph, options), path, options, approve);
}

ModelProto to_model(const ir::Graph& graph, const ExportOptions& options) {
  ModelProto model = translate(graph, options);
  link_with_subgraphs(model.graph);
  return model;
}

void tidy(GraphProto& graph) {
  link_with_subgraphs(graph);
  std::unordered_set<std::string> used;
  remove_unused(graph, used);
}

uint64_t write_model(const ModelProto& model, const fs::path& path, const ExportOptions& options,
                     const std::function<void(const SourcePtr&)>& approve) {
  OutputFile file(path);
  const auto finish = [&](const Bytes& bytes) {
    // What goes to a pipe cannot be read back.
    if (approve && file.draft().empty()) approve(Source::from_memory(bytes.joined(), quote(path.string())));
    write(bytes, file);
    if (approve && !file.draft().empty()) approve(Source::open(file.draft()));
    file.commit();
    return bytes.size();
  };
  if (const Bytes whole = serialize(model); whole.size() <= options.largest_file) return finish(whole);

  check(!file.draft().empty(), "the model needs two files, so it cannot be written to {}",
        quote(path.string()));
  ExternalData unnamed;
  serialize(model, &unnamed);
  const fs::path data_path = data_path_for(file.target(), unnamed.bytes);
  ExternalData data{data_path.filename().string()};
  const Bytes rest = serialize(model, &data);
  check(rest.size() <= INT32_MAX, "the model is larger than ONNX's limit of 2 GB even without its weights");
  if (std::error_code error; fs::exists(data_path, error)) return finish(rest) + data.bytes.size();
  OutputFile data_file(data_path);
  write(data.bytes, data_file);
  data_file.commit();
  try {
    return finish(rest) + data.bytes.size();
  } catch (...) {
    std::error_code ignored;
    fs::remove(data_path, ignored);
    throw;
  }
}

}  // namespace axil::onnx
