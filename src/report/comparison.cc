#include "report/comparison.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace axil::report {
namespace {

constexpr double kSmallestScale = 0.01;
/// Masks fill scores with -1e9 or less, beside which any difference would look small.
constexpr double kMaskFill = -1e9;

Shape position_of(int64_t flat, const Shape& shape) {
  Shape position(shape.size());
  for (size_t axis = shape.size(); axis-- > 0;) {
    position[axis] = flat % shape[axis];
    flat /= shape[axis];
  }
  return position;
}

/// `distance` is above `allowed` for elements that differ. The message shows the pair that is farthest apart.
template <class T, class Distance, class Show>
void compare_elements(const std::vector<T>& got, const std::vector<T>& expected, const Shape& shape,
                      double allowed, const Distance& distance, const Show& show, Comparison& result) {
  int64_t count = 0;
  size_t worst = 0;
  double largest = 0;
  for (size_t i = 0; i < got.size(); ++i) {
    const double apart = distance(got[i], expected[i]);
    if (apart > allowed) ++count;
    if (apart <= largest) continue;
    largest = apart;
    worst = i;
  }
  result.difference = largest;
  if (count == 0) return;
  result.mismatch =
      str("{} of {} elements differ; at {}, {} against {}", count, got.size(),
          position_of(static_cast<int64_t>(worst), shape), show(got[worst]), show(expected[worst]));
}

template <class T, class Show>
void compare_exactly(const Tensor& got, const Tensor& expected, const Show& show, Comparison& result) {
  const auto distance = [](const T& a, const T& b) { return a == b ? 0 : HUGE_VAL; };
  compare_elements(got.to_vector<T>(), expected.to_vector<T>(), got.shape(), 0, distance, show, result);
}

bool is_masked(double got, double expected) { return got == expected && expected <= kMaskFill; }

/// Over the places where both are finite.
std::optional<double> cosine(const std::vector<double>& a, const std::vector<double>& b) {
  double ab = 0, aa = 0, bb = 0;
  for (size_t i = 0; i < a.size(); ++i) {
    if (!std::isfinite(a[i]) || !std::isfinite(b[i]) || is_masked(a[i], b[i])) continue;
    ab += a[i] * b[i];
    aa += a[i] * a[i];
    bb += b[i] * b[i];
  }
  if (aa == 0 && bb == 0) return std::nullopt;
  return aa == 0 || bb == 0 ? 0 : ab / (std::sqrt(aa) * std::sqrt(bb));
}

/// A row runs along the last axis that has more than one element.
std::optional<double> top1_agreement(const std::vector<double>& a, const std::vector<double>& b,
                                     const Shape& shape) {
  const auto length = std::find_if(shape.rbegin(), shape.rend(), [](int64_t size) { return size > 1; });
  if (a.empty() || length == shape.rend()) return std::nullopt;
  const auto top = [&](const double* row) { return std::max_element(row, row + *length) - row; };
  const int64_t rows = std::ssize(a) / *length;
  int64_t same = 0;
  for (int64_t row = 0; row < rows; ++row) same += top(&a[row * *length]) == top(&b[row * *length]) ? 1 : 0;
  return static_cast<double>(same) / static_cast<double>(rows);
}

void compare_floats(const Tensor& got, const Tensor& expected, double tolerance, Comparison& result) {
  const std::vector<double> found = got.to_vector<double>();
  const std::vector<double> wanted = expected.to_vector<double>();
  double scale = kSmallestScale;
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (std::isfinite(wanted[i]) && !is_masked(found[i], wanted[i]))
      scale = std::max(scale, std::abs(wanted[i]));
  }
  const auto distance = [&](double a, double b) {
    if (a == b || (std::isnan(a) && std::isnan(b))) return 0.0;
    return std::isfinite(a) && std::isfinite(b) ? std::abs(a - b) / scale : HUGE_VAL;
  };
  const auto show = [](double value) { return str("{:.7g}", value); };
  compare_elements(found, wanted, got.shape(), tolerance, distance, show, result);
  result.cosine = cosine(found, wanted);
  result.top1_agreement = top1_agreement(found, wanted, got.shape());
}

std::string describe(const Datum& datum) {
  if (datum.is_absent()) return "nothing";
  if (datum.is_sequence()) return str("a sequence of {}", datum.sequence().size());
  return str("{}{}", datum.tensor().dtype(), datum.tensor().shape());
}

}  // namespace

Comparison compare(std::string name, const Datum& got, const Datum& expected, double tolerance) {
  Comparison result{.name = std::move(name), .tolerance = tolerance};
  if (describe(got) != describe(expected)) {
    result.difference = HUGE_VAL;
    result.mismatch = str("{} against {}", describe(got), describe(expected));
  } else if (got.is_sequence()) {
    for (size_t i = 0; i < got.sequence().size() && result.agrees(); ++i) {
      const Comparison item = compare({}, got.sequence()[i], expected.sequence()[i], tolerance);
      result.difference = std::max(result.difference, item.difference);
      if (!item.agrees()) result.mismatch = str("in item {}, {}", i, item.mismatch);
    }
  } else if (got.is_tensor()) {
    const DType dtype = got.tensor().dtype();
    const auto number = [](auto value) { return std::to_string(value); };
    if (is_float(dtype) || dtype == DType::Int8 || dtype == DType::UInt8) {
      compare_floats(got.tensor(), expected.tensor(), tolerance, result);
    } else if (dtype == DType::String) {
      compare_exactly<std::string>(got.tensor(), expected.tensor(), quote, result);
    } else if (dtype == DType::UInt64) {
      compare_exactly<uint64_t>(got.tensor(), expected.tensor(), number, result);
    } else {
      compare_exactly<int64_t>(got.tensor(), expected.tensor(), number, result);
    }
  }
  return result;
}

const Comparison* first_mismatch(const std::vector<Comparison>& comparisons) {
  const auto found = std::ranges::find_if_not(comparisons, &Comparison::agrees);
  return found == comparisons.end() ? nullptr : &*found;
}

bool is_void(const Datum& datum) {
  if (datum.is_sequence()) return !datum.sequence().empty() && std::ranges::all_of(datum.sequence(), is_void);
  if (datum.is_absent() || !is_float(datum.tensor().dtype()) || datum.tensor().size() == 0) return false;
  return std::ranges::none_of(datum.tensor().to_vector<double>(), [](double x) { return std::isfinite(x); });
}

}  // namespace axil::report
