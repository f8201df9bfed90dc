#include "base/machine.h"

#include <gtest/gtest.h>

#include <map>

#include "support/scratch_folder.h"

namespace axil {
namespace {

using SystemFiles = std::map<std::string, std::string>;

template <class Facts>
Facts read_from(const SystemFiles& files) {
  const ScratchFolder root;
  for (const auto& [name, content] : files) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << content;
  }
  return Facts::read(root.path());
}

CgroupLimits limits_of(const SystemFiles& files) { return read_from<CgroupLimits>(files); }

int cores_of(const std::vector<std::string>& siblings, const std::vector<int>& allowed) {
  SystemFiles files;
  for (size_t cpu = 0; cpu < siblings.size(); ++cpu)
    files["sys/devices/system/cpu/cpu" + std::to_string(cpu) + "/topology/thread_siblings_list"] =
        siblings[cpu];
  cpu_set_t cpus{};
  for (const int cpu : allowed) CPU_SET(cpu, &cpus);
  return read_from<CpuTopology>(files).count_cores(cpus);
}

TEST(Topology, HardwareThreadsOfOneCoreCountOnce) {
  const std::vector<std::string> apart{"0,2\n", "1,3\n", "0,2\n", "1,3\n"};
  EXPECT_EQ(cores_of(apart, {0, 1, 2, 3}), 2);
  EXPECT_EQ(cores_of(apart, {0, 2}), 1);
  EXPECT_EQ(cores_of(apart, {2, 3}), 2);
  EXPECT_EQ(cores_of({"0-1\n", "0-1\n", "2\n", "3\n"}, {0, 1, 2, 3}), 3);
}

TEST(Topology, ACpuThatIsNotDescribedIsACore) {
  EXPECT_EQ(cores_of({}, {0, 1, 5}), 3);
  EXPECT_EQ(cores_of({"0,2\n", "", "0,2\n"}, {0, 1, 2, 3}), 3);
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
  EXPECT_EQ(available_threads(limits), CpuTopology::of_machine().count_cores(allowed));
  EXPECT_GE(available_memory(limits), sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  EXPECT_LT(available_memory(limits), size_t{1} << 50);
}

}  // namespace
}  // namespace axil
