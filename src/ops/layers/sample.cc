#include "ops/layers/sample.h"

#include <algorithm>
#include <cmath>

#include "graph/inference.h"
#include "ops/plain.h"

namespace axil::ops {
namespace {

struct Tap {
  int64_t index;
  double weight;
};

/// Keys' cubic convolution kernel.
double cubic_weight(double distance) {
  constexpr double kA = -0.75;
  if (distance <= 1) return ((kA + 2) * distance - (kA + 3)) * distance * distance + 1;
  return kA * (((distance - 5) * distance + 8) * distance - 4);
}

/// The element that stands at `index` of the extended axis, or nothing for a zero.
std::optional<int64_t> extended_index(int64_t index, int64_t size, Sample::Border border) {
  if (index >= 0 && index < size) return index;
  if (border == Sample::Border::Zero || size == 0) return std::nullopt;
  if (border == Sample::Border::Edge || size == 1) return index < 0 ? 0 : size - 1;
  const int64_t repeated_ends = border == Sample::Border::Symmetric ? 1 : 0;
  const int64_t period = 2 * (size - 1 + repeated_ends);
  const int64_t phase = (index % period + period) % period;
  return phase < size ? phase : period - repeated_ends - phase;
}

}  // namespace

Sample::Taps Sample::taps(double position, int64_t size) const {
  if (std::isnan(position)) return {size > 0 ? 1 : 0, {0}, {position}};
  constexpr double kFarthest = 0x1p52;
  position = std::clamp(position, -kFarthest, kFarthest);
  Taps found{};
  const auto add = [&](double at, double weight) {
    const std::optional<int64_t> index = extended_index(static_cast<int64_t>(at), size, border);
    if (!index || weight == 0) return;
    found.indices[found.count] = *index;
    found.weights[found.count++] = weight;
  };
  if (filter == Resize::Filter::Nearest) {
    add(std::nearbyint(position), 1);
    return found;
  }
  const int reach = filter == Resize::Filter::Linear ? 1 : 2;
  for (int offset = 1 - reach; offset <= reach; ++offset) {
    const double at = std::floor(position) + offset;
    const double distance = std::abs(position - at);
    add(at, reach == 1 ? 1 - distance : cubic_weight(distance));
  }
  return found;
}

Types Sample::infer(Inference& in) {
  constexpr int kMostAxes = 6;  // The taps multiply with each axis.
  const Dims x = in.shape(0);
  check(x.size() > 2 && x.size() <= 2 + kMostAxes && in.rank(1) == 3,
        "it cannot sample shape {} at positions of shape {}", x, in.shape(1));
  in.float_dtype(1);
  const Dim count = in.shape(1)[1];
  in.expect_shape(1, {x[0], count, std::ssize(x) - 2}, "the positions");
  return {{in.float_dtype(0), Dims{x[0], x[1], count}}};
}

void Sample::run(const Call& call) const {
  const Shape& shape = call.in().shape();
  const Elements<double> x = read<double>(call.in());
  const Elements<double> positions = read<double>(call.in(1));
  const int64_t plane = element_count(std::span(shape).subspan(2));
  const int64_t count = call.out().dim(2);
  Elements<double> y(call.out().size());

  auto position = positions.begin();
  std::vector<Tap> pixels;
  std::vector<Tap> combined;
  for (int64_t point = 0; point < shape[0] * count; ++point) {
    checkpoint();
    pixels.assign(1, {0, 1});
    for (const int64_t size : std::span(shape).subspan(2)) {
      const Taps along = taps(*position++, size);
      combined.clear();
      for (const Tap& outer : pixels) {
        for (int i = 0; i < along.count; ++i)
          combined.push_back({outer.index * size + along.indices[i], outer.weight * along.weights[i]});
      }
      pixels.swap(combined);
    }
    const int64_t first_plane = point / count * shape[1];
    for (int64_t p = first_plane; p < first_plane + shape[1]; ++p) {
      for (const Tap& tap : pixels) y[p * count + point % count] += tap.weight * x[p * plane + tap.index];
    }
  }
  call.out().assign(y);
}

}  // namespace axil::ops
