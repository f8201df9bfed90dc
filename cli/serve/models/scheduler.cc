#include "serve/models/scheduler.h"

#include <algorithm>

#include "axil/samples.h"
#include "serve/wire/compression.h"
#include "serve/wire/documents.h"
#include "serve/wire/inference_response.h"
#include "serve/wire/refusal.h"

namespace axil::cli::serve {
namespace {

// To hand a request to a worker and back takes longer than a small model does. So the network's thread
// decodes small bodies itself, and also runs those that are no larger than one that was quick before.
constexpr size_t kSmallBody = 16 << 10;
constexpr Seconds kQuick{100e-6};
/// A run's time may depend on its data. One that passes this is given up, and starts again on a worker.
constexpr Seconds kLongestAtOnce{0.01};
constexpr size_t kLargestOutputsAtOnce = 256 << 10;

/// How many runs of one shape go on at once, short of full batches. One keeps the cores busy while the other
/// is in a step that has a single thread.
constexpr int kRunsAlike = 2;

/// Any time would do. A wait without one needs the libstdc++ of GCC 12, which RHEL 9 lacks.
constexpr std::chrono::hours kLongestRest{1};

void learn_speed(LoadedModel& loaded, const InferenceRequest& request, Seconds time) {
  const size_t size = request.lease.size();
  const size_t known = loaded.quick_below;
  loaded.quick_below = time <= kQuick ? std::max(known, size + 1) : std::min(known, size);
}

size_t bytes_in(const Outputs& outputs) {
  size_t bytes = 0;
  for (const auto& [name, datum] : outputs) bytes += datum.is_tensor() ? datum.tensor().byte_size() : 0;
  return bytes;
}

/// Of the outputs whose shapes follow from those of the inputs.
size_t foreseen_bytes(const Model& model, const Inputs& inputs) {
  constexpr double kBeyondAnyMemory = 1e18;
  const Bindings sizes = sizes_of(model.inputs(), inputs);
  double total = 0;
  for (const Value& output : model.outputs()) {
    if (!output.shape || output.dtype == DType::Undefined) continue;
    auto bytes = static_cast<double>(size_of(output.dtype));
    for (const Dim& formula : *output.shape) {
      const Dim size = formula.substitute(sizes);
      bytes *= size.is_constant() ? static_cast<double>(size.value()) : 0;
    }
    total += bytes;
  }
  return total > 0 ? static_cast<size_t>(std::min(total, kBeyondAnyMemory)) : 0;
}

}  // namespace

Scheduler::Scheduler(std::string name, int most_workers, const Limits& limits, ModelMetrics& metrics)
    : name_(std::move(name)), most_workers_(most_workers), limits_(limits), metrics_(metrics) {}

Scheduler::~Scheduler() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  wake_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void Scheduler::tidy() {
  const std::lock_guard lock(mutex_);
  drop_hopeless();
}

size_t Scheduler::queue_length() {
  const std::lock_guard lock(mutex_);
  return undecoded_.size() + decoding_ + decoded_.size();
}

void Scheduler::check_room() {
  if (queue_length() >= limits_.max_queue)
    refuse(Fault::TooMany, "model {} has the {} waiting requests of --max-queue", quote(name_),
           limits_.max_queue);
}

std::optional<Response> Scheduler::answer(const ExchangePtr& exchange, LoadedModelPtr loaded) {
  Job job{exchange, std::move(loaded), now()};
  if (exchange->body.bytes.size() > kSmallBody || !exchange->head.content_encoding.empty()) {
    enqueue(std::move(job), undecoded_);
    return {};
  }
  decode(job);
  std::optional<Response> response = try_at_once(job);
  if (!response) enqueue(std::move(job), decoded_);
  return response;
}

void Scheduler::decode(Job& job) const {
  const RequestHead& head = job.exchange->head;
  Body body = std::move(job.exchange->body);
  if (!head.content_encoding.empty()) body = decompressed(body, limits_.max_body);
  job.request = decode_request(std::move(body), head.json_length, job.loaded->model().outputs());
  job.key = job.loaded->batcher.key_of(job.request.inputs);
  if (!job.key) return;
  job.request.lease.grow(job.key->signature.size());  // it holds the inputs that have no batch axis
  // Many samples may take several runs, and then no run's limit sees all of the outputs.
  if (job.key->samples > 1)
    job.request.lease.sibling().resize(foreseen_bytes(job.loaded->model(), job.request.inputs));
}

std::optional<Response> Scheduler::try_at_once(const Job& job) const {
  if (job.request.lease.size() >= job.loaded->quick_below) return {};
  const Instant start = now();
  std::optional<Response> response;
  try {
    const Outputs outputs = job.loaded->model().run(job.request.inputs, {kLongestAtOnce});
    if (bytes_in(outputs) <= kLargestOutputsAtOnce) {
      response = encode_response(name_, job.request, outputs);
      metrics_.count_wait(Seconds::zero());
      metrics_.count_run(job.key ? job.key->samples : 1);
    }
  } catch (const Cancelled&) {  // NOLINT(bugprone-empty-catch): a worker will start again
  } catch (const Error& error) {
    response = error_response(error);
  }
  learn_speed(*job.loaded, job.request, now() - start);
  return response;
}

void Scheduler::enqueue(Job job, Jobs& queue) {
  check_room();
  const std::lock_guard lock(mutex_);
  call_worker();
  queue.push_back(std::move(job));
}

void Scheduler::call_worker() {
  if (is_stopping_ || idle_workers_ > 0 || workers_.size() == most_workers_) return wake_.notify_one();
  try {
    workers_.emplace_back([this] { work(); });
  } catch (const std::system_error&) {
    if (workers_.empty()) throw;  // Otherwise those that there are will do.
  }
}

/// Under overload, a request that started at the end of its time would be cut off, and so would each after
/// it. So one must start within the first half.
void Scheduler::drop_hopeless() {
  const Instant time = now();
  const Seconds patience = limits_.timeout / 2;
  const auto is_dropped = [&](const Job& job) {
    if (job.exchange->is_abandoned) return true;
    if (time - job.arrival <= patience) return false;
    const std::string message =
        str("the request could not start within {:g} s, half of --timeout", patience.count());
    job.exchange->reply(error_response(Refusal(Fault::Unavailable, message)));
    return true;
  };
  undecoded_.remove_if(is_dropped);
  decoded_.remove_if(is_dropped);
}

/// The oldest request that is not better off in a later batch. With many cores, each would otherwise find a
/// free worker, and every run would read all the weights for one request.
Scheduler::Jobs::iterator Scheduler::next_to_start() {
  if (std::ssize(decoded_) >= limits_.max_batch) return decoded_.begin();
  return std::ranges::find_if(decoded_, [&](const Job& job) {
    if (!job.key || job.key->samples >= limits_.max_batch) return true;
    return std::ranges::count_if(running_, [&](const Job* other) { return job.can_join(*other); }) <
           kRunsAlike;
  });
}

Scheduler::Jobs Scheduler::take_batch(Jobs::iterator first) {
  auto next = std::next(first);
  Jobs batch;
  batch.splice(batch.end(), decoded_, first);
  int64_t room = first->key ? limits_.max_batch - first->key->samples : 0;
  while (next != decoded_.end() && room > 0) {
    const auto job = next++;
    if (!job->can_join(*first) || job->key->samples > room) continue;
    room -= job->key->samples;
    batch.splice(batch.end(), decoded_, job);
  }
  return batch;
}

void Scheduler::work() {
  std::unique_lock lock(mutex_);
  while (!is_stopping_) {
    drop_hopeless();
    if (!undecoded_.empty()) {
      decode_next(lock);
    } else if (const auto first = next_to_start(); first != decoded_.end()) {
      run_next(first, lock);
    } else {
      ++idle_workers_;
      wake_.wait_for(lock, kLongestRest);
      --idle_workers_;
    }
  }
}

void Scheduler::decode_next(std::unique_lock<std::mutex>& lock) {
  Jobs taken;
  taken.splice(taken.end(), undecoded_, undecoded_.begin());
  ++decoding_;
  if (!undecoded_.empty() || !decoded_.empty()) call_worker();
  lock.unlock();
  try {
    decode(taken.front());
  } catch (const std::exception& error) {
    taken.front().exchange->reply(error_response(error));
    taken.clear();
  }
  lock.lock();
  --decoding_;
  decoded_.splice(decoded_.end(), taken);
}

void Scheduler::run_next(Jobs::iterator first, std::unique_lock<std::mutex>& lock) {
  Jobs batch = take_batch(first);
  running_.push_back(&batch.front());
  if (!decoded_.empty()) call_worker();
  lock.unlock();
  const Instant start = now();
  Results results = run(batch);
  const Seconds time_of_each = (now() - start) / batch.size();

  lock.lock();
  std::erase(running_, &batch.front());
  if (!decoded_.empty()) call_worker();
  lock.unlock();
  for (std::future<Outputs>& result : results) {
    reply(batch.front(), std::move(result), time_of_each);
    batch.pop_front();
  }
  batch.clear();
  lock.lock();
}

/// Empty if the run has failed as a whole. Then each request has been told.
Scheduler::Results Scheduler::run(const Jobs& batch) const try {
  const Instant start = now();
  std::vector<Inputs> requests;
  for (const Job& job : batch) {
    metrics_.count_wait(start - job.arrival);
    requests.push_back(job.request.inputs);
  }
  const auto is_wanted_by_none = [&] {
    return std::ranges::all_of(batch, [](const Job& job) { return job.exchange->is_abandoned.load(); });
  };
  return batch.front().loaded->batcher.run_each(requests, {.cancelled = is_wanted_by_none});
} catch (const std::exception& error) {
  for (const Job& job : batch) job.exchange->reply(error_response(error));
  return {};
}

void Scheduler::reply(const Job& job, std::future<Outputs> result, Seconds run_time) const try {
  if (job.exchange->is_abandoned) return;
  const Instant start = now();
  Response response = encode_response(name_, job.request, result.get());
  learn_speed(*job.loaded, job.request, run_time + (now() - start));
  job.exchange->reply(std::move(response));
} catch (const std::exception& error) {
  job.exchange->reply(error_response(error));
}

}  // namespace axil::cli::serve
