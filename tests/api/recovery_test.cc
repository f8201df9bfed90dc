// A model goes on working, whatever has happened around it.
#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "base/error.h"
#include "support/models.h"
#include "support/scratch_folder.h"

namespace {

/// How many more allocations succeed before one fails. Negative for never.
std::atomic<int64_t> allocations_left = -1;

}  // namespace

void* operator new(size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return allocations_left >= 0 && allocations_left-- == 0 ? nullptr : std::malloc(bytes);
}
void* operator new(size_t bytes) {
  if (void* memory = operator new(bytes, std::nothrow)) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, size_t /*bytes*/) noexcept { std::free(memory); }

namespace axil {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr uint64_t kFitting = 0;
constexpr uint64_t kBreakingAHint = 3;

std::string expected(uint64_t seed) {
  return bits_of(read_bytes(varied_model()).compile({.threads = 1}).run(varied_inputs(seed)));
}

TEST(Recovery, AfterAForkWhileOtherThreadsRun) {
  const Model model = read_bytes(varied_model()).compile({.threads = 3});
  const std::array wanted{expected(kFitting), expected(kBreakingAHint)};
  const auto works = [&] {
    return bits_of(model.run(varied_inputs(kFitting))) == wanted[0] &&
           bits_of(model.run(varied_inputs(kBreakingAHint))) == wanted[1];
  };
  ASSERT_TRUE(works());
  const std::jthread busy([&](const std::stop_token& token) {
    while (!token.stop_requested()) EXPECT_TRUE(works());
  });
  for (int i = 0; i < 20; ++i) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(60);  // ends a deadlock
      _exit(works() ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    ASSERT_EQ(status, 0);
  }
}

TEST(Recovery, AfterAnyAllocationOfARunHasFailed) {
  const Graph graph = read_bytes(varied_model());
  for (const uint64_t seed : {kFitting, kBreakingAHint}) {
    const std::string wanted = expected(seed);
    const Inputs inputs = varied_inputs(seed);
    int failures = 0;
    // Each of the first hundred, and then ever fewer.
    for (int64_t succeeding = 0, unused = -1; unused < 0; succeeding += 1 + succeeding / 100 * 5) {
      const Model model = graph.compile({.threads = 2});
      allocations_left = succeeding;
      try {
        model.run(inputs);
      } catch (const std::exception& error) {
        EXPECT_THAT(error.what(), testing::AnyOf(HasSubstr("out of memory"), HasSubstr("bad_alloc")));
        ++failures;
      }
      unused = allocations_left.exchange(-1);
      ASSERT_TRUE(bits_of(model.run(inputs)) == wanted) << "after " << succeeding << " allocations";
    }
    EXPECT_GT(failures, 50);
  }
}

TEST(Recovery, AfterARunThatFailedOrWasStopped) {
  const Model model = read_bytes(looping_model()).compile({.threads = 2, .memory_limit = 1 << 20});
  const auto works = [&] {
    return model.run(looping_inputs(3, 2))[0].to_vector<float>() == std::vector(9, 27.0F);
  };
  EXPECT_THAT([&] { model.run(looping_inputs(1000, 1)); },
              ThrowsMessage<Error>(HasSubstr("limit of 1048576")));
  EXPECT_TRUE(works());
  EXPECT_THAT([&] { model.run(looping_inputs(128, INT64_MAX), {.timeout = 20ms}); },
              ThrowsMessage<Cancelled>(HasSubstr("time limit of 0.02 s")));
  EXPECT_TRUE(works());
  EXPECT_THROW(model.run(looping_inputs(1, 1), {.cancelled = [] { return true; }}), Cancelled);
  int questions = 0;
  const Interrupt throwing{
      .cancelled = [&] { return ++questions > 1 ? throw std::domain_error("own") : false; }};
  EXPECT_THROW(model.run(looping_inputs(128, INT64_MAX), throwing), std::domain_error);
  EXPECT_TRUE(works());
}

TEST(Recovery, AfterItsFileIsOverwrittenInPlace) {
  const ScratchFolder folder;
  const std::string bytes = varied_model();
  for (const size_t new_size : {bytes.size(), size_t{10}}) {
    std::ofstream(folder / "m.onnx") << bytes;
    const Model model = load(folder / "m.onnx");
    std::ofstream(folder / "m.onnx") << std::string(new_size, 'x');
    for (const uint64_t seed : {kFitting, kBreakingAHint})
      EXPECT_TRUE(bits_of(model.run(varied_inputs(seed))) == expected(seed));
  }
}

}  // namespace
}  // namespace axil
