// Counting parameters as a model's author does.
#pragma once

#include <cstdint>
#include <map>

#include "graph/importer.h"

namespace axil::report {

/// Packed codes count as the values that they stand for, their scales as none, and shared weights once.
class Parameters {
 public:
  /// `graph` is all that the importer has read, with its names.
  Parameters(const ir::Graph& graph, const ir::Importer& importer);

  int64_t total() const { return total_; }
  /// How many of them a weight holds.
  int64_t in(const ir::Constant& constant) const;

 private:
  std::map<const ir::Constant*, int64_t> counts_;
  int64_t total_ = 0;
};

}  // namespace axil::report
