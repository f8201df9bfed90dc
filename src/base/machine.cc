#include "base/machine.h"

#include <sched.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <thread>

#include "base/rounding.h"

namespace axil {
namespace {

namespace fs = std::filesystem;

int64_t affinity() {
  cpu_set_t cpus;
  if (sched_getaffinity(0, sizeof cpus, &cpus) == 0) return CPU_COUNT(&cpus);
  return std::thread::hardware_concurrency();
}

/// A file that is absent, or says "max" or -1, sets no limit.
void tighten(CgroupLimits& limits, const fs::path& group) {
  int64_t quota = 0;
  int64_t period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota > 0 && period > 0) limits.cpus = std::min(limits.cpus, divide_up(quota, period));
  for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
    if (int64_t bytes = 0; std::ifstream(group / name) >> bytes && bytes > 0)
      limits.memory = std::min(limits.memory, bytes);
  }
}

}  // namespace

CgroupLimits CgroupLimits::read(const std::string& root) {
  CgroupLimits limits;
  std::ifstream groups(fs::path(root) / "proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, path);) {
    const bool is_relevant = controllers.empty() || controllers.find("cpu") != std::string::npos ||
                             controllers.find("memory") != std::string::npos;
    if (!is_relevant) continue;
    fs::path group = fs::path(root) / "sys/fs/cgroup" / controllers;
    tighten(limits, group);
    for (const fs::path& part : fs::path(path).relative_path()) tighten(limits, group /= part);
  }
  return limits;
}

const CgroupLimits& CgroupLimits::of_process() {
  static const CgroupLimits kLimits = read("/");
  return kLimits;
}

int available_threads(const CgroupLimits& limits) {
  return static_cast<int>(std::max<int64_t>(1, std::min(affinity(), limits.cpus)));
}

size_t available_memory(const CgroupLimits& limits) {
  struct sysinfo machine{};
  const size_t total =
      sysinfo(&machine) == 0 ? (machine.totalram + machine.totalswap) * machine.mem_unit : SIZE_MAX;
  return std::min(total, static_cast<size_t>(limits.memory));
}

}  // namespace axil
