#include <algorithm>
#include <cmath>

#include "api/float32.h"
#include "api/fused_nodes.h"
#include "api/state.h"
#include "base/error.h"
#include "base/watch.h"
#include "formats/onnx/export/export.h"
#include "graph/builder.h"
#include "report/comparison.h"
#include "simplify/simplify.h"

namespace axil {
namespace {

/// Whether `path` is the model's own file. Throws if it is another that was read, or if the result would
/// not hold all that the file does.
bool replaces_model(const Graph::State& state, const std::filesystem::path& path, bool narrows) {
  const auto replaced = std::ranges::find_if(state.files, [&](const std::filesystem::path& file) {
    std::error_code missing;
    return std::filesystem::equivalent(path, file, missing);
  });
  if (replaced == state.files.end()) return false;
  const std::optional<std::string> loss = replaced != state.files.begin()  ? "what it holds"
                                          : !state.options.outputs.empty() ? "the model's own outputs"
                                          : state.has_chosen_shapes        ? "the model's own shapes"
                                          : narrows ? "its float64 weights"
                                                    : onnx::lost_in_export(*state.importer);
  if (!loss) return true;
  throw InputError(
      str("writing to {} would replace a file that is being read, and lose {}; choose another name",
          quote(path.string()), *loss));
}

Graph read_back(const Source& saved) {
  if (!saved.path().empty()) return read(saved.path());
  std::optional<Graph> graph;
  saved.scan([&](std::string_view bytes) { graph = read(std::as_bytes(std::span(bytes))); });
  return *graph;
}

/// Throws unless they agree.
Verification check_result(const Graph& original, const Graph& saved, const SaveOptions& options) {
  const auto unchecked = [](const std::string& cause) {
    return InputError(
        str("nothing was written, since the result could not be checked: {}\nGive inputs that the model "
            "takes, or write a new file without the check.",
            cause));
  };
  Verification found;
  try {
    saved.check_supported();
    ir::Graph result = saved.state().graph;
    if (options.float32) result = api::with_types_of(original.state().graph, std::move(result));
    found = api::verify_outputs(original, result, options.verify);
  } catch (const InputError& error) {
    throw unchecked(error.what());
  }
  const Comparison* wrong = report::first_mismatch(found.outputs);
  if (wrong == nullptr) return found;
  if (std::isnan(wrong->difference))
    throw unchecked(str("output {} is {}", quote(wrong->name), wrong->mismatch));
  fail("nothing was written, since output {} of the result differs from the original's: {}",
       quote(wrong->name), wrong->mismatch);
}

}  // namespace

std::optional<Verification> Graph::save(const std::filesystem::path& path, const SaveOptions& options,
                                        const Interrupt& interrupt) const {
  check_supported();
  const bool must_check = replaces_model(*state_, path, options.float32) || options.check;
  const Graph fitted = api::fitted_to(*this, options.verify.inputs);
  std::optional<Verification> verification;
  std::function<void(const SourcePtr&)> approve;
  if (must_check || options.approve) {
    approve = [&](const SourcePtr& file) {
      const Graph saved = read_back(*file);
      if (must_check) verification = check_result(fitted, saved, options);
      if (options.approve) options.approve(saved);
    };
  }
  watched(interrupt, [&] {
    const bool needs_export = options.standard || options.opset || options.float32;
    if (const auto own = needs_export ? std::nullopt : api::own_fused_model(*this)) {
      onnx::write_model(*own, path, {}, approve);
      return;
    }
    try {
      ir::Graph graph = fitted.state().named();
      if (options.simplify) simplify::run(graph);
      if (options.float32) api::narrow_to_float32(graph);
      onnx::export_file(graph, path, {.opset = options.opset, .source = state_->importer.get()}, approve);
    } catch (const ir::NodeError& error) {
      rethrow_as(ErrorKind::Unsupported, error);
    }
  });
  return verification;
}

}  // namespace axil
