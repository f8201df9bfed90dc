#include "base/machine.h"

#include <sched.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <thread>
#include <vector>

#include "base/rounding.h"

namespace axil {
namespace {

namespace fs = std::filesystem;

int64_t cores_of_affinity() {
  cpu_set_t cpus;
  if (sched_getaffinity(0, sizeof cpus, &cpus) == 0) return CpuTopology::of_machine().count_cores(cpus);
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

/// Where a hierarchy of cgroups can be seen.
struct Mount {
  fs::path folder;
  std::string controllers;  ///< With commas between them. Empty in version 2.
  fs::path top = "/";       ///< The group that the folder shows. In a container, that is the container's own.
};

/// Those that the kernel lists, and the usual folders, which are named after their controllers.
std::vector<Mount> find_mounts(const fs::path& root) {
  const fs::path usual = root / "sys/fs/cgroup";
  std::vector<Mount> mounts{{usual, ""}};
  std::error_code absent;
  for (const fs::path& folder : fs::directory_iterator(usual, absent))
    mounts.push_back({folder, folder.filename()});

  std::ifstream table(root / "proc/self/mountinfo");
  for (std::string line; std::getline(table, line);) {
    std::istringstream fields(line);
    std::string unused, top, folder, type, options;
    fields >> unused >> unused >> unused >> top >> folder;
    while (fields && unused != "-") fields >> unused;
    fields >> type >> unused >> options;
    if (type != "cgroup" && type != "cgroup2") continue;
    mounts.push_back({root / fs::path(folder).relative_path(), type == "cgroup" ? options : "", top});
  }
  return mounts;
}

/// Whether the mount shows a hierarchy that sets limits. Each list has the controllers in an order of its
/// own.
bool shows_limits_of(const Mount& mount, const std::string& controllers) {
  if (controllers.empty()) return mount.controllers.empty();
  const auto both_have = [&](const std::string& word) {
    return ("," + controllers + ",").find(word) != std::string::npos &&
           ("," + mount.controllers + ",").find(word) != std::string::npos;
  };
  return both_have(",cpu,") || both_have(",memory,");
}

}  // namespace

CgroupLimits CgroupLimits::read(const std::string& root) {
  CgroupLimits limits;
  const std::vector<Mount> mounts = find_mounts(root);
  std::ifstream groups(fs::path(root) / "proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, path);) {
    for (const Mount& mount : mounts) {
      if (!shows_limits_of(mount, controllers)) continue;
      fs::path group = mount.folder;
      tighten(limits, group);
      for (const fs::path& part : fs::path(path).lexically_relative(mount.top)) {
        if (part == "..") break;
        group /= part;
        tighten(limits, group);
      }
    }
  }
  return limits;
}

const CgroupLimits& CgroupLimits::of_process() {
  static const CgroupLimits kLimits = read("/");
  return kLimits;
}

CpuTopology CpuTopology::read(const std::string& root) {
  CpuTopology topology;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    const fs::path folder = fs::path(root) / "sys/devices/system/cpu" / ("cpu" + std::to_string(cpu));
    std::error_code absent;
    if (!fs::exists(folder, absent)) break;
    // The list is in order, as in "0,8" or "0-1". A CPU that is offline has none.
    int first = 0;
    const bool is_listed =
        static_cast<bool>(std::ifstream(folder / "topology/thread_siblings_list") >> first);
    topology.first_siblings_.push_back(is_listed ? std::clamp(first, 0, cpu) : cpu);
  }
  return topology;
}

const CpuTopology& CpuTopology::of_machine() {
  static const CpuTopology kTopology = read("/");
  return kTopology;
}

int CpuTopology::count_cores(const cpu_set_t& cpus) const {
  cpu_set_t cores = cpus;
  for (size_t cpu = 0; cpu < first_siblings_.size(); ++cpu) {
    if (!CPU_ISSET(cpu, &cpus)) continue;
    CPU_CLR(cpu, &cores);
    CPU_SET(first_siblings_[cpu], &cores);
  }
  return CPU_COUNT(&cores);
}

int available_threads(const CgroupLimits& limits) {
  return static_cast<int>(std::max<int64_t>(1, std::min(cores_of_affinity(), limits.cpus)));
}

size_t available_memory(const CgroupLimits& limits) {
  struct sysinfo machine{};
  const size_t total =
      sysinfo(&machine) == 0 ? (machine.totalram + machine.totalswap) * machine.mem_unit : SIZE_MAX;
  return std::min(total, static_cast<size_t>(limits.memory));
}

}  // namespace axil
