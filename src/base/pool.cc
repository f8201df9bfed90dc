#include "base/pool.h"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <memory>

#include "base/background_thread.h"
#include "base/brief_lock.h"
#include "base/job.h"
#include "base/machine.h"
#include "base/memory.h"
#include "base/spin.h"

namespace axil {

/// A caller and the workers that were dealt to it. It outlives the caller, and goes to the next one.
struct Team {
  using Time = std::chrono::steady_clock::time_point;
  static constexpr Time kForever = Time::max();

  /// Neighbouring workers of the pool. They have the places from 1 on.
  struct Crew {
    int first = 0;
    int count = 0;
  };

  Job job;
  std::atomic<Crew> crew;

  // These are under the pool's lock.
  alignas(kAlignment) int threads_wanted = 0;  ///< Zero once the team has lost its cores.
  Time held_until;                             ///< For ever while it has a caller.
};

namespace {

thread_local CallerScope* outermost_caller = nullptr;

/// Workers are dealt out when the callers change, and not for each job. So a job needs no lock, and teams
/// share no cache line that they write.
class Pool {
 public:
  static Pool& instance() {
    // Never destroyed, as its threads may outlive main(). A forked child has none of them, and starts anew.
    static Pool* pool = [] {
      pthread_atfork(nullptr, nullptr, [] { new (&instance()) Pool; });
      return new Pool;
    }();
    return *pool;
  }

  Team& join(int threads) {
    const auto lock = brief_lock(this);
    Team& team = last_vacated();
    team.held_until = Team::kForever;
    if (team.threads_wanted != threads) {
      team.threads_wanted = threads;
      deal();
    }
    schedule_review();
    return team;
  }

  /// A caller that runs in a loop is back in a moment, so its team keeps its cores for as long as it spins.
  void leave(Team& team) {
    const auto lock = brief_lock(this);
    team.held_until = std::chrono::steady_clock::now() + kSpinTime;
    schedule_review();
  }

  int size_of(const Team& team) {
    review_if_due();
    return 1 + team.crew.load().count;
  }

  void run(Team& team, int64_t count, int threads, FunctionRef<void(int64_t)> task) {
    team.job.open(count, std::min(threads, size_of(team)), threads, task);
    wake_followers(team, 0);
    team.job.finish([&] {
      review_if_due();
      return true;
    });
  }

 private:
  struct alignas(kAlignment) Worker {
    std::atomic<Team*> team = nullptr;
    std::atomic<int> asleep = 0;  // as wide as a futex

    void wake() {
      if (asleep != 0 && asleep.exchange(0) != 0) asleep.notify_one();
    }
  };

  /// What a worker is asked to do.
  struct Call {
    Team* team = nullptr;
    int place = 0;
    uint32_t job_number = 0;

    bool operator==(const Call&) const = default;
  };

  Team& last_vacated() {
    Team* last = nullptr;
    for (const auto& team : teams_) {
      if (team->held_until == Team::kForever) continue;
      if (last == nullptr || team->held_until > last->held_until) last = team.get();
    }
    return last != nullptr ? *last : *teams_.emplace_back(std::make_unique<Team>());
  }

  void schedule_review() {
    Team::Time next = Team::kForever;
    for (const auto& team : teams_) {
      if (team->threads_wanted > 0) next = std::min(next, team->held_until);
    }
    next_review_.store(next, std::memory_order_relaxed);
  }

  /// Gives the cores of callers that have not come back to the others.
  void review_if_due() {
    const Team::Time due = next_review_.load(std::memory_order_relaxed);
    if (due == Team::kForever || std::chrono::steady_clock::now() < due) return;
    const auto lock = brief_lock(this);
    if (next_review_.load() != due) return;
    deal();
    schedule_review();
  }

  void deal() {
    const Team::Time now = std::chrono::steady_clock::now();
    std::vector<Team*> present;
    std::vector<int> wanted;
    for (const auto& team : teams_) {
      if (team->held_until <= now) team->threads_wanted = 0;
      if (team->threads_wanted == 0) continue;
      present.push_back(team.get());
      wanted.push_back(team->threads_wanted);
    }
    if (cores_ == 0) cores_ = std::min(available_threads(), kMaxThreads);
    const std::vector<int> sizes = share_cores(cores_, wanted);

    int dealt = 0;
    for (size_t i = 0; i < present.size(); ++i) {
      hire(dealt + sizes[i] - 1);
      const Team::Crew crew{dealt, std::min(sizes[i] - 1, hired_ - dealt)};
      assign(*present[i], crew);
      dealt += crew.count;
    }
    for (int i = dealt; i < hired_; ++i) workers_[i].team = nullptr;
  }

