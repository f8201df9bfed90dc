// Folding names that differ only in a layer's number.
#pragma once

#include <string>
#include <vector>

namespace axil::cli {

struct Family {
  std::string name;             ///< As in "past_key_values.*", or the name of its only member.
  std::vector<size_t> members;  ///< Ascending.
};

/// Groups the names that have the same `traits` and differ only in their numbers, and then those groups that
/// differ only in their last word. Families are in the order of their first members. A short list
/// is left unfolded.
std::vector<Family> find_families(const std::vector<std::string>& names,
                                  const std::vector<std::string>& traits);
/// Each name as a family of its own.
std::vector<Family> unfolded(const std::vector<std::string>& names);

/// As in "60 ×". Empty for a family of one.
std::string count_text(const Family& family);

}  // namespace axil::cli
