#include "ops/numerics/reduce.h"

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>

#include "ops/plain.h"

namespace axil::ops {
namespace {

template <class T>
T identity_of(Reduce::Kind kind, DType dtype) {
  if (kind != Reduce::Kind::Min && kind != Reduce::Kind::Max) return kind == Reduce::Kind::Prod ? 1 : 0;
  if constexpr (std::is_integral_v<T>) {
    return kind == Reduce::Kind::Max ? finite_range<T>(dtype).first : finite_range<T>(dtype).second;
  } else {
    return (kind == Reduce::Kind::Max ? -1 : 1) * std::numeric_limits<T>::infinity();
  }
}

}  // namespace

Types Reduce::infer(Inference& in) const {
  expect_numbers(in.dtype(0));
  check(std::adjacent_find(axes.begin(), axes.end(), std::greater_equal()) == axes.end(), "axes {} repeat",
        axes);
  Dims shape = in.shape(0);
  for (const int axis : axes) {
    expect_axis(axis, in.rank(0));
    shape[axis] = 1;
  }
  return {{in.dtype(0), shape}};
}

void Reduce::run(const Call& call) const {
  Axes order = axis_range(0, call.in().rank());
  std::stable_partition(order.begin(), order.end(),
                        [&](int axis) { return !std::ranges::binary_search(axes, axis); });
  const int64_t length = call.in().size() / call.out().size();
  with_wide_type(call.out().dtype(), [&]<class T>(T) {
    const Elements<T> x = read<T>(call.in().transpose(order));
    const auto combine = kind == Reduce::Kind::Prod  ? wrapping_mul<T>
                         : kind == Reduce::Kind::Min ? least<T>
                         : kind == Reduce::Kind::Max ? greatest<T>
                                                     : wrapping_add<T>;
    Elements<T> y(call.out().size(), identity_of<T>(kind, call.out().dtype()));
    for (int64_t i = 0; i < std::ssize(y); ++i) {
      y[i] = std::accumulate(x.begin() + i * length, x.begin() + (i + 1) * length, y[i], combine);
      if (kind == Reduce::Kind::Mean && (length > 0 || !std::is_integral_v<T>))
        y[i] /= static_cast<T>(length);
    }
    call.out().assign(y);
  });
}

std::optional<Dims> Reduce::content(const Signature& in, const Type& output) const {
  const std::optional<Dims> values = in.content(0);
  if (!values || values->empty() || product(*output.shape) != 1 || !is_integer(output.dtype) ||
      kind == Reduce::Kind::Mean) {
    return std::nullopt;
  }
  return Dims{
      std::accumulate(values->begin() + 1, values->end(), values->front(), [&](const Dim& a, const Dim& b) {
        return kind == Reduce::Kind::Sum    ? a + b
               : kind == Reduce::Kind::Prod ? a * b
               : kind == Reduce::Kind::Min  ? min(a, b)
                                            : max(a, b);
      })};
}

std::string Reduce::describe() const {
  constexpr std::array kKinds{"sum", "mean", "product", "min", "max"};
  return str("{} over {}", kKinds[static_cast<size_t>(kind)], axes);
}

Dim Reduce::flops(const Signature& in, const Dims& /*output*/) { return product(in.shape(0)); }

Types TopK::infer(Inference& in) const {
  expect_numbers(in.dtype(0));
  expect_axis(axis, in.rank(0));
  Dims shape = in.shape(0);
  in.require(Condition::at_least(k, 0), "a count that is not negative");
  in.require(Condition::at_least(shape[axis], k), "at least {} elements on axis {}", k, axis);
  shape[axis] = k;
  return {{in.dtype(0), shape}, {DType::Int64, shape}};
}

void TopK::run(const Call& call) const {
  const AroundAxis from(call.in().shape(), axis);
  const AroundAxis to(call.out().shape(), axis);
  with_wide_type(call.in().dtype(), [&]<class T>(T) {
    const Elements<T> x = read<T>(call.in());
    const auto above = [](T a, T b) { return a > b || (std::isnan(a) && !std::isnan(b)); };
    Elements<T> line(from.length);
    Elements<T> values(call.out().size());
    Elements<int64_t> order(from.length);
    for (int64_t n = 0; n < from.lines(); ++n) {
      checkpoint();
      for (int64_t i = 0; i < from.length; ++i) line[i] = x[from.at(n, i)];
      std::iota(order.begin(), order.end(), 0);
      std::partial_sort(order.begin(), order.begin() + to.length, order.end(), [&](int64_t i, int64_t j) {
        if (above(line[i], line[j])) return largest;
        if (above(line[j], line[i])) return !largest;
        return last_of_equals ? i > j : i < j;
      });
      for (int64_t i = 0; i < to.length; ++i) {
        values[to.at(n, i)] = line[order[i]];
        call.out(1).data<int64_t>()[to.at(n, i)] = order[i];
      }
    }
    call.out(0).assign(values);
  });
}

Types Accumulate::infer(Inference& in) const {
  expect_numbers(in.dtype(0));
  expect_axis(axis, in.rank(0));
  return {in.type(0)};
}

void Accumulate::run(const Call& call) const {
  const AroundAxis around(call.in().shape(), axis);
  with_wide_type(call.in().dtype(), [&]<class T>(T) {
    Elements<T> values = read<T>(call.in());
    for (int64_t line = 0; line < around.lines(); ++line) {
      T running = product ? 1 : 0;
      for (int64_t i = 0; i < around.length; ++i) {
        T& value = values[around.at(line, reverse ? around.length - 1 - i : i)];
        const T next = product ? wrapping_mul(running, value) : wrapping_add(running, value);
        value = exclusive ? running : next;
        running = next;
      }
    }
    call.out().assign(values);
  });
}

}  // namespace axil::ops
