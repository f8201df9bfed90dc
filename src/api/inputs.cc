#include "api/inputs.h"

#include <algorithm>
#include <span>

#include "base/error.h"
#include "base/machine.h"

namespace axil::api {
namespace {

/// A decoder has dozens of inputs.
std::string first_few(const std::vector<std::string>& names) {
  constexpr size_t kMostShown = 4;
  if (names.size() <= kMostShown + 1) return str("{}", names);
  return str("{} and {} more", std::span(names).first(kMostShown), names.size() - kMostShown);
}

void check_names(const std::vector<Value>& expected, const Inputs& given) {
  for (const auto& [name, datum] : given) {
    if (std::ranges::count(expected, name, &Value::name) > 0) continue;
    std::vector<std::string> known(expected.size());
    std::ranges::transform(expected, known.begin(), &Value::name);
    fail_for_unknown_input(name, known);
  }
}

Datum arranged_for(const Value& input, const Datum& datum) {
  if (datum.is_sequence()) {
    for (const Tensor& item : datum.sequence()) {
      const DType first = datum.sequence()[0].dtype();
      check(item.dtype() == first, "input {} is a sequence of both {} and {}", quote(input.name), first,
            item.dtype());
    }
  }
  if (!datum.is_tensor()) return datum;
  const Tensor& tensor = datum.tensor();
  check(tensor.defined(), "input {} is an undefined tensor", quote(input.name));
  if (!tensor.layout().defined()) return datum;
  const std::optional<std::vector<int>> order = tensor.layout().order_to(input.layout);
  return (order ? tensor.transpose(*order) : tensor).with_layout({});
}

}  // namespace

std::vector<Datum> in_order(const std::vector<Value>& expected, const Inputs& given) {
  std::vector<Datum> ordered;
  std::vector<std::string> missing;
  size_t used = 0;
  ordered.reserve(expected.size());
  for (const Value& input : expected) {
    const auto entry = given.find(input.name);
    if (entry == given.end() && !input.optional) missing.push_back(quote(input.name));
    used += entry == given.end() ? 0 : 1;
    ordered.push_back(entry == given.end() ? Datum() : arranged_for(input, entry->second));
  }
  if (used < given.size()) check_names(expected, given);
  if (missing.size() == 1) fail("input {} is missing", missing[0]);
  if (!missing.empty()) fail("inputs {} are missing", first_few(missing));
  return ordered;
}

Inputs arranged(const std::vector<Value>& expected, const Inputs& given) {
  check_names(expected, given);
  Inputs result;
  for (const Value& input : expected) {
    const auto entry = given.find(input.name);
    if (entry != given.end()) result.emplace(input.name, arranged_for(input, entry->second));
  }
  return result;
}

int thread_count(std::optional<int> wanted) {
  if (wanted && *wanted < 1) throw InputError(str("threads must be at least 1, not {}", *wanted));
  return wanted.value_or(available_threads());
}

void fail_for_unknown_input(std::string_view name, const std::vector<std::string>& known) {
  std::vector<std::string> quoted(known.size());
  std::ranges::transform(known, quoted.begin(), quote);
  throw InputError(str("the model has no input {}; its inputs are {}", quote(name), first_few(quoted)));
}

}  // namespace axil::api
