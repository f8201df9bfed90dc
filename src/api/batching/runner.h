#pragma once

#include <future>
#include <span>
#include <unordered_map>
#include <vector>

#include "api/batching/request.h"
#include "axil/batcher.h"
#include "base/function_ref.h"

namespace axil::api {

/// Runs requests of one signature in as few batches as the limits allow. Threads may share it.
///
/// What a run takes may depend on its data, so it is measured: the first sample of a signature runs alone,
/// and each batch is sized by the one before.
class BatchRunner {
 public:
  BatchRunner(Model model, BatchOptions options) : model_(std::move(model)), options_(std::move(options)) {}

  const Model& model() const { return model_; }
  /// The most samples that a run may have. Nothing before the first run of that signature.
  std::optional<int64_t> capacity(const std::string& signature) const;

  /// A ready future for each request. Only an interrupt leaves as an exception.
  std::vector<std::future<Outputs>> run(std::span<const Request* const> requests);
  /// For inputs that are no Request.
  Outputs run_alone(const Inputs& inputs, const Interrupt& interrupt = {}) const;

 private:
  struct Job;
  struct Part;

  void run_batch(std::span<const Part> batch);
  Inputs join(std::span<const Part> batch) const;
  Outputs run_measured(const Inputs& inputs, int64_t samples, const std::string& signature);
  Outputs collect(const Job& job) const;

  Model model_;
  BatchOptions options_;
  std::unordered_map<size_t, int64_t> capacities_;  // by the hash of a signature
};

/// A ready future, with the work's outputs or its Error.
std::future<Outputs> settled(FunctionRef<Outputs()> work);

}  // namespace axil::api
