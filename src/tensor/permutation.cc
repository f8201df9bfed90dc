#include "tensor/permutation.h"

#include <algorithm>
#include <numeric>

#include "axil/geometry.h"
#include "base/error.h"

namespace axil {

Axes axis_range(int begin, int end) {
  Axes axes(std::max(end - begin, 0));
  std::iota(axes.begin(), axes.end(), begin);
  return axes;
}

void check_permutation(std::span<const int> order, int rank) {
  const Axes all = axis_range(0, rank);
  check(std::is_permutation(order.begin(), order.end(), all.begin(), all.end()),
        "{} is not an order of {} axes", order, rank);
}

bool is_identity(std::span<const int> order) { return std::is_sorted(order.begin(), order.end()); }

Axes inverse(std::span<const int> order) {
  Axes result(order.size());
  for (size_t i = 0; i < order.size(); ++i) result[order[i]] = static_cast<int>(i);
  return result;
}

Axes moving_axis(int rank, int from, int to) {
  Axes order = axis_range(0, rank);
  from = normalize_axis(from, rank);
  order.erase(order.begin() + from);
  order.insert(order.begin() + normalize_axis(to, rank), from);
  return order;
}

Axes swapping_axes(int rank, int first, int second) {
  Axes order = axis_range(0, rank);
  std::swap(order[normalize_axis(first, rank)], order[normalize_axis(second, rank)]);
  return order;
}

}  // namespace axil
