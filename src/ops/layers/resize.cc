#include "ops/layers/resize.h"

#include <algorithm>
#include <array>

#include "ops/plain.h"

namespace axil::ops {
namespace {

using Mapping = Resize::Mapping;

/// Where result `i` lies in the input. Dividing last keeps ties exact when the scale is a ratio of sizes.
double position_of(const Resize& op, const Resize::Axis& axis, double i, double from, double to) {
  const auto unscaled = [&](double x) { return axis.scale == 0 ? x * from / to : x / axis.scale; };
  const double exact_size = axis.scale == 0 ? to : from * axis.scale;
  switch (op.mapping) {
    case Mapping::HalfPixel: return unscaled(i + 0.5) - 0.5;
    case Mapping::HalfPixelSymmetric: return from / 2 * (1 - to / exact_size) + unscaled(i + 0.5) - 0.5;
    case Mapping::HalfPixelOrZero: return to > 1 ? unscaled(i + 0.5) - 0.5 : 0;
    case Mapping::HalfPixelUnshifted: return unscaled(i + 0.5);
    case Mapping::AlignCorners: return to > 1 ? i * (from - 1) / (to - 1) : 0;
    case Mapping::Asymmetric: return unscaled(i);
    default: {
      const double along = to > 1 ? i / (to - 1) : 0.5;
      return (axis.region_begin + along * (axis.region_end - axis.region_begin)) * (from - 1);
    }
  }
}

double nearest(Resize::Rounding rounding, double position) {
  // A scale such as 1/3 is stored as a float32, and means the position that float32 arithmetic gives.
  const double x = static_cast<float>(position) == std::nearbyint(2 * position) / 2
                       ? static_cast<float>(position)
                       : position;
  switch (rounding) {
    case Resize::Rounding::HalfDown: return std::ceil(x - 0.5);
    case Resize::Rounding::HalfUp: return std::floor(x + 0.5);
    case Resize::Rounding::Floor: return std::floor(x);
    default: return std::ceil(x);
  }
}

double weight_at(const Resize& op, double distance) {
  const double x = std::abs(distance);
  const double a = op.cubic_a;
  if (op.filter == Resize::Filter::Linear) return std::max(1 - x, 0.0);
  return x <= 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : x < 2 ? ((a * x - 5 * a) * x + 8 * a) * x - 4 * a : 0;
}

}  // namespace

Resize::Taps Resize::taps(const Axis& axis, int64_t input_size, int64_t output_size) const {
  check(input_size > 0, "an empty axis cannot be resized");
  const auto from = static_cast<double>(input_size);
  const auto to = static_cast<double>(output_size);
  const double squeeze =
      antialias ? std::clamp(axis.scale == 0 ? to / from : axis.scale, 1 / (from + 1), 1.0) : 1;
  const auto radius = static_cast<int64_t>(std::ceil((filter == Filter::Cubic ? 2 : 1) / squeeze));
  const auto held = [&](double index) { return static_cast<int64_t>(std::clamp(index, 0.0, from - 1)); };

  Taps taps{.width = filter == Filter::Nearest ? 1 : 2 * radius};
  for (int64_t i = 0; i < output_size; ++i) {
    const double position = position_of(*this, axis, static_cast<double>(i), from, to);
    check(std::isfinite(position), "a scale or a region is not a finite number");
    taps.outside.push_back(mapping == Mapping::Crop && (position < 0 || position > from - 1));
    if (filter == Filter::Nearest) {
      taps.indices.push_back(held(nearest(rounding, position)));
      taps.weights.push_back(1);
      continue;
    }
    double total = 0;
    for (int64_t j = 1 - radius; j <= radius; ++j) {
      const double index = std::floor(position) + static_cast<double>(j);
      const bool excluded = exclude_outside && (index < 0 || index >= from);
      taps.indices.push_back(held(index));
      total += taps.weights.emplace_back(excluded ? 0 : weight_at(*this, (index - position) * squeeze));
    }
    for (int64_t j = 0; j < taps.width && total != 0; ++j) taps.weights[i * taps.width + j] /= total;
  }
  return taps;
}

Types Resize::infer(Inference& in) const {
  expect_numbers(in.dtype(0));
  Dims shape = in.shape(0);
  for (const Axis& axis : axes) {
    expect_axis(axis.axis, in.rank(0));
    check(std::ranges::count(axes, axis.axis, &Axis::axis) == 1, "axis {} is resized twice", axis.axis);
    check(axis.scale >= 0, "scale {} is not positive", axis.scale);
    in.require(Condition::at_least(axis.size, 0), "a size that is not negative");
    shape[axis.axis] = axis.size;
  }
  return {{in.dtype(0), shape}};
}

void Resize::run(const Call& call) const {
  Shape shape = call.in().shape();
  Elements<double> x = read<double>(call.in());
  for (const Axis& axis : axes) {
    const AroundAxis from(shape, axis.axis);
    shape[axis.axis] = call.out().dim(axis.axis);
    const AroundAxis to(shape, axis.axis);
    const Taps along = taps(axis, from.length, to.length);
    Elements<double> y(element_count(shape));
    for (int64_t line = 0; line < to.lines(); ++line) {
      checkpoint();
      for (int64_t i = 0; i < to.length; ++i) {
        double sum = 0;
        for (int64_t j = i * along.width; j < (i + 1) * along.width; ++j) {
          if (along.weights[j] != 0) sum += along.weights[j] * x[from.at(line, along.indices[j])];
        }
        y[to.at(line, i)] = along.outside[i] ? outside_value : sum;
      }
    }
    x = std::move(y);
  }
  if (!is_float(call.out().dtype())) {
    const auto [lowest, largest] = finite_range<double>(call.out().dtype());
    for (double& value : x) value = std::clamp(std::nearbyint(value), lowest, largest);
  }
  call.out().assign(x);
}

std::string Resize::describe() const {
  constexpr std::array kFilters{"nearest", "linear", "cubic"};
  return kFilters[static_cast<size_t>(filter)];
}

}  // namespace axil::ops
