#include "formats/mxnet/attributes.h"

#include <algorithm>
#include <charconv>

#include "formats/mxnet/text.h"

namespace axil::mxnet {
namespace {

template <class T>
std::optional<T> parse_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  if (std::is_integral_v<T> && text.ends_with('L')) text.remove_suffix(1);  // Python 2's long integers.
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

std::optional<bool> parse_flag(std::string_view text) {
  const std::string lower = lower_case(text);
  if (lower == "true" || lower == "1") return true;
  if (lower == "false" || lower == "0") return false;
  return {};
}

std::vector<std::string_view> tuple_items(std::string_view text) {
  text = trim(text);
  if (text == "None") return {};
  if ((text.starts_with('(') && text.ends_with(')')) || (text.starts_with('[') && text.ends_with(']'))) {
    text = text.substr(1, text.size() - 2);
  }
  return split_text(text, ',');
}

template <class T>
std::optional<std::vector<T>> parse_tuple(std::string_view text) {
  std::vector<T> values;
  for (const std::string_view item : tuple_items(text)) {
    const std::optional<T> value = parse_number<T>(item);
    if (!value) return {};
    values.push_back(*value);
  }
  return values;
}

/// MXNet keeps integers in 32 bits. Holding them to about that keeps arithmetic on them from overflowing.
bool in_range(int64_t value) { return value >= INT32_MIN && value <= INT32_MAX; }

}  // namespace

std::optional<Shape> parse_ints(std::string_view text) {
  auto values = parse_tuple<int64_t>(text);
  return values && std::ranges::all_of(*values, in_range) ? values : std::nullopt;
}

Attributes::Attributes(const nd::Operator& op, const nd::Arguments& given) : op_(op), given_(given) {
  // MXNet never looks at what is given to an operator that has no parameters, such as zeros_like(dtype=...).
  if (op.parameters.empty()) return;
  for (const auto& [name, value] : given) {
    if (!takes(name)) ir::refuse("{} with the unknown parameter {}", op.name, quote(name));
  }
  for (const nd::Parameter& parameter : op.parameters) {
    if (given.contains(parameter.name)) {
      validate(parameter);
    } else {
      check(parameter.default_text.has_value(), "the parameter {} must be given", parameter.name);
    }
  }
}

bool Attributes::takes(std::string_view name) const {
  return std::ranges::find(op_.parameters, name, &nd::Parameter::name) != op_.parameters.end();
}

void Attributes::validate(const nd::Parameter& parameter) const {
  using enum nd::Parameter::Type;
  const std::string& name = parameter.name;
  const auto type = parameter.type;
  if ((type == MaybeBool || type == MaybeInt || type == MaybeFloat) && !has(name)) return;
  if (type == Bool || type == MaybeBool) flag(name);
  if (type == Int || type == MaybeInt) integer(name);
  if (type == Float || type == MaybeFloat) real(name);
  if (type == Ints) ints(name);
  if (type == Floats) reals(name);
  if (type == Bounds) bounds(name);
}

template <class T>
T Attributes::expect(std::optional<T> parsed, std::string_view name, std::string_view what) const {
  if (!parsed) fail("{} is {}, but must be {}", name, quote(text(name)), what);
  return *std::move(parsed);
}

std::string_view Attributes::text(std::string_view name) const {
  if (const auto found = given_.find(name); found != given_.end()) return trim(found->second);
  const auto parameter = std::ranges::find(op_.parameters, name, &nd::Parameter::name);
  check(parameter != op_.parameters.end(), "{} has no parameter {}", op_.name, name);
  return *parameter->default_text;
}

bool Attributes::flag(std::string_view name) const {
  return expect(parse_flag(text(name)), name, "true or false");
}

int64_t Attributes::integer(std::string_view name) const {
  const auto value = parse_number<int64_t>(text(name));
  return expect(value && in_range(*value) ? value : std::nullopt, name, "an integer of 32 bits");
}

int64_t Attributes::positive(std::string_view name) const {
  const int64_t value = integer(name);
  check(value > 0, "{} is {}, but must be positive", name, value);
  return value;
}

double Attributes::real(std::string_view name) const {
  return expect(parse_number<double>(text(name)), name, "a number");
}

Shape Attributes::ints(std::string_view name) const {
  return expect(parse_ints(text(name)), name, "a tuple of integers of 32 bits");
}

Shape Attributes::ints(std::string_view name, size_t count, std::optional<int64_t> fill) const {
  Shape values = ints(name);
  if (values.empty() && fill) values.assign(count, *fill);
  check(values.size() == count, "{} is {}, but must have {} elements", name, values, count);
  return values;
}

std::vector<double> Attributes::reals(std::string_view name) const {
  return expect(parse_tuple<double>(text(name)), name, "a tuple of numbers");
}

std::vector<double> Attributes::reals(std::string_view name, size_t count) const {
  std::vector<double> values = reals(name);
  check(values.size() == count, "{} is {}, but must have {} elements", name, values, count);
  return values;
}

Bounds Attributes::bounds(std::string_view name) const {
  Bounds values;
  for (const std::string_view item : tuple_items(text(name))) {
    values.emplace_back();
    if (item == "None") continue;
    const int64_t value = expect(parse_number<int64_t>(item), name, "a tuple of integers and Nones");
    values.back() = std::clamp<int64_t>(value, INT32_MIN, INT32_MAX);
  }
  return values;
}

DType Attributes::dtype(std::string_view name, DType otherwise) const {
  if (!has(name)) return otherwise;
  const std::optional<DType> type = dtype_named(text(name));
  return expect(type != DType::String ? type : std::nullopt, name, "a type such as float32");
}

std::string_view Attributes::choice(std::string_view name,
                                    std::initializer_list<std::string_view> options) const {
  const std::string_view value = text(name);
  check(std::ranges::find(options, value) != options.end(), "{} is {}, but must be one of {}", name,
        quote(value), options);
  return value;
}

void Attributes::refuse(std::string_view name) const {
  ir::refuse("{} with {} {}", op_.name, name, quote(text(name)));
}

}  // namespace axil::mxnet
