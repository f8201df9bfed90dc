// Running the models that the quantiser makes.
#pragma once

#include <functional>

#include "formats/onnx/proto.h"
#include "runtime/program.h"

namespace axil::quantizer {

/// A value for each input, in the model's order.
using Sample = std::vector<Datum>;

/// What every stage of the work needs.
struct Job {
  std::vector<Sample> calibration;  ///< Empty if there are no samples.
  int threads = 1;
  std::function<void(std::string_view stage, size_t done, size_t total)> progress;
};

class Runner {
 public:
  /// `tensors`, if there are any, take the place of the model's outputs.
  Runner(const onnx::ModelProto& model, int threads, const std::vector<std::string>& tensors = {});

  /// Converts the floats of the sample to the types that this model takes.
  std::vector<Datum> run(Sample sample) const;

 private:
  std::unique_ptr<const runtime::Program> program_;
};

/// Products of float32 matrices of any size, on the engine's own GEMM.
class Multiplier {
 public:
  explicit Multiplier(int threads);

  /// a' b, for a [K, M] and b [K, N].
  Tensor transposed_product(const Tensor& a, const Tensor& b) const;
  int threads() const { return threads_; }

 private:
  int threads_;
  std::unique_ptr<const runtime::Program> program_;
};

inline std::span<float> floats_of(const Tensor& dense) {
  return {dense.data<float>(), static_cast<size_t>(dense.size())};
}

}  // namespace axil::quantizer
