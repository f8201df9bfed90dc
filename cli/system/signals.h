#pragma once

#include "base/function_ref.h"

namespace axil::cli {

/// Runs work that writes a draft. Ctrl-C, SIGHUP or SIGTERM lets it unwind, and so remove that, before the
/// signal takes its usual effect. A second one does not wait.
void unwinding_on_signals(FunctionRef<void()> work);

}  // namespace axil::cli
