// Timing a model, as `axil bench` does.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "axil/model.h"

#pragma GCC visibility push(default)
namespace axil::timing {

/// The seconds that one call takes.
double time_once(const std::function<void()>& work);

/// The times of repeated calls, in seconds.
struct Latency {
  size_t runs = 0;
  double fastest = 0;
  double median = 0;
  double p90 = 0;
  double slowest = 0;
};

Latency summarize(std::vector<double> seconds);
/// Calls `work` until `seconds` have passed, and at least three times.
Latency measure(double seconds, const std::function<void()>& work);

/// The most float32 operations that this many threads can do in a second, measured now.
double peak_flops(int threads);

using Profile = std::vector<StepTiming>;

/// The first run's steps, each with its median time over the runs that took the same steps, laid end to end.
Profile median_profile(const std::vector<Profile>& runs);

struct KernelTotal {
  std::string op;
  int steps = 0;
  double flops = 0;
  double seconds = 0;
};

/// Slowest first.
std::vector<KernelTotal> totals_by_kernel(const Profile& profile);

struct LayerTotal {
  /// What the names of its nodes start with: up to their first number, as in "/model/layers.3", or else their
  /// folder, as in "/lm_head".
  std::string layer;
  int steps = 0;
  double flops = 0;
  double seconds = 0;
};

/// Slowest first.
std::vector<LayerTotal> totals_by_layer(const Profile& profile);

}  // namespace axil::timing
#pragma GCC visibility pop
