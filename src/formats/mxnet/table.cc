#include "formats/mxnet/table.h"

#include <algorithm>
#include <unordered_map>

#include "formats/mxnet/operators/families.h"
#include "formats/mxnet/text.h"

namespace axil::mxnet {
namespace {

/// The table as flat data, in which the parameters of an operator follow it.
struct Row {
  const char* name;
  const char* inputs = nullptr;  ///< Null for a parameter.
  const char* aliases = nullptr;
  nd::Operator::Result result{};
  nd::Parameter::Type type{};
  const char* initializer = nullptr;
};

#define AXIL_OPERATOR(name, aliases, result, inputs, ...) \
  {#name, inputs, aliases, nd::Operator::Result::result}, __VA_ARGS__
#define AXIL_PARAM(kind, key, ...) \
  {.name = #key, .type = nd::Parameter::Type::kind, .initializer = #__VA_ARGS__},
#define AXIL_NEEDS(kind, key) {.name = #key, .type = nd::Parameter::Type::kind},
constexpr Row kRows[] = {
#include "axil/operators.inc"
};

/// Turns a C++ initialiser into MXNet's spelling.
std::optional<std::string> default_text(const char* initializer) {
  if (initializer == nullptr) return {};
  std::string text = initializer;
  std::erase(text, '"');
  std::ranges::replace(text, '{', '(');
  std::ranges::replace(text, '}', ')');
  return text;
}

nd::Operator describe(const Row& row) {
  nd::Operator op{.name = row.name, .result = row.result};
  for (const std::string_view alias : split_text(row.aliases, ' ')) op.aliases.emplace_back(alias);
  for (const std::string_view input : split_text(row.inputs, ' ')) {
    op.inputs.push_back({.name = std::string(input.substr(0, input.find_first_of("?."))),
                         .optional = input.ends_with('?'),
                         .repeated = input.ends_with("...")});
  }
  return op;
}

}  // namespace

const std::vector<nd::Operator>& operator_table() {
  static const auto table = [] {
    std::vector<nd::Operator> all;
    for (const Row& row : kRows) {
      if (row.inputs != nullptr) {
        all.push_back(describe(row));
      } else {
        all.back().parameters.push_back({row.name, row.type, default_text(row.initializer)});
      }
    }
    return all;
  }();
  return table;
}

const nd::Operator* find_operator(std::string_view name) {
  static const auto index = [] {
    std::unordered_map<std::string_view, const nd::Operator*> by_name;
    for (const nd::Operator& op : operator_table()) {
      by_name[op.name] = &op;
      for (const std::string& alias : op.aliases) by_name[alias] = &op;
    }
    return by_name;
  }();
  const auto found = index.find(name);
  return found == index.end() ? nullptr : found->second;
}

Values translate(MxnetOp& context) {
  static const Translations kTranslations{
      add_activations,       add_arithmetic,       add_control_flow,  add_convolutions,
      add_creation,          add_detection,        add_fusions,       add_images,
      add_indexing,          add_multibox,         add_normalization, add_numpy_arithmetic,
      add_numpy_creation,    add_numpy_reductions, add_numpy_shapes,  add_ordering,
      add_products,          add_quantization,     add_recurrence,    add_regions,
      add_resizing,          add_sampling,         add_shapes,        add_slicing,
      add_special_functions, add_warping};
  const Translations::Entry* entry = kTranslations.find(context.op().name);
  if (entry == nullptr) ir::refuse("{}", context.op().name);
  return entry->translate(context);
}

Exprs translate_as(MxnetOp& op, std::string_view name, const Exprs& inputs, nd::Arguments overrides) {
  const nd::Operator& other = *find_operator(name);
  for (const nd::Parameter& parameter : other.parameters) {
    if (const auto given = op.given().find(parameter.name); given != op.given().end())
      overrides.insert(*given);
  }
  MxnetOp context(op.b, other, overrides, values_of(inputs));
  return exprs_of(op.b, translate(context));
}

}  // namespace axil::mxnet
