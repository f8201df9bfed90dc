#include "api/session/pairs.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "shape/type.h"

namespace axil::api {
namespace {

/// An output `before + X + after` feeds an input with the same X.
struct Affixes {
  std::string_view before;
  std::string_view after;
};

struct Convention {
  Affixes output;
  Affixes input;
  bool needs_telling_name = false;  ///< Ordinary inputs and outputs are named so too.
};

constexpr Convention kConventions[] = {
    {{"present"}, {"past_key_values"}},
    {{"present"}, {"past"}},
    {{"", "_out"}, {}},
    {{"", "_out"}, {"", "_in"}},
    {{"", "_next"}, {}},
    {{"", "_new"}, {}},
    {{"next_"}, {}},
    {{"new_"}, {}},
    {{"updated_"}, {}},
    {{"", "N"}, {}},
    {{"", "n"}, {}},
    {{"", "n"}, {"", "0"}},
    {{"", "_n"}, {"", "_0"}},
    {{"out_"}, {}, true},
    {{"out_"}, {"in_"}, true},
    {{"output_"}, {"input_"}, true},
};

std::optional<std::string> input_name_for(std::string_view output, const Convention& convention) {
  const auto& [before, after] = convention.output;
  if (output.size() < before.size() + after.size() || !output.starts_with(before) || !output.ends_with(after))
    return std::nullopt;
  const std::string_view stem = output.substr(before.size(), output.size() - before.size() - after.size());
  const bool is_telling = stem.find("state") != stem.npos || stem.find("cache") != stem.npos;
  if (convention.needs_telling_name && !is_telling) return std::nullopt;
  return str("{}{}{}", convention.input.before, stem, convention.input.after);
}

Type declared_type(const Value& value) { return {value.dtype, value.shape, value.sequence, value.optional}; }

bool can_hold(const Value& input, const Value& output) {
  if (input.sequence || output.sequence || output.optional) return false;
  if (output.dtype != DType::Undefined && output.dtype != input.dtype) return false;
  if (!input.shape || !output.shape) return true;
  return std::ranges::equal(*input.shape, *output.shape, [](const Dim& a, const Dim& b) {
    return !a.is_constant() || !b.is_constant() || a == b;
  });
}

std::map<std::string_view, const Value*> by_name(std::span<const Value> values) {
  std::map<std::string_view, const Value*> found;
  for (const Value& value : values) found.emplace(value.name, &value);
  return found;
}

}  // namespace

StatePairs pairs_by_name(const std::vector<Value>& inputs, const std::vector<Value>& outputs) {
  std::map<std::string_view, const Value*> unpaired = by_name(inputs);
  StatePairs pairs;
  for (const Value& output : outputs) {
    for (const Convention& convention : kConventions) {
      const std::optional<std::string> name = input_name_for(output.name, convention);
      const auto input = name ? unpaired.find(*name) : unpaired.end();
      if (input == unpaired.end() || !can_hold(*input->second, output)) continue;
      // The first input is the data, even if `audio` comes back as `audio_out`.
      if (input->second == inputs.data() && !name->starts_with("past")) continue;
      pairs.emplace(output.name, *name);
      unpaired.erase(input);
      break;
    }
  }
  return pairs;
}

void check_pairs(const StatePairs& pairs, const std::vector<Value>& inputs,
                 const std::vector<Value>& outputs) {
  const std::map<std::string_view, const Value*> known_inputs = by_name(inputs);
  const std::map<std::string_view, const Value*> known_outputs = by_name(outputs);
  std::set<std::string_view> fed;
  for (const auto& [output, input] : pairs) {
    check(known_outputs.contains(output), "the model has no output {}; state is given as {{output: input}}",
          quote(output));
    check(known_inputs.contains(input), "the model has no input {} for output {} to feed", quote(input),
          quote(output));
    check(fed.insert(input).second, "two outputs feed input {}", quote(input));
    const Value& from = *known_outputs.at(output);
    const Value& to = *known_inputs.at(input);
    check(can_hold(to, from), "output {} is {}, so it cannot feed input {}, which is {}", quote(output),
          declared_type(from), quote(input), declared_type(to));
  }
}

}  // namespace axil::api
