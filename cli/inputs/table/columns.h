// Fills a model's inputs from the columns of a CSV file. Each row is one sample.
#pragma once

#include <string>
#include <vector>

#include "axil/value.h"
#include "base/source.h"

namespace axil::cli {

struct Columns {
  const Value* input;
  /// [runs, ...]: the input's tensor for each run. A run has one row, unless the input fixes another number.
  Tensor runs;
};

/// Whether the input's samples are single values or lists of them.
bool takes_rows(const Value& input);

/// Columns go to the `candidates` of their names. If no header has those, they are dealt to all in order if
/// that comes out even, and otherwise go to the first. What was decided is added to `notes`.
std::vector<Columns> read_columns(const Source& source, const std::vector<const Value*>& candidates,
                                  std::vector<std::string>& notes);

}  // namespace axil::cli
