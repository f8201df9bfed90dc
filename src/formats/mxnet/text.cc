#include "formats/mxnet/text.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"

namespace axil::mxnet {
namespace {

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::vector<std::string_view> split_text(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  text = trim(text);
  while (!text.empty()) {
    constexpr size_t kMostPieces = 1 << 16;
    check(pieces.size() < kMostPieces, "a list has more items than the limit of {}", kMostPieces);
    const size_t end = std::min(text.find(separator), text.size());
    pieces.push_back(trim(text.substr(0, end)));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return pieces;
}

const std::string* nearest(std::string_view name, const std::vector<std::string>& candidates) {
  constexpr size_t kLongest = 200;  // The distance takes quadratic time.
  if (name.size() > kLongest) return nullptr;
  constexpr size_t kMostWork = 4'000'000;
  size_t work = 0;
  const std::string* best = nullptr;
  size_t least = name.size() / 2 + 1;
  for (const std::string& candidate : candidates) {
    if (candidate.size() > kLongest) continue;
    work += name.size() * candidate.size();
    if (work > kMostWork) break;
    const size_t distance = edit_distance(name, candidate);
    if (distance < least) {
      least = distance;
      best = &candidate;
    }
  }
  return best;
}

std::string listing(const std::vector<std::string>& lines) {
  std::string text;
  for (size_t i = 0; i < std::min(lines.size(), kListed); ++i) text += "\n  " + lines[i];
  return lines.size() > kListed ? text + str("\n  and {} more", lines.size() - kListed) : text;
}

}  // namespace axil::mxnet
