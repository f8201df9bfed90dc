#include "ops/text/keys.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <unordered_map>

#include "graph/inference.h"
#include "ops/plain.h"

namespace axil::ops {
namespace {

/// An integer for each number, which is the same where the numbers are.
Elements<int64_t> codes_of(const Tensor& numbers) {
  if (!is_float(numbers.dtype())) return read<int64_t>(numbers);
  Elements<int64_t> codes;
  for (const double number : read<double>(numbers))
    codes.push_back(number == 0 ? 0 : std::isnan(number) ? -1 : std::bit_cast<int64_t>(number));
  return codes;
}

}  // namespace

struct FindKeys::Index {
  std::unordered_map<int64_t, int64_t> numbers;
  std::unordered_map<std::string_view, int64_t> texts;  // into keys_
};

FindKeys::FindKeys(const Tensor& keys) : keys_(keys.reshape({keys.size()}).clone()) {
  Index index;
  if (keys_.dtype() == DType::String) {
    for (int64_t i = 0; i < keys_.size(); ++i) index.texts[keys_.data<std::string>()[i]] = i;
  } else {
    for (int64_t i = 0; const int64_t code : codes_of(keys_)) index.numbers[code] = i++;
  }
  index_ = std::make_shared<const Index>(std::move(index));
}

Types FindKeys::infer(Inference& in) const {
  in.expect_dtype(0, keys_.dtype(), "the input");
  return {{DType::Int64, in.shape(0)}};
}

void FindKeys::run(const Call& call) const {
  const auto find_each = [&](const auto& positions, const auto* wanted) {
    std::transform(wanted, wanted + call.in().size(), call.out().data<int64_t>(), [&](const auto& key) {
      const auto found = positions.find(key);
      return found == positions.end() ? keys_.size() : found->second;
    });
  };
  if (keys_.dtype() == DType::String) return find_each(index_->texts, call.in().data<std::string>());
  find_each(index_->numbers, codes_of(call.in()).data());
}

std::string FindKeys::describe() const { return str("{} keys", keys_.size()); }

Types Keyed::infer(Inference& in) const {
  check(in.rank(0) > 0, "it needs a value for each key, but the input is a scalar");
  if (keys.size() > 0)
    in.require(Condition::equal(in.shape(0).back(), keys.size()), "a value for each of {} keys", keys.size());
  return {in.type(0)};
}

MapKeys map_keys(const ir::Graph& graph) {
  MapKeys keys;
  for (const ir::Node& node : graph.nodes) {
    const auto* keyed = node.op.as<Keyed>();
    if (keyed == nullptr) continue;
    const bool is_input = graph[node.inputs[0]].type.shape->size() == 1;
    keys.emplace((is_input ? node.inputs : node.outputs)[0].id, keyed->keys);
  }
  return keys;
}

}  // namespace axil::ops
