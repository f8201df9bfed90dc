#include "shape/phrase.h"

#include <charconv>

namespace axil {
namespace {

/// Stands before and after the index of a size. Text from a file is escaped, and so has none.
constexpr char kSizeMark = '\x1f';

}  // namespace

std::string Phrase::keep(const Dim& size) {
  if (size.is_constant()) return to_string(size);
  sizes_.push_back(size);
  return kSizeMark + std::to_string(sizes_.size() - 1) + kSizeMark;
}

std::string Phrase::keep(std::span<const Dim> shape) {
  std::string text;
  for (const Dim& size : shape) text += (text.empty() ? "" : ",") + keep(size);
  return "[" + text + "]";
}

std::string Phrase::spell(FunctionRef<Dim(const Dim&)> shown) const {
  std::string text;
  const char* const end = text_.data() + text_.size();
  for (const char* next = text_.data(); next < end; ++next) {
    size_t index = sizes_.size();
    if (*next == kSizeMark) next = std::from_chars(next + 1, end, index).ptr;
    if (index < sizes_.size()) {
      text += to_string(shown(sizes_[index]));
    } else if (next < end) {
      text += *next;
    }
  }
  return text;
}

std::string to_string(const Phrase& phrase) {
  return phrase.spell([](const Dim& size) { return size; });
}

}  // namespace axil
