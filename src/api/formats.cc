#include "api/formats.h"

#include <array>

#include "base/error.h"
#include "formats/mxnet/mxnet.h"
#include "formats/nd4j/nd4j.h"
#include "formats/onnx/onnx.h"

namespace axil::api {
namespace {

/// Files that people mistake for models, by how they start.
constexpr std::array<std::pair<std::string_view, std::string_view>, 9> kForeignFiles{{
    {"PK\x03\x04", "a ZIP archive"},
    {"\x93NUMPY", "a NumPy array"},
    {"\x89PNG", "a PNG picture"},
    {"\xff\xd8\xff", "a JPEG picture"},
    {"\x89HDF", "an HDF5 file"},
    {"GGUF", "a GGUF file"},
    {"\x80\x02", "a Python pickle"},
    {"<!", "a web page"},
    {"<html", "a web page"},
}};

/// A FlatBuffer names its kind after the offset of its root.
bool is_ort_file(const Source& source) { return source.head(8).ends_with("ORTM"); }

}  // namespace

ImporterPtr open_model(const std::filesystem::path& path, const ReadOptions& options) {
  if (std::error_code unreadable;
      !std::filesystem::exists(path, unreadable) || std::filesystem::is_directory(path, unreadable)) {
    if (const auto files = mxnet::find_files(path, options.weights)) return mxnet::open(*files, options);
  }
  return open_model(Source::open(path), options);
}

ImporterPtr open_model(const SourcePtr& source, const ReadOptions& options) {
  check(!is_ort_file(*source),
        "{} is in ONNX Runtime's own .ort format, which Axil does not read; use the .onnx file that it was "
        "made from",
        source->label());
  if (ImporterPtr importer = nd4j::open(source, options.normalizer)) {
    check(!options.weights, "{} is a SameDiff or DL4J model, which holds its own weights", source->label());
    return importer;
  }
  if (const auto files = mxnet::find_files(source, options.weights)) return mxnet::open(*files, options);

  const std::string head = source->head(4096);
  for (const auto& [start, kind] : kForeignFiles) {
    check(!head.starts_with(start), "{} is {}, not a model that Axil reads", source->label(), kind);
  }
  check(onnx::looks_like_model(head),
        "{} is not a model that Axil reads: it is not ONNX, MXNet, SameDiff or DL4J", source->label());
  check(!options.weights, "{} is an ONNX model, which names its own weights", source->label());
  return onnx::open(source);
}

}  // namespace axil::api
