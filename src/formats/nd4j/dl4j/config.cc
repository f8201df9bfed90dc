#include "formats/nd4j/dl4j/config.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "formats/nd4j/dl4j/json_tree.h"

namespace axil::nd4j::dl4j {
namespace {

using Json = nlohmann::ordered_json;

int64_t to_integer(const Json& number, const std::string& key) {
  const bool is_int = number.is_number_integer() && std::abs(number.get<double>()) <= INT32_MAX;
  check(is_int, "the setting {} must be a whole number of 32 bits", quote(key));
  return number.get<int64_t>();
}

double to_real(const Json& number, const std::string& key) {
  check(number.is_number(), "the setting {} must be a number", quote(key));
  return number.get<double>();
}

std::string to_text(const Json& text, const std::string& key) {
  check(text.is_string(), "the setting {} must be text", quote(key));
  return text.get<std::string>();
}

/// An object goes by its class, without the package, and then its fields.
std::string shown(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (!value.is_structured()) return value.dump();
  std::string name;
  std::string parts;
  for (const auto& item : value.items()) {
    const std::string part = shown(item.value());
    if (item.key() == "@class") {
      name = part.substr(part.rfind('.') + 1);
    } else {
      parts += (parts.empty() ? "" : ", ") + (value.is_object() ? str("{}: {}", item.key(), part) : part);
    }
  }
  if (value.is_array()) return str("[{}]", parts);
  return parts.empty() ? name : str("{}({})", name, parts);
}

}  // namespace

std::string kind_of(std::string_view name) {
  std::string kind = lower_case(name);
  std::erase(kind, '_');
  for (const std::string_view ending : {"layer", "preprocessor"}) {
    if (kind.ends_with(ending)) return kind.substr(0, kind.size() - ending.size());
  }
  constexpr std::string_view kActivation = "activation";
  return kind.starts_with(kActivation) && kind != kActivation ? kind.substr(kActivation.size()) : kind;
}

Config Config::parse(const Source& source) {
  const auto root = std::make_shared<const Json>(parse_in_order(source));
  check(root->is_object(), "{} is not a DL4J configuration", source.label());
  return {root, *root};
}

Config::Config(std::shared_ptr<const Json> root, const Json& object)
    : root_(std::move(root)), object_(&object) {
  check(object.is_object(), "the configuration has a value of type {} where an object belongs",
        object.type_name());
}

Config Config::as_instance() const {
  const bool is_wrapped = !has("@class");
  check(!is_wrapped || object_->size() == 1, "an object of the configuration does not state its class");
  Config instance(root_, is_wrapped ? object_->front() : *object_);
  std::string& name = instance.name_ = is_wrapped ? object_->begin().key() : text("@class");
  for (const char* package :
       {"org.deeplearning4j.nn.", "org.deeplearning4j.preprocessors.", "org.nd4j.linalg."}) {
    if (name.starts_with(package)) name.erase(0, name.rfind('.') + 1);
  }
  instance.kind_ = kind_of(name);
  return instance;
}

bool Config::has(const std::string& key) const {
  return object_->contains(key) && !(*object_)[key].is_null();
}

bool Config::holds_text(const std::string& key) const { return has(key) && field(key).is_string(); }

const Json& Config::field(const std::string& key) const {
  check(has(key), "the setting {} is missing", quote(key));
  return (*object_)[key];
}

const Json& Config::list(const std::string& key) const {
  check(field(key).is_array(), "the setting {} must be a list", quote(key));
  return field(key);
}

std::vector<std::string> Config::keys() const {
  std::vector<std::string> keys;
  for (const auto& item : object_->items()) keys.push_back(item.key());
  return keys;
}

std::vector<std::pair<std::string, std::string>> Config::settings() const {
  std::vector<std::pair<std::string, std::string>> settings;
  for (const auto& item : object_->items()) {
    if (item.key() != "@class" && !item.value().empty())
      settings.emplace_back(item.key(), shown(item.value()));
  }
  return settings;
}

Config Config::object(const std::string& key) const { return {root_, field(key)}; }

Config Config::instance(const std::string& key) const { return object(key).as_instance(); }

std::vector<Config> Config::objects(const std::string& key) const {
  std::vector<Config> objects;
  for (const Json& item : list(key)) objects.push_back({root_, item});
  return objects;
}

std::vector<Config> Config::instances(const std::string& key) const {
  std::vector<Config> instances = objects(key);
  for (Config& each : instances) each = each.as_instance();
  return instances;
}

bool Config::flag(const std::string& key, bool fallback) const {
  if (!has(key)) return fallback;
  check(field(key).is_boolean(), "the setting {} must be true or false", quote(key));
  return field(key).get<bool>();
}

int64_t Config::integer(const std::string& key, std::optional<int64_t> fallback) const {
  return fallback && !has(key) ? *fallback : to_integer(field(key), key);
}

double Config::real(const std::string& key, std::optional<double> fallback) const {
  return fallback && !has(key) ? *fallback : to_real(field(key), key);
}

std::string Config::text(const std::string& key, std::optional<std::string> fallback) const {
  return fallback && !has(key) ? std::move(*fallback) : to_text(field(key), key);
}

std::vector<int64_t> Config::integers(const std::string& key) const {
  std::vector<int64_t> numbers;
  // Iterating over a number gives that number.
  for (const Json& item : field(key)) {
    for (const Json& number : item) numbers.push_back(to_integer(number, key));
  }
  return numbers;
}

std::vector<int64_t> Config::integers(const std::string& key, size_t count,
                                      std::optional<int64_t> fallback) const {
  std::vector<int64_t> numbers = fallback && !has(key) ? std::vector(count, *fallback) : integers(key);
  check(numbers.size() >= count, "the setting {} is {}, but must have {} numbers", quote(key), numbers,
        count);
  numbers.resize(count);
  return numbers;
}

std::vector<double> Config::reals(const std::string& key) const {
  std::vector<double> numbers;
  for (const Json& item : list(key)) numbers.push_back(to_real(item, key));
  return numbers;
}

std::vector<std::string> Config::texts(const std::string& key) const {
  std::vector<std::string> texts;
  for (const Json& item : list(key)) texts.push_back(to_text(item, key));
  return texts;
}

}  // namespace axil::nd4j::dl4j