  void assign(Team& team, Team::Crew crew) {
    team.crew = crew;
    for (Worker& worker : std::span(workers_).subspan(crew.first, crew.count)) {
      worker.team = &team;
      if (team.job.is_open()) worker.wake();
    }
  }

  /// If the system has too few threads, the others take their share.
  void hire(int workers) {
    while (hired_ < workers && start_background_thread([this, self = hired_] { serve(self); })) ++hired_;
  }

  /// Waking a thread takes microseconds. So each wakes two more, and 63 are up after six rounds.
  void wake_followers(const Team& team, int place) {
    const Team::Crew crew = team.crew;
    const int last = std::min({2 * place + 2, crew.count, team.job.notice().threads - 1});
    for (int follower = 2 * place + 1; follower <= last; ++follower)
      workers_[crew.first + follower - 1].wake();
  }

  /// Its team is null if the latest job of the worker's team does not want it.
  Call latest_call(int self) const {
    Team* const team = workers_[self].team;
    if (team == nullptr) return {};
    const int place = 1 + self - team->crew.load().first;
    const Job::Notice notice = team->job.notice();
    return place >= 1 && place < notice.threads ? Call{team, place, notice.number} : Call{};
  }

  Call await_call(int self, const Call& answered) {
    Worker& worker = workers_[self];
    Call call;
    const auto is_called = [&] {
      call = latest_call(self);
      return call.team != nullptr && call != answered;
    };
    while (true) {
      // A worker that has no team has no core to spin on.
      if (spin_until([&] { return is_called() || worker.team == nullptr; }) && is_called()) return call;
      worker.asleep = 1;
      if (!is_called()) worker.asleep.wait(1);
      worker.asleep = 0;
    }
  }

  [[noreturn]] void serve(int self) {
    const JobScope always;
    for (Call answered;;) {
      const Call call = await_call(self, answered);
      answered = call;
      wake_followers(*call.team, call.place);
      call.team->job.help(call.place, [&] {
        review_if_due();
        const bool stays = workers_[self].team == call.team;
        if (!stays) answered = {};  // it may be dealt to the same job again
        return stays;
      });
    }
  }

  std::array<Worker, kMaxThreads> workers_;
  std::atomic<Team::Time> next_review_ = Team::kForever;

  // These are under the lock.
  std::vector<std::unique_ptr<Team>> teams_;
  int cores_ = 0;
  int hired_ = 0;
};

}  // namespace

CallerScope::CallerScope(int threads) : threads_(threads) {
  if (outermost_caller == nullptr) outermost_caller = this;
}

CallerScope::~CallerScope() {
  if (outermost_caller == this) outermost_caller = nullptr;
  if (team_ != nullptr) Pool::instance().leave(*team_);
}

Team& CallerScope::team() {
  if (team_ == nullptr) team_ = &Pool::instance().join(std::clamp(threads_, 1, kMaxThreads));
  return *team_;
}

void CallerScope::run(int64_t count, int threads, FunctionRef<void(int64_t)> task) {
  const CallerScope for_this_job(threads);
  Pool::instance().run(outermost_caller->team(), count,
                       static_cast<int>(std::min<int64_t>({threads, count, kMaxThreads})), task);
}

int CallerScope::threads_at_hand(int threads) {
  if (outermost_caller == nullptr) return threads;
  return std::min(threads, Pool::instance().size_of(outermost_caller->team()));
}

std::vector<int> share_cores(int cores, std::span<const int> wanted) {
  for (const int threads : wanted) cores = std::max(cores, threads);
  std::vector<int> sizes(wanted.size(), 1);
  int64_t spare = cores - std::ssize(wanted);
  for (int size = 2; size <= cores && spare > 0; ++size) {
    for (size_t i = 0; i < wanted.size() && spare > 0; ++i) {
      if (wanted[i] < size) continue;
      sizes[i] = size;
      --spare;
    }
  }
  return sizes;
}

}  // namespace axil
