#include "commands/many_files.h"

#include <algorithm>
#include <cstdio>
#include <set>

#include "base/error.h"
#include "base/parallel.h"
#include "inputs/table/rows.h"
#include "output/json.h"
#include "output/terminal.h"

namespace axil::cli {
namespace {

/// One file on its way.
struct Job {
  std::string file;
  Gathered gathered;
  std::optional<std::string> line;
  std::optional<std::string> error;

  template <class Step>
  void attempt(const Step& step) try {
    step();
  } catch (const Error& refusal) {
    error = refusal.what();
  } catch (const std::bad_alloc&) {
    error = "out of memory";
  }

  bool is_done() const { return line || error; }
};

/// Leaves the jobs unfinished if they take too long together.
void run_together(const Batcher& batcher, std::span<Job> jobs, const Interrupt& timeout,
                  const Describe& describe) try {
  std::vector<Job*> ready;
  std::vector<Inputs> requests;
  for (Job& job : jobs) {
    if (job.is_done() || !job.gathered.rows.empty()) continue;
    ready.push_back(&job);
    requests.push_back(job.gathered.inputs);
  }
  std::vector<std::future<Outputs>> results = batcher.run_each(requests, timeout);
  for (size_t i = 0; i < ready.size(); ++i) {
    Job& job = *ready[i];
    job.attempt([&] { job.line = describe(job.file, results[i].get()); });
  }
} catch (const Cancelled&) {  // NOLINT(bugprone-empty-catch): each then gets the time for itself
}

void report(const Job& job) {
  print_line(job.error ? error_json(job.file, *job.error) : *job.line);
  if (!job.error) return;
  const std::string label = quote(job.file);
  print_error(job.error->find(label) == std::string::npos ? str("{}: {}", label, *job.error) : *job.error);
}

}  // namespace

Outputs run_gathered(const Batcher& batcher, const Gathered& gathered) {
  return gathered.rows.empty() ? batcher.model().run(gathered.inputs)
                               : run_rows(batcher, gathered.rows, gathered.inputs);
}

Status run_files(const Batcher& batcher, const ManyFiles& many, size_t batch, const Interrupt& timeout,
                 const Describe& describe) {
  const Progress progress(many.files.size());
  size_t failures = 0;
  bool explained = false;
  std::set<std::string> conversions;
  for (size_t start = 0; start < many.files.size(); start += batch) {
    progress.show(start);
    std::vector<Job> jobs(std::min(batch, many.files.size() - start));
    parallel_for(std::ssize(jobs), batcher.model().threads(), [&](int64_t i) {
      Job& job = jobs[i];
      job.file = many.files[start + i];
      job.attempt([&] { job.gathered = many.gather(job.file); });
    });
    if (jobs.size() > 1 && batcher.model().independent_samples())
      run_together(batcher, jobs, timeout, describe);
    for (Job& job : jobs) {
      const auto run_alone = [&] { return run_gathered(batcher, job.gathered); };
      if (!job.is_done()) job.attempt([&] { job.line = describe(job.file, watched(timeout, run_alone)); });
      // What was done to the first file stands for the rest.
      if (!job.error && !std::exchange(explained, true))
        std::ranges::for_each(job.gathered.notes, print_note);
      for (const std::string& note : job.gathered.conversions) {
        if (conversions.insert(note).second) print_note(note);
      }
      report(job);
      failures += job.error ? 1 : 0;
    }
    check(std::fflush(stdout) == 0, "cannot write to standard output");
  }
  if (failures == 0) return Status::Done;
  print_note(str("{} of {} files failed.", failures, many.files.size()));
  return Status::Failed;
}

}  // namespace axil::cli
