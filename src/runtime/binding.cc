#include "runtime/binding.h"

#include <algorithm>
#include <set>

#include "graph/analysis.h"
#include "graph/builder.h"
#include "shape/rules.h"

namespace axil::runtime {
namespace {

Dim with_numbers(const Dim& size, const Bindings& sizes) try {
  return size.substitute(sizes);
} catch (const Error&) {
  return size;  // it overflows or divides by zero, which is not the error to tell of
}

/// As in `input "mask" is [4,50]`, for the inputs that have the condition's symbols.
std::vector<std::string> sizes_at_fault(const ir::Graph& graph, const Condition& condition,
                                        const Bindings& sizes) {
  const std::vector<std::string> symbols = condition.symbols();
  ir::SymbolSet unexplained(symbols.begin(), symbols.end());
  std::vector<std::string> facts;
  std::set<int64_t> shown;
  // Of many inputs that must agree, one of each size is enough.
  const auto is_news = [&](const std::string& symbol) {
    return shown.insert(*sizes.find(symbol)).second || symbols.size() <= 2;
  };
  for (const ir::NamedValue& input : graph.inputs) {
    const Type& type = graph[input.value].type;
    ir::SymbolSet own;
    if (!input.name.empty() && type.is_tensor()) ir::collect_symbols(type, own);
    bool is_at_fault = false;
    for (const std::string& symbol : own) is_at_fault |= unexplained.erase(symbol) > 0 && is_news(symbol);
    if (!is_at_fault) continue;
    Dims shape = *type.shape;
    for (Dim& size : shape) size = with_numbers(size, sizes);
    facts.push_back(str("input {} is {}", quote(input.name), shape));
  }
  for (const std::string& symbol : unexplained)
    facts.push_back(str("{} is {}", escape(symbol), *sizes.find(symbol)));
  return facts;
}

/// What the sizes would have to be, if that can be said in a few words.
std::string broken_rule(const ir::Graph& graph, const Condition& broken, const Bindings& sizes) {
  constexpr size_t kLongest = 72;
  const std::vector<std::string> symbols = broken.symbols();
  std::vector<Condition> related;
  for (const ir::Constraint& constraint : graph.constraints) {
    if (constraint.condition.symbols() == symbols) related.push_back(constraint.condition);
  }
  Assumptions known;
  for (const SizeRule& rule : find_rules(related, known)) {
    // That two sizes must agree, the cause says already.
    const bool is_telling = symbols.size() == 1 || rule.postfix.back().text == "<=";
    if (is_telling && rule.text.size() <= kLongest && !rule.holds(sizes)) return rule.text;
  }
  return {};
}

}  // namespace

bool bind(const Type& type, const Datum& datum, Bindings& sizes) {
  if (type.dtype == DType::Undefined) return true;
  if (datum.is_absent()) return type.optional;
  if (datum.is_sequence() != type.sequence) return false;
  if (type.sequence) return datum.sequence().empty() || datum.sequence()[0].dtype() == type.dtype;

  const Tensor& tensor = datum.tensor();
  if (tensor.dtype() != type.dtype) return false;
  if (!type.shape) return true;
  if (type.shape->size() != tensor.shape().size()) return false;
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    const Dim& dim = (*type.shape)[axis];
    if (const std::string* symbol = dim.as_symbol(); symbol != nullptr && !sizes.find(*symbol)) {
      sizes.set(*symbol, tensor.shape()[axis]);
    }
    if (dim.evaluate(sizes) != tensor.shape()[axis]) return false;
  }
  return true;
}

Type type_of(const Datum& datum) {
  if (datum.is_absent()) return {.optional = true};
  if (datum.is_tensor()) return {datum.tensor().dtype(), to_dims(datum.tensor().shape())};
  return {.dtype = datum.sequence().empty() ? DType::Undefined : datum.sequence()[0].dtype(),
          .sequence = true};
}

void enforce(const ir::Graph& graph, const ir::Constraint& constraint, const Bindings& sizes) {
  bool holds = false;
  ir::blaming(constraint.origins, [&] { holds = constraint.condition.holds(sizes); });
  if (holds) return;

  std::string message;
  for (const std::string& fact : sizes_at_fault(graph, constraint.condition, sizes))
    message += (message.empty() ? "" : " and ") + fact;
  const std::string cause = constraint.cause([&](const Dim& size) { return with_numbers(size, sizes); });
  const std::string rule = broken_rule(graph, constraint.condition, sizes);
  throw ir::Unsatisfied(
      str("{}, but {}{}", message, cause, rule.empty() ? "" : str(" (the model's rule: {})", rule)), cause);
}

}  // namespace axil::runtime
