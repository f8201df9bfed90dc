// Protobuf's wire format, for bytes that are not trusted.
#pragma once

#include <protozero/pbf_reader.hpp>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/error.h"
#include "formats/onnx/schema.h"

namespace axil::onnx {

/// Walks the fields of one message. Protozero only asserts that a field has the type that is asked for, so
/// this checks. Malformed bytes throw protozero::exception.
class Fields {
 public:
  explicit Fields(std::string_view message) : reader_(message.data(), message.size()) {}

  /// Moves to the next field, whether or not the present one has been read.
  bool next() {
    rest();
    return unread_ = reader_.next();
  }
  /// Leaves the present field, and gives the bytes after it.
  std::string_view rest() {
    if (std::exchange(unread_, false)) reader_.skip();
    return {reader_.data().data(), reader_.length()};
  }
  uint32_t number() const { return reader_.tag(); }
  /// Whether the field is a string, a message or a packed list.
  bool has_length() const { return reader_.has_wire_type(Wire::length_delimited); }

  std::string_view bytes() {
    const protozero::data_view view = take(Wire::length_delimited).get_view();
    return {view.data(), view.size()};
  }
  int64_t integer() { return take(Wire::varint).get_int64(); }

  /// Reads one number, or a packed list of them. T is int64_t, float or double.
  template <class T>
  void append_to(std::vector<T>& list) {
    const auto append_all = [&](const auto& range) { list.insert(list.end(), range.begin(), range.end()); };
    if constexpr (std::is_same_v<T, float>) {
      if (!has_length()) return list.push_back(take(Wire::fixed32).get_float());
      append_all(take(Wire::length_delimited).get_packed_float());
    } else if constexpr (std::is_same_v<T, double>) {
      if (!has_length()) return list.push_back(take(Wire::fixed64).get_double());
      append_all(take(Wire::length_delimited).get_packed_double());
    } else {
      if (!has_length()) return list.push_back(integer());
      for (const int64_t value : take(Wire::length_delimited).get_packed_int64()) list.push_back(value);
    }
  }

 private:
  using Wire = protozero::pbf_wire_type;

  protozero::pbf_reader& take(Wire expected) {
    if (!reader_.has_wire_type(expected)) throw protozero::unknown_pbf_wire_type_exception();
    unread_ = false;
    return reader_;
  }

  protozero::pbf_reader reader_;
  bool unread_ = false;
};

/// The key and the value of a StringStringEntryProto.
inline std::pair<std::string_view, std::string_view> parse_entry(std::string_view message) {
  std::pair<std::string_view, std::string_view> entry;
  for (Fields fields(message); fields.next();) {
    if (fields.number() == entry_field::kKey) entry.first = fields.bytes();
    if (fields.number() == entry_field::kValue) entry.second = fields.bytes();
  }
  return entry;
}

/// Runs `parse`, and words what protozero throws. `what` is as in "an ONNX model".
template <class Parse>
void parse_or_explain(std::string_view label, std::string_view what, const Parse& parse) {
  try {
    parse();
  } catch (const protozero::end_of_buffer_exception&) {
    fail("{} is truncated, or is not {}: a field runs past its end", label, what);
  } catch (const protozero::exception&) {
    fail("{} is damaged, or is not {}: its protobuf encoding is malformed", label, what);
  }
}

}  // namespace axil::onnx
