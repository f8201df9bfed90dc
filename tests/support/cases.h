#pragma once

namespace axil {

/// How many of a property test's seeds to run. Under the sanitizers each takes fifty times as long, and the
/// first few reach nearly all the code.
constexpr int affordable_cases(int wanted) {
#ifdef AXIL_SANITIZED
  constexpr int kFew = 100;
  return wanted > kFew ? wanted / 10 : (wanted + 2) / 3;
#else
  return wanted;
#endif
}

}  // namespace axil
