// What the machine, or the container that the process is in, lets it use.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace axil {

/// The tightest limits of a process's cgroups and their ancestors, in either version of cgroups.
struct CgroupLimits {
  int64_t cpus = INT32_MAX;  ///< A quota of one and a half counts as two.
  int64_t memory = INT64_MAX;

  /// `root` is the folder that holds proc and sys.
  static CgroupLimits read(const std::string& root);
  static const CgroupLimits& of_process();
};

/// How many threads the process can keep busy, given its CPU affinity and its quota.
int available_threads(const CgroupLimits& limits = CgroupLimits::of_process());
/// The bytes of the machine's memory and swap, or of the cgroup's limit if that is less.
size_t available_memory(const CgroupLimits& limits = CgroupLimits::of_process());

}  // namespace axil
