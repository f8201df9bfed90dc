// An importer's table of translations.
#pragma once

#include <algorithm>
#include <functional>
#include <map>

#include "ops/expr.h"

namespace axil::ops {

/// `Context` is what a translation sees of one node of the file. `Traits` is what else the importer knows
/// about an operator.
template <class Context, class Traits = std::monostate>
class Registry {
 public:
  /// Adds core operators to the graph, and returns the node's outputs.
  using Translation = std::function<ir::Values(Context&)>;

  struct Entry {
    /// `function` returns one output, or a list of them.
    template <class Function>
    Entry(std::string_view spellings, Function function, Traits known = {})
        : names(spellings),
          translate([function](Context& context) { return expr::values_of(function(context)); }),
          traits(known) {}

    std::string names;  ///< With a space between them, if the operator has several.
    Translation translate;
    Traits traits;
  };

  /// Each of these functions adds one family of operators.
  Registry(std::initializer_list<void (*)(Registry&)> families) {
    for (const auto add_family : families) add_family(*this);
  }

  template <class Function>
  void add(std::string_view names, Function function) {
    add({Entry(names, std::move(function))});
  }

  void add(std::initializer_list<Entry> entries) {
    for (const Entry& entry : entries) {
      for (size_t begin = 0, end = 0; begin < entry.names.size(); begin = end + 1) {
        end = std::min(entry.names.find(' ', begin), entry.names.size());
        by_name_.emplace(entry.names.substr(begin, end - begin), entry);
      }
    }
  }

  /// Null if there is none.
  const Entry* find(std::string_view name) const {
    const auto found = by_name_.find(name);
    return found == by_name_.end() ? nullptr : &found->second;
  }

 private:
  std::map<std::string, Entry, std::less<>> by_name_;
};

}  // namespace axil::ops
