// The graph as its file states it, with what the core graph has learnt of each node and tensor.
#pragma once

#include <unordered_map>

#include "report/view/view.h"

namespace axil::report {

struct Written {
  Drawing drawing;
  std::unordered_map<const ir::Origin*, int> by_origin;
  /// By labels such as `Conv "stem"`, which need not be unique.
  std::unordered_map<std::string, int> by_label;

  std::optional<int> node_of(const ir::Origin& origin) const;
};

/// `graph` was imported from the file that `outline` describes, or is empty if that failed.
Written draw_written(const ir::Outline& outline, const ir::Graph& graph);

/// The elements, if they are known ahead of time and so few that they are settings rather than weights.
std::string elements_text(const ir::ValueInfo& value);

}  // namespace axil::report
