#include "formats/nd4j/dl4j/json_tree.h"

#include <nlohmann/json.hpp>

#include "arrays/json.h"
#include "base/watch.h"

namespace axil::nd4j::dl4j {
namespace {

using Json = nlohmann::ordered_json;

/// Makes each list and object once it is complete. The library's own builder grows ordered objects, which
/// searches them for each key and copies all that they hold.
class TreeBuilder {
 public:
  explicit TreeBuilder(const std::string& label) : label_(label) {}

  Json take() { return std::move(values_.back()); }

  bool null() { return add(nullptr); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(int64_t value) { return add(value); }
  bool number_unsigned(uint64_t value) { return add(value); }
  bool number_float(double value, const std::string& /*text*/) { return add(value); }
  bool string(std::string& value) { return add(std::move(value)); }
  bool binary(Json::binary_t& value) { return add(std::move(value)); }
  bool key(std::string& name) { return string(name); }
  bool start_array(size_t /*size*/) { return open(); }
  bool start_object(size_t /*size*/) { return open(); }
  bool end_array() { return add(close()); }

  bool end_object() {
    Json::array_t parts = close();
    Json::object_t members;
    members.reserve(parts.size() / 2);
    for (size_t i = 0; i < parts.size(); i += 2)
      members.emplace_back(parts[i].get<std::string>(), std::move(parts[i + 1]));
    return add(std::move(members));
  }

  bool parse_error(size_t /*position*/, const std::string& /*token*/, const std::exception& error) {
    fail("{} is not JSON: {}", label_, json_complaint(error));
  }

 private:
  bool add(Json value) {
    values_.push_back(std::move(value));
    return true;
  }

  bool open() {
    checkpoint();
    starts_.push_back(std::ssize(values_));
    return true;
  }

  Json::array_t close() {
    const auto start = values_.begin() + starts_.back();
    Json::array_t parts(std::make_move_iterator(start), std::make_move_iterator(values_.end()));
    values_.erase(start, values_.end());
    starts_.pop_back();
    return parts;
  }

  const std::string& label_;
  std::vector<Json> values_;       // of all open lists and objects, each key before its value
  std::vector<ptrdiff_t> starts_;  // where each of those begins
};

}  // namespace

Json parse_in_order(const Source& source) {
  TreeBuilder builder(source.label());
  scan_json(source, [&](std::string_view text) { Json::sax_parse(text, &builder); });
  return builder.take();
}

}  // namespace axil::nd4j::dl4j
