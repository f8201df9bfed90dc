#include "ops/einsum.h"

#include <algorithm>
#include <map>

namespace axil::expr {
namespace {

/// One character for each axis. The axes that an ellipsis stands for get the codes 1, 2, ..., counted from
/// the last.
using Labels = std::string;

struct Factor {
  Expr value;
  Labels labels;

  int axis(char label) const { return static_cast<int>(labels.find(label)); }
  Dims sizes(const Labels& chosen) const {
    Dims dims;
    for (const char label : chosen) dims.push_back(value.dim(axis(label)));
    return dims;
  }
  Expr arranged(const Labels& order) const {
    Axes axes;
    for (const char label : order) axes.push_back(axis(label));
    return value.transpose(axes);
  }
};

bool contains(const Labels& labels, char label) { return labels.find(label) != Labels::npos; }

Labels only(Labels labels, const Labels& allowed) {
  std::erase_if(labels, [&](char label) { return !contains(allowed, label); });
  return labels;
}

Labels without(Labels labels, const Labels& removed) {
  std::erase_if(labels, [&](char label) { return contains(removed, label); });
  return labels;
}

constexpr std::string_view kEllipsis = "...";

Labels spell_out(std::string term, int ellipsis_axes) {
  const size_t ellipsis = term.find(kEllipsis);
  if (ellipsis != std::string::npos) term.erase(ellipsis, kEllipsis.size());
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  check(std::all_of(term.begin(), term.end(), is_letter), "its equation is malformed at {}", quote(term));
  for (char code = 1; ellipsis != std::string::npos && code <= ellipsis_axes; ++code)
    term.insert(ellipsis, 1, code);
  return term;
}

/// Takes the diagonal wherever a label repeats.
Factor diagonal(Factor x) {
  for (size_t second = x.labels.size(); second-- > 0;) {
    const char label = x.labels[second];
    const int first = x.axis(label);
    if (first == static_cast<int>(second)) continue;
    Builder& b = x.value.builder();
    const Dim n = x.value.dim(first);
    b.require(Condition::equal(n, x.value.dim(static_cast<int>(second))),
              "the same size wherever a label repeats");
    const Expr adjacent = x.value.move_axis(static_cast<int>(second), first + 1);
    Dims merged = adjacent.shape();
    merged.erase(merged.begin() + first);
    merged[first] = n * n;
    x = {adjacent.reshape(merged).gather(Expr(b, ops::iota(b, n)) * (n + 1), first),
         x.labels.erase(second, 1)};
  }
  return x;
}

Factor summed_to(const Factor& x, const Labels& kept) {
  Integers axes;
  for (const char label : without(x.labels, kept)) axes.push_back(x.axis(label));
  return {x.value.sum(axes).squeeze(axes), only(x.labels, kept)};
}

/// The product of two factors, summed over all labels but the `needed` ones.
Factor contract(const Factor& first, const Factor& second, const Labels& needed) {
  const Factor a = summed_to(first, needed + second.labels);
  const Factor b = summed_to(second, needed + first.labels);
  const Labels batch = only(only(a.labels, b.labels), needed);
  const Labels inner = without(only(a.labels, b.labels), needed);
  const Labels rows = without(a.labels, b.labels);
  const Labels columns = without(b.labels, a.labels);

  const Dims depth = a.value.builder().broadcast(a.sizes(inner), b.sizes(inner));
  const Expr left = a.arranged(batch + rows + inner).expand(joined(a.sizes(batch + rows), depth));
  const Expr right =
      b.arranged(batch + inner + columns).expand(joined(joined(b.sizes(batch), depth), b.sizes(columns)));
  const Expr y = matmul(left.reshape(joined(a.sizes(batch), {product(a.sizes(rows)), product(depth)})),
                        right.reshape(joined(b.sizes(batch), {product(depth), product(b.sizes(columns))})));
  const Dims shape =
      joined(joined(sizes_between(y.shape(), 0, y.rank() - 2), a.sizes(rows)), b.sizes(columns));
  return {y.reshape(shape).cast(a.value.dtype()), batch + rows + columns};
}

}  // namespace

Expr einsum(std::string equation, const Exprs& inputs) {
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  const std::string operands = equation.substr(0, arrow) + ",";
  check(static_cast<size_t>(std::count(operands.begin(), operands.end(), ',')) == inputs.size(),
        "equation {} does not fit its {} inputs", quote(equation), inputs.size());

  std::vector<Factor> factors;
  Labels all;
  int ellipsis_axes = 0;
  size_t begin = 0;
  for (const Expr& input : inputs) {
    const std::string term = operands.substr(begin, operands.find(',', begin) - begin);
    begin += term.size() + 1;
    const int unnamed = input.rank() - static_cast<int>(spell_out(term, 0).size());
    const Labels labels = spell_out(term, unnamed);
    check(std::ssize(labels) == input.rank(), "term {} does not fit shape {}", quote(term), input.shape());
    ellipsis_axes = std::max(ellipsis_axes, unnamed);
    all += labels;
    factors.push_back(diagonal({input.widened(), labels}));
  }

  Labels result = spell_out(arrow == std::string::npos ? "..." : equation.substr(arrow + 2), ellipsis_axes);
  for (char letter = 'A'; arrow == std::string::npos && letter <= 'z'; ++letter) {
    if (std::count(all.begin(), all.end(), letter) == 1) result += letter;
  }
  std::map<char, size_t> last_use;
  for (size_t i = 0; i < factors.size(); ++i) {
    for (const char label : factors[i].labels) last_use[label] = i;
  }
  Factor total = factors[0];
  for (size_t next = 1; next < factors.size(); ++next) {
    Labels needed = result;
    for (const auto& [label, last] : last_use) {
      if (last > next) needed += label;
    }
    total = contract(total, factors[next], needed);
  }
  total = summed_to(total, result);
  check(std::is_permutation(result.begin(), result.end(), total.labels.begin(), total.labels.end()),
        "the result of equation {} repeats a label, or has one that no input has", quote(equation));
  return total.arranged(result).cast(inputs[0].dtype());
}

}  // namespace axil::expr
