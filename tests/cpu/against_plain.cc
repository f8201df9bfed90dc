#include "cpu/against_plain.h"

#include <gmock/gmock.h>

#include <cmath>
#include <cstring>

#include "runtime/program.h"
#include "support/cases.h"
#include "support/instruction_sets.h"

namespace axil::cpu {
namespace {

void expect_close(const Tensor& result, const Tensor& plain, const Expectation& expectation) {
  ASSERT_EQ(result.shape(), plain.shape());
  ASSERT_EQ(result.dtype(), plain.dtype());
  const std::vector<double> got = result.to_vector<double>();
  const std::vector<double> wanted = plain.to_vector<double>();
  double largest = expectation.floor;
  for (const double value : wanted)
    largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;

  size_t inexact = 0;
  for (size_t i = 0; i < got.size(); ++i) {
    if (got[i] == wanted[i] || (std::isnan(got[i]) && std::isnan(wanted[i]))) continue;
    ++inexact;
    const double unit = !is_float(plain.dtype())   ? 1
                        : expectation.each_element ? std::max(std::abs(wanted[i]), expectation.floor)
                                                   : largest;
    ASSERT_TRUE(std::isfinite(wanted[i]) && std::abs(got[i] - wanted[i]) <= expectation.tolerance * unit)
        << "element " << i << " is " << got[i] << ", not " << wanted[i];
  }
  if (!is_float(plain.dtype())) {
    EXPECT_LE(inexact, 1 + got.size() / 1000) << "too many for close ties";
  }
}

}  // namespace

std::vector<std::string> plain_steps(const Program& program) {
  std::vector<std::string> names;
  for (const ir::Node& node : program.graph().nodes) {
    if (!node.op->is_tuned()) names.emplace_back(node.op->name());
  }
  return names;
}

void expect_like_plain(const Expectation& expectation, FunctionRef<ir::Value(Sketch&)> draw) {
  for (int seed = 0; seed < affordable_cases(expectation.cases) && !testing::Test::HasFailure(); ++seed) {
    Sketch sketch(seed);
    sketch.output(draw(sketch));
    const std::vector<Datum> plain = Program::compile(sketch.graph, {.optimize = false})->run(sketch.inputs);
    for (const auto& [name, mask] : instruction_sets()) {
      hwy::SetSupportedTargetsForTest(mask);
      const int64_t most_rewrites = 40 * std::ssize(sketch.graph.nodes);
      std::vector<std::string> rewrites;
      const auto program = Program::compile(
          sketch.graph, {.rewrite_limit = most_rewrites, .rewrite_log = &rewrites, .strict_rules = true});
      SCOPED_TRACE(str("seed {} on {}:\n{}as\n{}", seed, name, sketch.graph, program->graph()));
      EXPECT_THAT(to_string(program->graph()), testing::HasSubstr(std::string(expectation.step)));
      EXPECT_THAT(plain_steps(*program), testing::IsEmpty());
      ASSERT_LT(std::ssize(rewrites), most_rewrites) << "rules undo each other, as " << rewrites.back();

      const std::vector<Datum> single = program->run(sketch.inputs);
      const std::vector<Datum> shared =
          Program::compile(sketch.graph, {.threads = expectation.threads})->run(sketch.inputs);
      for (size_t i = 0; i < plain.size(); ++i) {
        const Tensor& result = single[i].tensor();
        expect_close(result, plain[i].tensor(), expectation);
        EXPECT_EQ(std::memcmp(result.bytes(), shared[i].tensor().bytes(), result.byte_size()), 0);
      }
    }
    hwy::SetSupportedTargetsForTest(0);
  }
}

}  // namespace axil::cpu
