#include "axil/timing.h"

#include <algorithm>
#include <chrono>
#include <map>

#include "kernels/target.h"

namespace axil::timing {
namespace {

std::string layer_of(const StepTiming& step) {
  if (step.origins.empty()) return step.op;
  const std::string& origin = step.origins[0];
  const size_t quote = origin.find('"');
  if (quote == std::string::npos) return origin;
  const std::string name = origin.substr(quote + 1, origin.rfind('"') - quote - 1);
  const size_t last_slash = name.rfind('/');
  const std::string folder = last_slash == 0 ? name : name.substr(0, last_slash);
  constexpr std::string_view kDigits = "0123456789";
  return folder.substr(0, folder.find_first_not_of(kDigits, folder.find_first_of(kDigits)));
}

template <class Total>
std::vector<Total> totals_by(const Profile& profile, std::string (*key_of)(const StepTiming&)) {
  std::vector<Total> totals;
  std::map<std::string, size_t> places;
  for (const StepTiming& step : profile) {
    const auto [place, is_new] = places.try_emplace(key_of(step), totals.size());
    if (is_new) totals.push_back({place->first});
    Total& total = totals[place->second];
    total.steps += 1;
    total.flops += static_cast<double>(step.flops);
    total.seconds += step.seconds;
  }
  std::ranges::sort(totals, std::greater(), &Total::seconds);
  return totals;
}

}  // namespace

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
  return totals_by<KernelTotal>(profile, [](const StepTiming& step) { return step.op; });
}

std::vector<LayerTotal> totals_by_layer(const Profile& profile) {
  return totals_by<LayerTotal>(profile, layer_of);
}

}  // namespace axil::timing
