#include "base/task_log.h"

#include <gmock/gmock.h>

#include "base/parallel.h"

namespace axil {
namespace {

TEST(TaskLog, RunsTasksInOrderAndKeepsThemByStep) {
  std::vector<int64_t> order;
  TaskLog log(4096);
  parallel_for(5, 3, [&](int64_t i) { parallel_for(2, 2, [&](int64_t j) { order.push_back(2 * i + j); }); });
  parallel_for(2, 16, [](int64_t /*i*/) {});
  log.end_step([] { return "shared"; });
  parallel_for(5, 1, [](int64_t /*i*/) {});
  log.end_step([] { return "alone"; });

  EXPECT_THAT(order, testing::ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8, 9));
  using Stretch = std::tuple<std::string, int, size_t>;
  std::vector<Stretch> stretches;
  for (const TaskLog::Step& step : log.take()) {
    for (const TaskLog::Stretch& stretch : step.stretches)
      stretches.emplace_back(step.name, stretch.threads, stretch.task_seconds.size());
  }
  EXPECT_THAT(stretches, testing::ElementsAre(Stretch{"shared", 3, 5}, Stretch{"shared", 2, 2},
                                              Stretch{"shared", 1, 0}, Stretch{"alone", 1, 0}));
}

}  // namespace
}  // namespace axil
