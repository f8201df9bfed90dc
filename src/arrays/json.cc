#include "arrays/json.h"

#include <vector>

namespace axil {
namespace {

constexpr size_t kDeepestNesting = 128;
constexpr int64_t kMostValues = 8'000'000;
constexpr int64_t kMostKeys = 10'000;  // An object that keeps its order takes quadratic time.

}  // namespace

void check_json_extent(std::string_view text, const std::string& label) {
  std::vector<int64_t> keys{0};  // of each open list or object
  int64_t values = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    switch (text[i]) {
      case '"':
        for (++i; i < text.size() && text[i] != '"';) i += text[i] == '\\' ? 2 : 1;
        break;
      case '[':
      case '{':
        check(keys.size() <= kDeepestNesting, "{} is nested deeper than the limit of {}", label,
              kDeepestNesting);
        keys.push_back(0);
        [[fallthrough]];
      case ',':
        check(++values <= kMostValues, "{} has more values than the limit of {}", label, kMostValues);
        break;
      case ']':
      case '}':
        if (keys.size() > 1) keys.pop_back();
        break;
      case ':':
        check(++keys.back() <= kMostKeys, "{} has an object with more keys than the limit of {}", label,
              kMostKeys);
        break;
    }
  }
}

void scan_json(const Source& source, FunctionRef<void(std::string_view)> parser) {
  check(source.size() <= kLongestJson, "{} has {} bytes, over the limit of {} for JSON", source.label(),
        source.size(), kLongestJson);
  source.scan([&](std::string_view text) {
    check_json_extent(text, source.label());
    parser(text);
  });
}

std::string json_complaint(const std::exception& error) {
  const std::string_view message = error.what();
  return escape(message.substr(message.find("] ") + 2, 200));
}

}  // namespace axil
