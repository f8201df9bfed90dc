// What `axil bench --profile` prints.
#pragma once

#include "axil/timing.h"

namespace axil::cli {

/// The slowest steps, then totals by layer and by kernel. `all` adds every step and layer. `peak` is the
/// machine's speed in FLOP/s.
void print_profile(const timing::Profile& profile, double peak, bool all);

}  // namespace axil::cli
