#include "output/families.h"

#include <algorithm>
#include <map>

#include "base/error.h"

namespace axil::cli {
namespace {

constexpr std::string_view kDigits = "0123456789";

/// Text and numbers in turn, with text first.
std::vector<std::string> split_at_numbers(const std::string& name) {
  std::vector<std::string> parts;
  for (size_t begin = 0; begin < name.size();) {
    const size_t end =
        parts.size() % 2 == 0 ? name.find_first_of(kDigits, begin) : name.find_first_not_of(kDigits, begin);
    parts.push_back(name.substr(begin, end - begin));
    begin = end;
  }
  return parts;
}

std::string without_numbers(const std::string& name) {
  const std::vector<std::string> parts = split_at_numbers(name);
  std::string stem;
  for (size_t i = 0; i < parts.size(); ++i) stem += i % 2 == 0 ? parts[i] : "0";
  return stem;
}

/// With a star for each number that differs among the members.
std::string pattern_of(const std::vector<std::string>& names, const std::vector<size_t>& members) {
  std::vector<std::string> shared = split_at_numbers(names[members[0]]);
  for (const size_t member : members) {
    const std::vector<std::string> parts = split_at_numbers(names[member]);
    for (size_t i = 0; i < parts.size(); ++i) {
      if (parts[i] != shared[i]) shared[i] = "*";
    }
  }
  std::string pattern;
  for (const std::string& part : shared) pattern += part;
  return pattern;
}

/// "cache.*.key" and "cache.*.value" become "cache.*".
std::vector<Family> join_siblings(const std::vector<Family>& families,
                                  const std::vector<std::string>& traits) {
  std::vector<Family> joined;
  std::map<std::pair<std::string, std::string>, size_t> places;
  for (const Family& family : families) {
    const size_t dot = family.name.rfind('.');
    const std::string parent = family.name.substr(0, dot);
    const bool may_join =
        dot != std::string::npos && family.members.size() > 1 && parent.find('*') != std::string::npos;
    const size_t place =
        may_join ? places.try_emplace({parent, traits[family.members[0]]}, joined.size()).first->second
                 : joined.size();
    if (place == joined.size()) {
      joined.push_back(family);
      continue;
    }
    Family& sibling = joined[place];
    sibling.name = parent.ends_with('*') ? parent : parent + ".*";
    sibling.members.insert(sibling.members.end(), family.members.begin(), family.members.end());
    std::ranges::sort(sibling.members);
  }
  return joined;
}

}  // namespace

std::vector<Family> find_families(const std::vector<std::string>& names,
                                  const std::vector<std::string>& traits) {
  constexpr size_t kMostUnfolded = 6;
  if (names.size() <= kMostUnfolded) return unfolded(names);
  std::vector<Family> families;
  std::map<std::pair<std::string, std::string>, size_t> places;
  for (size_t i = 0; i < names.size(); ++i) {
    const auto [place, is_new] = places.try_emplace({without_numbers(names[i]), traits[i]}, families.size());
    if (is_new) families.emplace_back();
    families[place->second].members.push_back(i);
  }
  for (Family& family : families) family.name = pattern_of(names, family.members);
  return join_siblings(families, traits);
}

std::vector<Family> unfolded(const std::vector<std::string>& names) {
  std::vector<Family> families;
  for (const std::string& name : names) families.push_back({name, {families.size()}});
  return families;
}

std::string count_text(const Family& family) {
  return family.members.size() > 1 ? str("{} ×", family.members.size()) : "";
}

}  // namespace axil::cli
