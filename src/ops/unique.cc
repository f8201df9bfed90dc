#include "ops/unique.h"

#include <algorithm>
#include <cmath>
#include <numeric>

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

}  // namespace

Types Unique::infer(Inference& in) {
  check(in.rank(0) == 2, "it needs rows, but the input has shape {}", in.shape(0));
  const Type each{DType::Int64, Dims{in.fresh_symbol("unique")}};
  return {each, {DType::Int64, Dims{in.shape(0)[0]}}, each};
}

std::vector<Datum> Unique::evaluate(DynamicCall& call) const {
  const int64_t rows = call.in().dim(0);
  const RowOrder before = row_order_of(call.in());
  Elements<int64_t> order(rows);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::cref(before));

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
