#include "base/machine.h"

#include <gtest/gtest.h>

#include <map>

#include "support/scratch_folder.h"

namespace axil {
namespace {

CgroupLimits limits_of(const std::map<std::string, std::string>& files) {
  const ScratchFolder root;
  for (const auto& [name, content] : files) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << content;
  }
  return CgroupLimits::read(root.path());
}

TEST(Cgroups, TheTightestAncestorHoldsInVersion2) {
  const CgroupLimits limits = limits_of({{"proc/self/cgroup", "0::/pods/one\n"},
                                         {"sys/fs/cgroup/pods/cpu.max", "250000 100000\n"},
                                         {"sys/fs/cgroup/pods/memory.max", "max\n"},
                                         {"sys/fs/cgroup/pods/one/cpu.max", "max 100000\n"},
                                         {"sys/fs/cgroup/pods/one/memory.max", "1000000\n"}});
  EXPECT_EQ(limits.cpus, 3);
  EXPECT_EQ(available_memory(limits), 1'000'000);
}

TEST(Cgroups, AContainerSeesItsOwnGroupAtTheTopInVersion1) {
  const CgroupLimits limits =
      limits_of({{"proc/self/cgroup", "5:pids:/docker/a\n4:memory:/docker/a\n3:cpu,cpuacct:/docker/a\n"},
                 {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000\n"},
                 {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n"},
                 {"sys/fs/cgroup/memory/memory.limit_in_bytes", "4096\n"}});
  EXPECT_EQ(available_threads(limits), 1);
  EXPECT_EQ(available_memory(limits), 4096);
}

TEST(Cgroups, AFolderMayNameItsControllersInAnyOrder) {
  for (const std::string folder : {"cpu,cpuacct", "cpuacct,cpu", "cpu", "cpuset,cpu,cpuacct"}) {
    const CgroupLimits limits =
        limits_of({{"proc/self/cgroup", "3:cpuacct,cpu:/job\n"},
                   {"sys/fs/cgroup/" + folder + "/job/cpu.cfs_quota_us", "300000\n"},
                   {"sys/fs/cgroup/" + folder + "/job/cpu.cfs_period_us", "100000\n"}});
    EXPECT_EQ(limits.cpus, 3) << folder;
  }
}

TEST(Cgroups, AHierarchyMayBeMountedAnywhereAndFromAnyGroup) {
  const CgroupLimits limits =
      limits_of({{"proc/self/cgroup", "3:cpuacct,cpu:/docker/a/job\n0::/job\n"},
                 {"proc/self/mountinfo",
                  "30 25 0:26 /docker/a /cgroup/time rw,nosuid shared:9 - cgroup cgroup rw,cpu,cpuacct\n"
                  "31 25 0:27 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n"},
                 {"cgroup/time/job/cpu.cfs_quota_us", "200000\n"},
                 {"cgroup/time/job/cpu.cfs_period_us", "100000\n"},
                 {"sys/fs/cgroup/unified/job/memory.max", "4096\n"}});
  EXPECT_EQ(limits.cpus, 2);
  EXPECT_EQ(limits.memory, 4096);
}

TEST(Cgroups, WithoutAQuotaTheMachineDecides) {
  const CgroupLimits limits = limits_of({{"proc/self/cgroup", "3:cpu:/\n"},
                                         {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n"},
                                         {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"}});
  cpu_set_t allowed;
  sched_getaffinity(0, sizeof allowed, &allowed);
  EXPECT_EQ(available_threads(limits), CPU_COUNT(&allowed));
  EXPECT_GE(available_memory(limits), sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  EXPECT_LT(available_memory(limits), size_t{1} << 50);
}

}  // namespace
}  // namespace axil
