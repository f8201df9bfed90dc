#include "ops/layers/rotary.h"

#include "ops/plain.h"

namespace axil::ops {

Types Rotary::infer(Inference& in) const {
  const DType dtype = in.float_dtype(0);
  check(in.rank(0) > 0 && in.rank(1) > 0 && in.rank(2) > 0, "it cannot take scalars");
  Dims table = in.shape(0);
  in.require(Condition::at_least(table.back(), 2 * pairs), "at least {} elements on the last axis",
             2 * pairs);
  table.back() = in.shape(1).back() == 2 * pairs ? 2 * pairs : pairs;
  for (const size_t input : {1, 2}) {
    in.expect_dtype(input, dtype, "the table");
    in.require(Condition::equal(in.shape(input).back(), table.back()), "an angle for each pair");
    in.expect_broadcast_to(input, table, "the table");
  }
  return {in.type(0)};
}

void Rotary::run(const Call& call) const {
  const int64_t count = pairs.evaluate(call.sizes);
  const int64_t width = call.in().dim(-1);
  Shape table = call.in().shape();
  const int64_t columns = table.back() = call.in(1).dim(-1);
  const Elements<double> cosines = read<double>(call.in(1), table);
  const Elements<double> sines = read<double>(call.in(2), table);
  Elements<double> y = read<double>(call.in());
  for (int64_t row = 0; row < call.in().size() / width; ++row) {
    for (int64_t pair = 0; pair < count; ++pair) {
      const int64_t first = is_interleaved ? 2 * pair : pair;
      const int64_t second = first + (is_interleaved ? 1 : count);
      const int64_t first_angle = row * columns + (columns == count ? pair : first);
      const int64_t second_angle = row * columns + (columns == count ? pair : second);
      const double a = y[row * width + first];
      const double b = y[row * width + second];
      y[row * width + first] = a * cosines[first_angle] - b * sines[first_angle];
      y[row * width + second] = b * cosines[second_angle] + a * sines[second_angle];
    }
  }
  call.out().assign(y);
}

}  // namespace axil::ops
