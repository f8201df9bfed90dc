// Writing a model in narrower numbers, with the loss measured and bounded. docs/quantize.md tells how.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "axil/model.h"

#pragma GCC visibility push(default)
namespace axil {

class Graph;

struct QuantizeOptions {
  /// Int8, Int4, Float16 or Float32.
  DType to = DType::Int8;
  /// Real inputs. Every fourth is held out from calibration, to judge the result. A batch counts as several
  /// samples, and state that is left out, such as a KV cache, starts empty.
  std::optional<std::vector<Inputs>> samples;
  /// The least cosine to the original's outputs. Setting it needs samples. By default 0.99, and 0.95 for
  /// Int4.
  std::optional<double> min_cosine;
  std::optional<int> threads;
  /// Told how far each stage of the work has come. A stage is named as in "layers rounded".
  std::function<void(std::string_view stage, size_t done, size_t total)> progress;
};

struct FloatLayer {
  std::string name;
  std::string reason;  ///< As in "too small to gain".
};

struct QuantizeReport {
  std::optional<uint64_t> bytes_before;  ///< Nothing for a model in memory.
  uint64_t bytes_after = 0;
  /// The median time of a run on one sample. Nothing without samples, if no input could be made up.
  std::optional<double> seconds_before;
  std::optional<double> seconds_after;
  /// For the worst output, the mean over the held-out samples. Without samples, it is for a made-up input,
  /// or missing for Int4.
  std::optional<double> cosine;
  /// The share of rows of class scores whose best class stays the same, if the model has such an output.
  std::optional<double> top1_agreement;
  size_t calibration_samples = 0;
  size_t held_out_samples = 0;
  size_t narrowed_layers = 0;
  std::vector<FloatLayer> float_layers;
  std::vector<std::string> notes;  ///< Sentences for the user.
};

/// Takes "int8", "int4", "float16" or "float32".
DType quantization_target(std::string_view name);

/// Writes the model as ONNX, whole or not at all, and never over one of its own files. Throws, and writes
/// nothing, if no result meets the bound.
QuantizeReport quantize(const Graph& graph, const std::filesystem::path& out,
                        const QuantizeOptions& options = {}, const Interrupt& interrupt = {});

}  // namespace axil
#pragma GCC visibility pop
