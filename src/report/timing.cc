#include "axil/timing.h"

#include <algorithm>
#include <chrono>

#include "kernels/target.h"

namespace axil::timing {

double time_once(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

Latency summarize(std::vector<double> seconds) {
  if (seconds.empty()) return {};
  std::ranges::sort(seconds);
  const size_t count = seconds.size();
  return {.runs = count,
          .fastest = seconds.front(),
          .median = (seconds[(count - 1) / 2] + seconds[count / 2]) / 2,
          .p90 = seconds[(count * 9 - 1) / 10],
          .slowest = seconds.back()};
}

Latency measure(double seconds, const std::function<void()>& work) {
  std::vector<double> times;
  while (seconds > 0 || times.size() < 3) {
    times.push_back(time_once(work));
    seconds -= times.back();
  }
  return summarize(std::move(times));
}

double peak_flops(int threads) { return kernels::measure_peak(threads); }

Profile median_profile(const std::vector<Profile>& runs) {
  if (runs.empty()) return {};
  Profile typical = runs.front();
  std::vector<const Profile*> alike;
  for (const Profile& run : runs) {
    if (std::ranges::equal(run, typical, {}, &StepTiming::op, &StepTiming::op)) alike.push_back(&run);
  }
  double clock = 0;
  for (size_t step = 0; step < typical.size(); ++step) {
    std::vector<double> times;
    for (const Profile* run : alike) times.push_back((*run)[step].seconds);
    typical[step].start = clock;
    typical[step].seconds = summarize(std::move(times)).median;
    clock += typical[step].seconds;
  }
  return typical;
}

std::vector<KernelTotal> totals_by_kernel(const Profile& profile) {
  std::vector<KernelTotal> totals;
  for (const StepTiming& step : profile) {
    const auto found = std::ranges::find(totals, step.op, &KernelTotal::op);
    KernelTotal& total = found == totals.end() ? totals.emplace_back(KernelTotal{step.op}) : *found;
    total.steps += 1;
    total.flops += static_cast<double>(step.flops);
    total.seconds += step.seconds;
  }
  std::ranges::sort(totals, std::greater(), &KernelTotal::seconds);
  return totals;
}

}  // namespace axil::timing
