// Formulas in a form that another program can evaluate with a stack.
#pragma once

#include <string>
#include <vector>

#include "shape/condition.h"

namespace axil {

struct PostfixToken {
  enum class Kind : uint8_t { Number, Symbol, Operator };

  Kind kind;
  /// A symbol's name, or one of + * // min max broadcast == <= or. Each of those takes two operands.
  std::string text;
  int64_t number = 0;
};

using Postfix = std::vector<PostfixToken>;

Postfix to_postfix(const Dim& dim);
/// Comes to 1 where the condition holds, and to 0 elsewhere.
Postfix to_postfix(const Condition& condition);

/// Throws if a symbol has no value.
int64_t evaluate(const Postfix& postfix, const Bindings& bindings);

}  // namespace axil
