#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "axil/model.h"

#pragma GCC visibility push(default)
namespace axil {

struct BatchOptions {
  /// The most samples in one run.
  int64_t max_batch = 32;
  /// How long a request waits for others to fill its batch.
  std::chrono::duration<double> max_wait = std::chrono::milliseconds(1);
  /// The memory that one run should stay within: its inputs, intermediate results and outputs. A sample that
  /// needs more runs alone.
  size_t max_bytes = size_t{256} << 20;
  /// Learns the samples of each run that succeeds, on the thread that made it. A request that cannot be
  /// joined counts as one.
  std::function<void(int64_t samples)> on_run;
};

/// Where a request stands with others.
struct BatchKey {
  int64_t samples = 0;
  /// Equal for requests that may share a run.
  std::string signature;
};

/// Dynamic batching: joins requests into one run, and cuts one that is too large into several. Each gets the
/// result that it would get alone, up to rounding, and one that is refused fails alone.
///
/// Requests share a run if the model has `batch_axes()`, and they differ only along those. Any other request
/// runs as it is. Copies share their queue, and any number of threads may use it.
class Batcher {
 public:
  explicit Batcher(Model model, const BatchOptions& options = {});

  const Model& model() const;
  /// For a caller with a queue of its own, to choose what to give to run_each. Nothing for a request that
  /// must run as it is.
  std::optional<BatchKey> key_of(const Inputs& inputs) const;

  /// Waits for its turn, and shares it with the requests of other threads. One batch runs at a time.
  Outputs run(const Inputs& inputs, const Interrupt& interrupt = {}) const;
  /// For a caller that has many requests at hand: they share runs with each other, and wait for nothing.
  /// Every future is ready, with its request's outputs or Error.
  std::vector<std::future<Outputs>> run_each(std::span<const Inputs> requests,
                                             const Interrupt& interrupt = {}) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace axil
#pragma GCC visibility pop
