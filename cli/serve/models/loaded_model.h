#pragma once

#include <atomic>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "axil/batcher.h"
#include "axil/graph.h"
#include "serve/metrics.h"
#include "serve/wire/documents.h"

namespace axil::cli::serve {

struct LoadOptions {
  ReadOptions read;
  CompileOptions compile;
  Seconds longest_warm_up;
};

/// What a model's files held at one time. A request keeps the one that it began with.
struct LoadedModel {
  Batcher batcher;
  ModelDescription description;
  /// Why the run on made-up inputs failed, if it did. The model may still be right to refuse them.
  std::optional<std::string> warm_up_error;
  /// Requests whose inputs have fewer bytes than this have lately been answered in next to no time.
  std::atomic<size_t> quick_below = 0;

  const Model& model() const { return batcher.model(); }
};

using LoadedModelPtr = std::shared_ptr<LoadedModel>;

/// Reads, compiles and warms up. Throws an Error if the protocol cannot carry an input or an output.
LoadedModelPtr load_for_serving(const std::filesystem::path& path, const LoadOptions& options,
                                ModelMetrics& metrics, const Interrupt& interrupt);

}  // namespace axil::cli::serve
