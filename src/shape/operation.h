// Taking a formula apart, for those who must compute it by other means.
#pragma once

#include "axil/dim.h"
#include "base/function_ref.h"

namespace axil {

struct DimOperation {
  enum class Kind : uint8_t { Add, Mul, FloorDiv, Min, Max, Broadcast };

  Kind kind;
  Dim a, b;
};

/// The last step in computing `dim`, which is neither a number nor a bare symbol.
DimOperation outermost_operation(const Dim& dim);

/// The formula with `replacement(symbol)` in the place of each symbol.
Dim replace_symbols(const Dim& dim, FunctionRef<Dim(const Dim& symbol)> replacement);

/// A symbol for a size that also takes the value which is bound to `alias`.
Dim aliased_symbol(std::string name, std::string alias);

}  // namespace axil
