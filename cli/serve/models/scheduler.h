#pragma once

#include <condition_variable>
#include <list>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "serve/models/loaded_model.h"
#include "serve/network/handler.h"
#include "serve/wire/inference_request.h"

namespace axil::cli::serve {

/// One model's queue, and the workers that decode, run and encode its requests.
///
/// Nothing waits for a batch to fill. A worker that is free takes the oldest request, with those that can
/// share its run, so batches form just when requests come faster than they are answered.
class Scheduler {
 public:
  /// Workers are started as they are needed, up to `most_workers`.
  Scheduler(std::string name, int most_workers, const Limits& limits, ModelMetrics& metrics);
  ~Scheduler();

  /// Drops the requests that nobody waits for any more, and refuses those that have waited too long.
  void tidy();
  size_t queue_length();
  /// Throws a Refusal if the queue is full.
  void check_room();
  /// As Handler::answer.
  std::optional<Response> answer(const ExchangePtr& exchange, LoadedModelPtr loaded);

 private:
  struct Job {
    ExchangePtr exchange;
    LoadedModelPtr loaded;
    Instant arrival;
    InferenceRequest request;
    std::optional<BatchKey> key;

    bool can_join(const Job& other) const {
      return loaded == other.loaded && key && other.key && key->signature == other.key->signature;
    }
  };
  using Jobs = std::list<Job>;
  using Results = std::vector<std::future<Outputs>>;

  void decode(Job& job) const;
  std::optional<Response> try_at_once(const Job& job) const;
  void enqueue(Job job, Jobs& queue);

  // These need the lock.
  void call_worker();
  void drop_hopeless();
  Jobs::iterator next_to_start();
  Jobs take_batch(Jobs::iterator first);

  void work();
  void decode_next(std::unique_lock<std::mutex>& lock);
  void run_next(Jobs::iterator first, std::unique_lock<std::mutex>& lock);
  Results run(const Jobs& batch) const;
  void reply(const Job& job, std::future<Outputs> result, Seconds run_time) const;

  std::string name_;
  size_t most_workers_;
  const Limits& limits_;
  ModelMetrics& metrics_;

  std::mutex mutex_;
  std::condition_variable wake_;
  Jobs undecoded_;
  Jobs decoded_;
  std::vector<const Job*> running_;  // the first of each batch
  size_t decoding_ = 0;
  size_t idle_workers_ = 0;
  bool is_stopping_ = false;
  std::vector<std::thread> workers_;
};

}  // namespace axil::cli::serve
