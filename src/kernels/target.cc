#include "kernels/target.h"

#include <strings.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <vector>

#include "base/error.h"
#include "base/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/target.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

constexpr int kPeakChains = HWY_ARCH_ARM_A64 ? 24 : 12;

int64_t get_target() { return HWY_TARGET; }
int64_t get_lanes() { return kLanes; }

/// Enough separate sums to fill the multipliers, and nothing else. Returns their total, so that they are
/// needed.
float multiply_in_registers(int64_t rounds, float factor) {
  Vec sums[kPeakChains];
  AXIL_UNROLL for (int i = 0; i < kPeakChains; ++i) sums[i] = splat(factor + static_cast<float>(i));
  for (; rounds > 0; --rounds) {
    AXIL_UNROLL for (Vec& sum : sums) sum = hn::MulAdd(sum, splat(factor), splat(factor));
  }
  AXIL_UNROLL for (int i = 1; i < kPeakChains; ++i) sums[0] = hn::Add(sums[0], sums[i]);
  return sum_of(sums[0]);
}

int64_t get_flops_per_round() { return 2 * kPeakChains * kLanes; }

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace axil::kernels {

HWY_EXPORT(get_target);
HWY_EXPORT(get_lanes);
HWY_EXPORT(multiply_in_registers);
HWY_EXPORT(get_flops_per_round);

namespace {

const char* target_limit() {
  const char* limit = std::getenv("AXIL_MAX_SIMD");
  return limit != nullptr ? limit : "";
}

}  // namespace

bool allows_avx_vnni() {
  static const bool kAllows = strcasecmp(target_limit(), "AVX2") != 0;
  return kAllows;
}

void apply_target_limit() {
  [[maybe_unused]] static const bool kApplied = [] {
    const char* limit = target_limit();
    if (*limit == '\0') return false;
    std::vector<std::string> names;
    // The best has the lowest bit.
    for (int64_t targets = HWY_TARGETS; targets != 0; targets &= targets - 1) {
      const int64_t target = targets & -targets;
      if (target == HWY_AVX2) names.emplace_back("AVX_VNNI");
      names.emplace_back(hwy::TargetName(target));
      const auto is_limit = [&](const std::string& name) { return strcasecmp(limit, name.c_str()) == 0; };
      if (std::ranges::none_of(names, is_limit)) continue;
      hwy::DisableTargets(target - 1);
      return true;
    }
    fail("AXIL_MAX_SIMD is {}, but must be one of {}", quote(limit), names);
  }();
}

double measure_peak(int threads) {
  constexpr int64_t kRounds = 200'000;
  constexpr int kTries = 20;
  std::chrono::duration<double> least = std::chrono::hours(1);
  for (int i = 0; i < kTries; ++i) {
    const auto start = std::chrono::steady_clock::now();
    parallel_for(threads, threads,
                 [](int64_t /*thread*/) { HWY_DYNAMIC_DISPATCH(multiply_in_registers)(kRounds, 0.5F); });
    least = std::min<std::chrono::duration<double>>(least, std::chrono::steady_clock::now() - start);
  }
  return static_cast<double>(threads * kRounds * HWY_DYNAMIC_DISPATCH(get_flops_per_round)()) / least.count();
}

std::string target_name() { return hwy::TargetName(HWY_DYNAMIC_DISPATCH(get_target)()); }

int64_t lanes() { return HWY_DYNAMIC_DISPATCH(get_lanes)(); }

bool has_separate_adders() {
#if HWY_ARCH_X86
  // AMD's cores do. From Zen 3 on, which brought this instruction, they can also issue enough for both.
  return __builtin_cpu_is("amd") && __builtin_cpu_supports("vpclmulqdq") && lanes() >= 8;
#else
  return false;
#endif
}

int64_t cache_size() {
  // Where the system does not know, it says zero.
  static const int64_t kSize = std::clamp<int64_t>(sysconf(_SC_LEVEL2_CACHE_SIZE), 256 << 10, 2 << 20);
  return kSize;
}

}  // namespace axil::kernels
#endif
