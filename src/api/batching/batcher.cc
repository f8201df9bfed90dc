#include "axil/batcher.h"

#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <list>
#include <map>

#include "api/batching/runner.h"
#include "base/brief_lock.h"
#include "base/error.h"
#include "base/watch.h"

namespace axil {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

/// How soon a thread that waits notices its interrupt.
constexpr Seconds kLongestSleep = std::chrono::milliseconds(10);

}  // namespace

/// The batcher has no thread. The caller at the front of the queue runs the next batch, for itself and for
/// those behind it that fit. If it is interrupted, they are still in the queue, and the next one takes over.
struct Batcher::State {
  /// A request in the queue.
  struct Ticket {
    api::Request request;
    Clock::time_point arrival = Clock::now();
    pid_t process = getpid();
    std::future<Outputs> result;  ///< Valid once it has run.
    std::condition_variable wake;
  };

  using TicketPtr = std::shared_ptr<Ticket>;

  api::BatchRunner runner;
  BatchOptions options;
  std::list<TicketPtr> queue;  // under brief_lock(&queue)

  void enter(const TicketPtr& ticket) {
    const auto lock = brief_lock(&queue);
    // The child of a fork has none of the threads that were waiting.
    if (!queue.empty() && queue.front()->process != ticket->process) queue.clear();
    queue.push_back(ticket);
    queue.front()->wake.notify_one();
  }

  void leave(const TicketPtr& ticket) {
    const auto lock = brief_lock(&queue);
    queue.remove(ticket);
    if (!queue.empty()) queue.front()->wake.notify_one();
  }

  /// The batch that this caller must run, or none if another has run its request.
  std::vector<TicketPtr> await_turn(Ticket& ticket) {
    const int64_t capacity = runner.capacity(ticket.request.key.signature).value_or(options.max_batch);
    while (true) {
      checkpoint();
      auto lock = brief_lock(&queue);
      if (ticket.result.valid()) return {};
      Seconds sleep = kLongestSleep;
      if (queue.front().get() == &ticket) {
        const auto [batch, is_full] = next_batch(capacity);
        const Seconds patience = options.max_wait - (Clock::now() - ticket.arrival);
        if (is_full || patience <= Seconds::zero()) return batch;
        sleep = std::min(sleep, patience);
      }
      ticket.wake.wait_for(lock, sleep);
    }
  }

  /// The first ticket and those that can join it, and whether they fill a run.
  std::pair<std::vector<TicketPtr>, bool> next_batch(int64_t capacity) const {
    std::vector<TicketPtr> batch;
    int64_t samples = 0;
    for (const TicketPtr& ticket : queue) {
      if (ticket->request.key.signature != queue.front()->request.key.signature) continue;
      samples += ticket->request.key.samples;
      if (samples <= capacity || batch.empty()) batch.push_back(ticket);
      if (samples >= capacity) break;
    }
    return {batch, samples >= capacity};
  }

  void run(const std::vector<TicketPtr>& batch) {
    std::vector<const api::Request*> requests;
    for (const TicketPtr& ticket : batch) requests.push_back(&ticket->request);
    std::vector<std::future<Outputs>> results = runner.run(requests);

    const auto lock = brief_lock(&queue);
    for (size_t i = 0; i < batch.size(); ++i) {
      batch[i]->result = std::move(results[i]);
      batch[i]->wake.notify_one();
      queue.remove(batch[i]);
    }
  }
};

Batcher::Batcher(Model model, const BatchOptions& options)
    : state_(new State{api::BatchRunner(std::move(model), options), options}) {
  classified(ErrorKind::Input, [&] {
    check(options.max_batch >= 1, "max_batch must be at least 1, not {}", options.max_batch);
    check(options.max_wait >= Seconds::zero(), "max_wait cannot be {} seconds", options.max_wait.count());
  });
}

const Model& Batcher::model() const { return state_->runner.model(); }

std::optional<BatchKey> Batcher::key_of(const Inputs& inputs) const {
  return api::batch_key(model(), inputs);
}

Outputs Batcher::run(const Inputs& inputs, const Interrupt& interrupt) const {
  std::optional<api::Request> request = api::as_request(model(), inputs);
  if (!request) return state_->runner.run_alone(inputs, interrupt);
  // An interrupted caller may free its inputs while another thread runs the batch that they are in.
  for (auto& [name, datum] : request->inputs) datum = datum.tensor().clone();

  const auto ticket = std::make_shared<State::Ticket>();
  ticket->request = *std::move(request);
  state_->enter(ticket);
  try {
    watched(interrupt, [&] {
      const std::vector<State::TicketPtr> batch = state_->await_turn(*ticket);
      if (!batch.empty()) state_->run(batch);
    });
  } catch (...) {
    state_->leave(ticket);
    throw;
  }
  state_->leave(ticket);
  return ticket->result.get();
}

std::vector<std::future<Outputs>> Batcher::run_each(std::span<const Inputs> requests,
                                                    const Interrupt& interrupt) const {
  std::vector<std::future<Outputs>> results(requests.size());
  watched(interrupt, [&] {
    std::vector<std::optional<api::Request>> joinable(requests.size());
    std::map<std::string_view, std::vector<size_t>> groups;
    for (size_t i = 0; i < requests.size(); ++i) {
      joinable[i] = api::as_request(model(), requests[i]);
      if (joinable[i]) {
        groups[joinable[i]->key.signature].push_back(i);
      } else {
        results[i] = api::settled([&] { return state_->runner.run_alone(requests[i]); });
      }
    }
    for (const auto& [signature, members] : groups) {
      std::vector<const api::Request*> group;
      for (const size_t member : members) group.push_back(&*joinable[member]);
      std::vector<std::future<Outputs>> theirs = state_->runner.run(group);
      for (size_t i = 0; i < members.size(); ++i) results[members[i]] = std::move(theirs[i]);
    }
  });
  return results;
}

}  // namespace axil
