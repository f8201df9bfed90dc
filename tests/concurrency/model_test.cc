#include <gtest/gtest.h>

#include <atomic>
#include <latch>
#include <thread>

#include "axil/batcher.h"
#include "base/error.h"
#include "support/models.h"

namespace axil {
namespace {

constexpr int kThreads = 8;

void on_threads(FunctionRef<void(int)> work) {
  std::latch start(kThreads);
  std::vector<std::jthread> threads;
  while (threads.size() < kThreads) {
    threads.emplace_back([&, index = static_cast<int>(threads.size())] {
      start.arrive_and_wait();
      work(index);
    });
  }
}

TEST(SharedModel, GivesEightThreadsAtDifferingShapesTheBitsOfOne) {
  constexpr int kShapes = 40;  // more than there are plans in a cache
  const Graph graph = read_bytes(varied_model());
  const Model alone = graph.compile({.threads = 1});
  std::vector<std::string> expected;
  while (expected.size() < kShapes) expected.push_back(bits_of(alone.run(varied_inputs(expected.size()))));

  const Model shared = graph.compile({.threads = 3});
  on_threads([&](int thread) {
    for (int i = 0; i < kShapes; ++i) {
      const int seed = (thread * 7 + i) % kShapes;
      EXPECT_TRUE(bits_of(shared.run(varied_inputs(seed))) == expected[seed]) << "with seed " << seed;
    }
  });
}

TEST(SharedBatcher, GivesEachThreadItsOwnRowsWhileOthersGiveUp) {
  Sketch s;
  const ir::Value x = s.b.input("x", {DType::Float32, Dims{Dim::symbol("N"), 2}});
  s.output(ops::add(s.b, x, x));
  const Batcher batcher(read_bytes(onnx::export_bytes(s.graph)).compile(), {.max_batch = 5});
  ASSERT_TRUE(batcher.model().independent_samples());
  on_threads([&](int thread) {
    for (int i = 0; i < 50; ++i) {
      const int rows = 1 + (thread + i) % 7;
      const auto number = static_cast<float>(100 * thread + i);
      const Inputs inputs = {{"x", Tensor::scalar(number).broadcast_to({rows, 2})}};
      EXPECT_THROW(batcher.run(inputs, {.cancelled = [] { return true; }}), Cancelled);
      EXPECT_EQ(batcher.run(inputs)[0].to_vector<float>(), std::vector<float>(2 * rows, 2 * number));
    }
  });
}

TEST(SharedGraph, CompilesOnEightThreadsAtOnce) {
  const std::string expected = bits_of(read_bytes(varied_model()).compile().run(varied_inputs(0)));
  const Graph graph = read_bytes(varied_model());
  on_threads(
      [&](int /*thread*/) { EXPECT_TRUE(bits_of(graph.compile().run(varied_inputs(0))) == expected); });
}

TEST(SharedModel, CancelsOnlyTheRunsThatAreToldTo) {
  const Model model = read_bytes(looping_model()).compile({.threads = 3});
  std::atomic<int> finished = 0;
  on_threads([&](int thread) {
    if (thread % 2 == 0) {
      const Interrupt once_the_others_end{.cancelled = [&] { return finished == kThreads / 2; }};
      EXPECT_THROW(model.run(looping_inputs(96, INT64_MAX), once_the_others_end), Cancelled);
    } else {
      EXPECT_EQ(model.run(looping_inputs(96, 1))[0].to_vector<float>(), std::vector<float>(96 * 96, 96));
      ++finished;
    }
  });
}

TEST(SharedModel, HoldsEachRunToTheMemoryLimitOnItsOwn) {
  const Model model = read_bytes(looping_model()).compile({.threads = 3, .memory_limit = 100'000});
  on_threads([&](int thread) {
    for (int i = 0; i < 10; ++i) {
      if ((thread + i) % 3 == 0) {
        EXPECT_THROW(model.run(looping_inputs(128, 2)), Error);
      } else {
        EXPECT_EQ(model.run(looping_inputs(64, 2))[0].to_vector<float>().back(), 64 * 64 * 64);
      }
    }
  });
}

}  // namespace
}  // namespace axil
