// The little text handling that attributes and file names need.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace axil::mxnet {

/// The pieces between separators, without the blanks around them. An empty last piece is left out.
std::vector<std::string_view> split_text(std::string_view text, char separator);

/// The candidate that takes the fewest edits to become `name`, if it is near enough to be worth suggesting.
const std::string* nearest(std::string_view name, const std::vector<std::string>& candidates);

inline constexpr size_t kListed = 100;
/// Indented lines for a message. Those past the first kListed are only counted.
std::string listing(const std::vector<std::string>& lines);

}  // namespace axil::mxnet
