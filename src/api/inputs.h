// Checking what a caller passes to a model.
#pragma once

#include "axil/model.h"

namespace axil::api {

/// One for each of `expected`, with its axes in that input's order. Only an optional one may be left out.
std::vector<Datum> in_order(const std::vector<Value>& expected, const Inputs& given);

/// The same by name, where any may be left out.
Inputs arranged(const std::vector<Value>& expected, const Inputs& given);

/// By default, as many as the process may use.
int thread_count(std::optional<int> wanted);

[[noreturn]] void fail_for_unknown_input(std::string_view name, const std::vector<std::string>& known);

}  // namespace axil::api
