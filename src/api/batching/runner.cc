#include "api/batching/runner.h"

#include <algorithm>

#include "base/brief_lock.h"
#include "base/error.h"
#include "base/memory_meter.h"

namespace axil::api {
namespace {

constexpr size_t kMostSignatures = 4096;

/// Always a copy, so that no result shares memory with another request's.
Tensor concatenate(std::span<const Tensor> pieces, int axis) {
  Shape shape = pieces.front().shape();
  for (const Tensor& piece : pieces.subspan(1)) shape[axis] += piece.dim(axis);
  const Tensor whole = Tensor::empty(pieces.front().dtype(), shape);
  int64_t start = 0;
  for (const Tensor& piece : pieces) {
    whole.slice(axis, start, piece.dim(axis)).copy_from(piece);
    start += piece.dim(axis);
  }
  return whole.with_layout(pieces.front().layout());
}

}  // namespace

/// A request, and what it has got so far.
struct BatchRunner::Job {
  const Request* request;
  std::vector<std::vector<Tensor>> pieces;  ///< By output.
  std::exception_ptr error;
};

/// Those samples of a request that are in one batch.
struct BatchRunner::Part {
  Job* job;
  int64_t start;
  int64_t count;
};

std::optional<int64_t> BatchRunner::capacity(const std::string& signature) const {
  const size_t key = std::hash<std::string>()(signature);
  const auto lock = brief_lock(this);
  const auto found = capacities_.find(key);
  return found == capacities_.end() ? std::nullopt : std::optional(found->second);
}

std::vector<std::future<Outputs>> BatchRunner::run(std::span<const Request* const> requests) {
  std::vector<Job> jobs;
  for (const Request* request : requests) {
    jobs.push_back({request, std::vector<std::vector<Tensor>>(model_.outputs().size())});
  }

  std::vector<Part> batch;
  int64_t room = 0;
  for (Job& job : jobs) {
    for (int64_t start = 0; start < job.request->key.samples && !job.error;) {
      if (batch.empty()) room = capacity(job.request->key.signature).value_or(1);
      const int64_t count = std::min(room, job.request->key.samples - start);
      batch.push_back({&job, start, count});
      start += count;
      room -= count;
      if (room > 0) continue;
      run_batch(batch);
      batch.clear();
    }
  }
  if (!batch.empty()) run_batch(batch);

  std::vector<std::future<Outputs>> results;
  for (const Job& job : jobs) results.push_back(settled([&] { return collect(job); }));
  return results;
}

Outputs BatchRunner::run_alone(const Inputs& inputs, const Interrupt& interrupt) const {
  Outputs outputs = model_.run(inputs, interrupt);
  if (options_.on_run) options_.on_run(1);
  return outputs;
}

void BatchRunner::run_batch(std::span<const Part> batch) try {
  int64_t samples = 0;
  for (const Part& part : batch) samples += part.count;
  const Outputs outputs = run_measured(join(batch), samples, batch.front().job->request->key.signature);

  int64_t start = 0;
  for (const Part& part : batch) {
    for (size_t i = 0; i < outputs.size(); ++i) {
      part.job->pieces[i].push_back(outputs[i].slice(model_.batch_axes()->outputs[i], start, part.count));
    }
    start += part.count;
  }
} catch (const Error&) {
  if (batch.size() == 1) {
    batch.front().job->error = std::current_exception();
    return;
  }
  // Halving finds the requests that are at fault, and also mends a batch that was only too large.
  run_batch(batch.first(batch.size() / 2));
  run_batch(batch.subspan(batch.size() / 2));
}

Inputs BatchRunner::join(std::span<const Part> batch) const {
  Inputs joined = batch.front().job->request->inputs;
  for (size_t i = 0; i < model_.inputs().size(); ++i) {
    const std::string& name = model_.inputs()[i].name;
    const int axis = model_.batch_axes()->inputs[i];
    if (axis < 0) continue;
    std::vector<Tensor> pieces;
    for (const auto& [job, start, count] : batch) {
      pieces.push_back(job->request->inputs.at(name).tensor().slice(axis, start, count));
    }
    joined[name] = pieces.size() == 1 ? pieces.front() : concatenate(pieces, axis);
  }
  return joined;
}

Outputs BatchRunner::run_measured(const Inputs& inputs, int64_t samples, const std::string& signature) {
  const MemoryMeter meter;
  Outputs outputs = model_.run(inputs);
  if (options_.on_run) options_.on_run(samples);
  size_t bytes = meter.peak();
  for (const auto& [name, datum] : inputs) bytes += datum.tensor().byte_size();
  const size_t bytes_per_sample = std::max<size_t>(bytes / samples, 1);
  const size_t fitting = std::clamp<size_t>(options_.max_bytes / bytes_per_sample, 1, options_.max_batch);

  const size_t key = std::hash<std::string>()(signature);
  const auto lock = brief_lock(this);
  if (capacities_.size() >= kMostSignatures) capacities_.clear();
  capacities_[key] = static_cast<int64_t>(fitting);
  return outputs;
}

Outputs BatchRunner::collect(const Job& job) const {
  if (job.error) std::rethrow_exception(job.error);
  std::vector<Outputs::Entry> entries;
  for (size_t i = 0; i < job.pieces.size(); ++i) {
    entries.emplace_back(model_.outputs()[i].name,
                         concatenate(job.pieces[i], model_.batch_axes()->outputs[i]));
  }
  return Outputs(std::move(entries));
}

std::future<Outputs> settled(FunctionRef<Outputs()> work) {
  std::promise<Outputs> promise;
  try {
    promise.set_value(work());
  } catch (const Error&) {
    promise.set_exception(std::current_exception());
  }
  return promise.get_future();
}

}  // namespace axil::api
