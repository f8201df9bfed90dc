#include "runtime/binding.h"

#include <algorithm>

#include "graph/analysis.h"
#include "graph/builder.h"

namespace axil::runtime {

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

  const std::vector<std::string> symbols = constraint.condition.symbols();
  std::vector<std::string> facts;
  ir::SymbolSet explained;
  for (const ir::NamedValue& input : graph.inputs) {
    const Type& type = graph[input.value].type;
    ir::SymbolSet own;
    if (!input.name.empty() && type.is_tensor()) ir::collect_symbols(type, own);
    if (std::ranges::none_of(
            symbols, [&](const auto& name) { return own.contains(name) && !explained.contains(name); })) {
      continue;
    }
    facts.push_back(str("input {} is {}", quote(input.name), evaluate(*type.shape, sizes)));
    explained.merge(own);
  }
  for (const std::string& name : symbols) {
    if (!explained.contains(name)) facts.push_back(str("{} is {}", escape(name), *sizes.find(name)));
  }

  std::string message;
  for (const std::string& fact : facts) message += (message.empty() ? "" : " and ") + fact;
  throw ir::Unsatisfied(str("{}, but {} ({})", message, constraint.cause(), constraint.condition),
                        constraint.cause());
}

}  // namespace axil::runtime
