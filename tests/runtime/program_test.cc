#include "runtime/program.h"

#include <gmock/gmock.h>

#include "base/spare_blocks.h"
#include "ops/movement/indexing.h"
#include "runtime/arena.h"
#include "support/sketch.h"

namespace axil::runtime {
namespace {

using namespace ops;
using ir::Value;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(ArenaLayout, NeverOverlapsRangesThatAreInUse) {
  Dice dice(1);
  ArenaLayout arena;
  std::map<int64_t, int64_t> live;
  for (int step = 0; step < 2000; ++step) {
    if (!live.empty() && dice.chance(0.48)) {
      const auto range = std::next(live.begin(), dice.between(0, static_cast<int>(live.size()) - 1));
      arena.give_back(range->first, range->second);
      live.erase(range);
      continue;
    }
    const int64_t bytes = dice.between(1, 5000);
    ASSERT_TRUE(live.emplace(arena.take(bytes), bytes).second);
    int64_t end = 0;
    for (const auto& [offset, length] : live) ASSERT_LE(std::exchange(end, offset + length), offset);
    ASSERT_LE(end, arena.size());
  }
}

TEST(Program, ReusesTheMemoryOfSpentTensors) {
  Sketch s;
  Value x = s.input({64, 64});
  for (int layer = 0; layer < 20; ++layer) x = matmul(s.b, x, s.weights({64, 64}));
  s.output(x);
  EXPECT_EQ(Program::peak_memory(s.graph, {}), sizeof(float) * 3 * 64 * 64);
}

TEST(Program, LeavesALargeArenaWithTheSpareBlocks) {
  Sketch s;
  s.output(reduce(s.b, ReduceKind::Max, matmul(s.b, s.input({512, 1}), s.weights({1, 512})), {0, 1}, false));
  auto program = Program::compile(s.graph, {});
  SpareBlocks& spares = SpareBlocks::of_process();
  const float first = program->run(s.inputs)[0].tensor().item<float>();
  EXPECT_EQ(spares.bytes(), sizeof(float) * 512 * 512);
  spares.sweep();
  spares.sweep();
  EXPECT_EQ(spares.bytes(), 0);
  EXPECT_EQ(program->run(s.inputs)[0].tensor().item<float>(), first);
  program.reset();
  EXPECT_EQ(spares.bytes(), 0);
}

TEST(Program, DoesNotPassATransposeBackAndForthBetweenOperands) {
  Sketch s;
  const Value turned = transpose(s.b, s.input({2, 3, 4}), {0, 2, 1});
  s.output(add(s.b, s.input({2, 4, 3}), turned));
  s.output(add(s.b, transpose(s.b, s.input({2, 3, 4}), {0, 2, 1}), turned));
  s.output(add(s.b, transpose(s.b, s.input({2, 4, 3}), {0, 2, 1}), s.graph.inputs[0].value));
  std::vector<std::string> log;
  Program::compile(s.graph, {.rewrite_log = &log});
  EXPECT_LT(log.size(), 30);
}

TEST(Program, TakesMoreSizesThanItCachesPlansFor) {
  Sketch s;
  s.output(
      reduce(s.b, ReduceKind::Sum, s.b.input("x", {DType::Float32, Dims{Dim::symbol("N")}}), {0}, false));
  const auto program = Program::compile(s.graph, {});
  for (int step = 0; step < 200; ++step) {
    const int size = s.between(0, 40);
    EXPECT_EQ(program->run({Tensor::scalar(1.0F).broadcast_to({size})})[0].tensor().item<int>(), size);
  }
}

TEST(Program, NamesTheNodeThatFailsAndStaysUsable) {
  Sketch s;
  const Value index = s.b.input("index", {DType::Int64, Dims{1}});
  s.b.set_origin("Gather", "lookup");
  s.output(s.b.add(Gather{}, {s.b.constant(Tensor::of<float>({3}, {5, 6, 7})), index}));
  const auto program = Program::compile(s.graph, {});
  EXPECT_THAT([&] { program->run({Tensor::of<int64_t>({1}, {3})}); },
              ThrowsMessage<Error>(HasSubstr("Gather \"lookup\"")));
  EXPECT_THAT(program->run({Tensor::of<int64_t>({1}, {-1})})[0].tensor().to_vector<float>(), ElementsAre(7));
}

}  // namespace
}  // namespace axil::runtime
