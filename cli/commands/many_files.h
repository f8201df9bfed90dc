#pragma once

#include <functional>
#include <string>
#include <vector>

#include "axil/batcher.h"
#include "options/command.h"
#include "options/input_options.h"

namespace axil::cli {

using Describe = std::function<std::string(const std::string& file, const Outputs& outputs)>;

/// One run, or one for each row of the tables.
Outputs run_gathered(const Batcher& batcher, const Gathered& gathered);

/// Runs the model on each file, up to `batch` at a time, and prints a line for each in their order. A file
/// that fails, or that passes the `timeout`, costs no other its result.
Status run_files(const Batcher& batcher, const ManyFiles& many, size_t batch, const Interrupt& timeout,
                 const Describe& describe);

}  // namespace axil::cli
