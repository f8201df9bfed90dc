#include "serve/models/loader.h"

#include <malloc.h>

#include <algorithm>
#include <condition_variable>

#include "base/error.h"
#include "base/source_log.h"
#include "output/terminal.h"
#include "serve/models/file_stamps.h"

namespace axil::cli::serve {
namespace {

/// Files count as written once they have stayed the same from one look to the next.
constexpr std::chrono::milliseconds kLookInterval{500};
/// A failure may pass with no change to the known files, as when a side file is yet to come.
constexpr Seconds kFirstRetry{1};
constexpr Seconds kLongestRetry{60};
constexpr int kLooksBetweenTrims = 10;

/// Keeps one model in step with its files.
class Follower {
 public:
  Follower(ServedModel& served, const LoadOptions& options, const Interrupt& interrupt)
      : served_(served), options_(options), interrupt_(interrupt), tried_{{served.path(), {}}} {}

  void load_first() {
    const LoadedModelPtr loaded = load();
    if (loaded->warm_up_error)
      note(str("could not be warmed up on made-up inputs: {}", *loaded->warm_up_error));
    served_.swap_in(loaded);
    note(loaded->model().independent_samples()
             ? "is loaded. Its requests may share a batch."
             : "is loaded. Its requests run apart, as it has no free batch size, or its samples may mix.");
  }

  void look() {
    const FileStamps present = restamped(tried_);
    const bool has_settled = present == std::exchange(last_seen_, present);
    if (!has_settled) return;
    if (present != tried_) {
      failure_.clear();
      retry_delay_ = kFirstRetry;
      reload();
    } else if (!failure_.empty() && now() >= next_retry_) {
      reload();
    }
  }

 private:
  void note(std::string_view text) const { print_note(str("Model {} {}", quote(served_.name()), text)); }

  /// Leaves in `tried_` the files that it has read, as they were before that.
  LoadedModelPtr load() {
    const auto start = std::chrono::system_clock::now();
    tried_ = restamped(tried_);
    const SourceLog log;
    const auto stamps_of_sources = [&] {
      FileStamps stamps{{served_.path(), tried_[served_.path()]}};
      for (const SourcePtr& source : log.sources()) {
        const FileStamp present = FileStamp::of(source->path());
        const FileStamp first_sight = present.changed < start ? present : FileStamp();
        const auto known = tried_.find(source->path());
        stamps.emplace(source->path(), known != tried_.end() ? known->second : first_sight);
      }
      return stamps;
    };
    try {
      LoadedModelPtr loaded = load_for_serving(served_.path(), options_, served_.metrics(), interrupt_);
      tried_ = stamps_of_sources();
      return loaded;
    } catch (const std::exception&) {
      tried_.merge(stamps_of_sources());
      throw;
    }
  }

  void reload() {
    try {
      LoadedModelPtr loaded = load();
      // It may be half of one model and half of another. The next look that finds them settled tries again.
      if (restamped(tried_) != tried_) return;
      if (loaded->warm_up_error && !served_.loaded()->warm_up_error)
        fail("it fails on made-up inputs, which the old one took: {}", *loaded->warm_up_error);
      served_.swap_in(std::move(loaded));
      failure_.clear();
      served_.metrics().count_reload(true);
      note("has changed, and the new one is serving.");
    } catch (const std::exception& error) {
      if (interrupt_.cancelled()) return;
      next_retry_ = now() + retry_delay_;
      retry_delay_ = std::min(2 * retry_delay_, kLongestRetry);
      if (std::exchange(failure_, error.what()) == error.what()) return;
      served_.metrics().count_reload(false);
      note(str("has changed, but the old one goes on serving: {}", failure_));
    }
  }

  ServedModel& served_;
  const LoadOptions& options_;
  const Interrupt& interrupt_;
  FileStamps tried_;
  FileStamps last_seen_;
  std::string failure_;  // of the last try
  Seconds retry_delay_ = kFirstRetry;
  Instant next_retry_;
};

/// False if it is asked to stop.
bool rest(const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  return !std::condition_variable_any().wait_for(lock, stop, kLookInterval,
                                                 [&] { return stop.stop_requested(); });
}

}  // namespace

void keep_loaded(ServedModels& models, const LoadOptions& options, const std::string& url,
                 const std::stop_token& stop) {
  const Interrupt interrupt{.cancelled = [&] { return stop.stop_requested(); }};
  std::vector<Follower> followers;
  for (ServedModel& served : models) {
    try {
      followers.emplace_back(served, options, interrupt).load_first();
    } catch (const Error& error) {
      if (stop.stop_requested()) return;
      fail("model {}: {}", quote(served.name()), error.what());
    }
  }
  print_note(str("Ready at {}", url));

  for (int looks = 0; rest(stop); looks = (looks + 1) % kLooksBetweenTrims) {
    for (Follower& follower : followers) follower.look();
    // glibc would keep what an old model or a large request has freed.
    if (looks == 0) malloc_trim(0);
  }
}

}  // namespace axil::cli::serve
