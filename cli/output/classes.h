// A classifier's outputs as a list of its best classes.
#pragma once

#include <string>
#include <vector>

#include "axil/arrays.h"

namespace axil::cli {

/// One label on each line of a UTF-8 file.
std::vector<std::string> read_labels(const std::string& path);

/// The outputs that have one score for each class, as [samples, classes]. Throws if there is none.
std::vector<NamedArray> class_scores(const std::vector<NamedArray>& outputs,
                                     const std::vector<std::string>& labels);
/// The indices of the `count` highest scores, best first.
std::vector<size_t> best_classes(std::span<const double> scores, int64_t count);

/// Prints the `count` best classes of each sample. Without labels, classes are shown by number.
void print_classes(const std::vector<NamedArray>& outputs, int64_t count,
                   const std::vector<std::string>& labels);

}  // namespace axil::cli
