#include "formats/mxnet/table.h"

#include <algorithm>
#include <unordered_map>

#include "formats/mxnet/operators/families.h"
#include "formats/mxnet/text.h"

namespace axil::mxnet {
namespace {

// The table is kept as text, since thousands of pointers would each need a relocation. An operator's line is
// `name|inputs|aliases`, and those of its parameters follow it, as `.name` or `.name=default`.
#define AXIL_OPERATOR(name, aliases, result, inputs, ...) #name "|" inputs "|" aliases "\n" __VA_ARGS__
#define AXIL_PARAM(kind, key, ...) "." #key "=" #__VA_ARGS__ "\n"
#define AXIL_NEEDS(kind, key) "." #key "\n"
constexpr std::string_view kLines =
#include "axil/operators.inc"
    ;

/// What an operator gives, or a parameter takes. There is one for each line.
struct Kind {
  nd::Operator::Result result{};
  nd::Parameter::Type type{};
};

#define AXIL_OPERATOR(name, aliases, gives, inputs, ...) {.result = nd::Operator::Result::gives}, __VA_ARGS__
#define AXIL_PARAM(kind, key, ...) {.type = nd::Parameter::Type::kind},
#define AXIL_NEEDS(kind, key) {.type = nd::Parameter::Type::kind},
constexpr Kind kKinds[] = {
#include "axil/operators.inc"
};

/// Turns a C++ initialiser into MXNet's spelling.
std::string default_text(std::string_view initializer) {
  std::string text(initializer);
  std::erase(text, '"');
  std::ranges::replace(text, '{', '(');
  std::ranges::replace(text, '}', ')');
  return text;
}

nd::Parameter parameter_on(std::string_view line, nd::Parameter::Type type) {
  line.remove_prefix(1);
  const size_t equals = line.find('=');
  if (equals == std::string_view::npos) return {std::string(line), type, std::nullopt};
  return {std::string(line.substr(0, equals)), type, default_text(line.substr(equals + 1))};
}

nd::Operator operator_on(std::string_view line, nd::Operator::Result result) {
  std::vector<std::string_view> fields = split_text(line, '|');
  fields.resize(3);
  nd::Operator op{.name = std::string(fields[0]), .result = result};
  for (const std::string_view input : split_text(fields[1], ' ')) {
    op.inputs.push_back({.name = std::string(input.substr(0, input.find_first_of("?."))),
                         .optional = input.ends_with('?'),
                         .repeated = input.ends_with("...")});
  }
  for (const std::string_view alias : split_text(fields[2], ' ')) op.aliases.emplace_back(alias);
  return op;
}

}  // namespace

const std::vector<nd::Operator>& operator_table() {
  static const auto table = [] {
    std::vector<nd::Operator> all;
    const std::vector<std::string_view> lines = split_text(kLines, '\n');
    for (size_t i = 0; i < lines.size(); ++i) {
      if (lines[i].starts_with('.')) {
        all.back().parameters.push_back(parameter_on(lines[i], kKinds[i].type));
      } else {
        all.push_back(operator_on(lines[i], kKinds[i].result));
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
