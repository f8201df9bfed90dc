#include "ops/numerics/unique.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/sort.h"
#include "graph/inference.h"
#include "ops/plain.h"

namespace axil::ops {
namespace {

using RowOrder = std::function<bool(int64_t, int64_t)>;

template <class T, class Less = std::less<>>
RowOrder row_order(const Tensor& x, Less less = {}) {
  return [values = read<T>(x), width = x.dim(1), less](int64_t a, int64_t b) {
    const auto row = [&](int64_t index) { return values.begin() + index * width; };
    return std::lexicographical_compare(row(a), row(a + 1), row(b), row(b + 1), less);
  };
}

RowOrder row_order_of(const Tensor& x) {
  if (x.dtype() == DType::String) return row_order<std::string>(x);
  if (x.dtype() == DType::UInt64) return row_order<uint64_t>(x);
  if (!is_float(x.dtype())) return row_order<int64_t>(x);
  return row_order<double>(x, [](double a, double b) { return a < b || (std::isnan(b) && !std::isnan(a)); });
}

/// The usual case, which a radix sort takes.
std::optional<Elements<int64_t>> keys_of_single_numbers(const Tensor& x) {
  if (x.dim(1) != 1 || x.dtype() == DType::String || x.dtype() == DType::UInt64) return std::nullopt;
  if (!is_float(x.dtype())) return read<int64_t>(x);
  Elements<int64_t> keys;
  for (const double value : read<double>(x)) keys.push_back(sort_key(value));
  return keys;
}

}  // namespace

Types Unique::infer(Inference& in) {
  check(in.rank(0) == 2, "it needs rows, but the input has shape {}", in.shape(0));
  const Type each{DType::Int64, Dims{in.fresh_symbol("unique")}};
  return {each, {DType::Int64, Dims{in.shape(0)[0]}}, each};
}

std::vector<Datum> Unique::evaluate(DynamicCall& call) const {
  const int64_t rows = call.in().dim(0);
  const std::optional<Elements<int64_t>> keys = keys_of_single_numbers(call.in());
  const RowOrder before =
      keys ? [&](int64_t a, int64_t b) { return (*keys)[a] < (*keys)[b]; } : row_order_of(call.in());
  Elements<int64_t> order(rows);
  std::iota(order.begin(), order.end(), 0);
  if (keys) {
    Elements<Ranked<int64_t>> entries(2 * rows);
    for (const int64_t row : order) entries[row] = {(*keys)[row], row};
    sort_by_key(std::span(entries).first(rows), entries.data() + rows);
    for (int64_t i = 0; i < rows; ++i) order[i] = entries[i].index;
  } else {
    std::ranges::stable_sort(order, std::cref(before));
  }

  Elements<std::span<const int64_t>> groups;  // of equal rows, each in ascending order
  for (auto begin = order.begin(), end = begin; begin != order.end(); begin = end) {
    end = std::find_if(begin, order.end(), [&](int64_t row) { return before(*begin, row); });
    groups.emplace_back(begin, end);
  }
  if (!sorted) std::ranges::sort(groups, {}, [](std::span<const int64_t> group) { return group[0]; });

  Elements<int64_t> first;
  Elements<int64_t> inverse(rows);
  Elements<int64_t> counts;
  for (const std::span<const int64_t> group : groups) {
    for (const int64_t row : group) inverse[row] = std::ssize(first);
    first.push_back(group[0]);
    counts.push_back(std::ssize(group));
  }
  return {Tensor::of({std::ssize(first)}, first), Tensor::of({rows}, inverse),
          Tensor::of({std::ssize(first)}, counts)};
}

}  // namespace axil::ops
