// What the machine, or the container that the process is in, lets it use.
#pragma once

#include <sched.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace axil {

/// The tightest limits of a process's cgroups and their ancestors, in either version of cgroups.
struct CgroupLimits {
  int64_t cpus = INT32_MAX;  ///< A quota of one and a half counts as two.
  int64_t memory = INT64_MAX;

  /// `root` is the folder that holds proc and sys.
  static CgroupLimits read(const std::string& root);
  static const CgroupLimits& of_process();
};

/// Which of the system's CPUs are hardware threads of one physical core.
class CpuTopology {
 public:
  /// `root` is the folder that holds sys.
  static CpuTopology read(const std::string& root);
  static const CpuTopology& of_machine();

  /// The physical cores that these CPUs lie on. One that the system does not describe counts as a core.
  int count_cores(const cpu_set_t& cpus) const;

 private:
  std::vector<int> first_siblings_;  // for each CPU
};

/// How many threads the process can keep busy: one for each physical core of its CPU affinity, within its
/// quota. A second thread on a core would only compete for the same multipliers and cache.
int available_threads(const CgroupLimits& limits = CgroupLimits::of_process());
/// The bytes of the machine's memory and swap, or of the cgroup's limit if that is less.
size_t available_memory(const CgroupLimits& limits = CgroupLimits::of_process());

}  // namespace axil
