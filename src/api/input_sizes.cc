#include "api/input_sizes.h"

#include <algorithm>

#include "base/error.h"
#include "base/watch.h"
#include "graph/analysis.h"
#include "graph/importer.h"
#include "shape/operation.h"

namespace axil::api {
namespace {

class UniqueSymbols {
 public:
  Dim like(const std::string& wanted) {
    std::string name = wanted;
    while (!taken.insert(name).second) name = str("{}_{}", wanted, 1 + ++repeats_[wanted]);
    return Dim::symbol(name);
  }

  ir::SymbolSet taken;

 private:
  std::map<std::string, int> repeats_;
};

/// What some symbols stand for: a number, or another symbol, which may stand for something in its turn.
class Replacements {
 public:
  bool empty() const { return known_.empty(); }
  void add(const Dim& symbol, const Dim& value) { known_.emplace(*symbol.as_symbol(), value); }

  Dim resolve(const Dim& dim) {
    Dim end = dim;
    while (end.as_symbol() != nullptr && known_.contains(*end.as_symbol())) end = known_.at(*end.as_symbol());
    for (Dim step = dim; step != end;) step = std::exchange(known_.at(*step.as_symbol()), end);
    return end;
  }

  void apply(InputShapes& shapes) {
    for (auto& [name, shape] : shapes) {
      for (Dim& dim : shape) dim = resolve(dim);
    }
  }

 private:
  std::map<std::string, Dim> known_;
};

/// Whether an exporter has made the name up from a counter, so that it tells no more than none.
bool is_made_up(const Dim& dim) {
  if (dim.as_symbol() == nullptr) return false;
  const std::string_view name = *dim.as_symbol();
  const std::string_view stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
  return stem != name &&
         (stem == "unk__" || stem.ends_with("DynamicDimension.") || stem.ends_with("_dynamic_axes_"));
}

bool needs_a_name(const Dim& dim) { return ir::is_unnamed_axis(dim) || is_made_up(dim); }

/// C // 5 == 3 leaves five values open, but with C == 5 * (C // 5) it means C == 15.
Condition with_known_quotient(const Condition& condition, const ir::Graph& graph) {
  const bool flipped = ir::is_unnamed_axis(condition.right);
  const Dim& whole = flipped ? condition.right : condition.left;
  const Dim& multiple = flipped ? condition.left : condition.right;
  if (condition.relation != Condition::Relation::Equal || condition.solve() || !ir::is_unnamed_axis(whole))
    return condition;
  checkpoint();
  for (const ir::Constraint& other : graph.constraints) {
    const auto& [relation, quotient, value] = other.condition;
    if (relation != Condition::Relation::Equal || quotient.is_constant() || !value.is_constant()) continue;
    const Dim factor = floor_div(multiple, quotient);
    if (factor.is_constant() && factor * quotient == multiple) return Condition::equal(whole, factor * value);
  }
  return condition;
}

bool solve(const ir::Graph& graph, InputShapes& shapes) {
  ir::SymbolSet symbols;
  ir::SymbolSet batches;
  for (const auto& [name, shape] : shapes) {
    for (const Dim& dim : shape) {
      if (dim.as_symbol() == nullptr) continue;
      symbols.insert(*dim.as_symbol());
      if (&dim == &shape.front()) batches.insert(*dim.as_symbol());
    }
  }
  Replacements solved;
  for (const ir::Constraint& constraint : graph.constraints) {
    const Condition condition = with_known_quotient(constraint.condition, graph);
    if (!condition.solve()) continue;
    Dim unknown = solved.resolve(condition.left);
    Dim value = solved.resolve(condition.right);
    if (ir::is_unnamed_axis(value)) std::swap(unknown, value);
    if (unknown == value || !ir::is_unnamed_axis(unknown) || !symbols.contains(*unknown.as_symbol()))
      continue;
    // A batch size that a Reshape has baked in is a flaw of the model, and stays in sight as a constraint.
    const bool is_batch = batches.contains(*unknown.as_symbol());
    if (value.is_constant() ? is_batch : !symbols.contains(*value.as_symbol())) continue;
    if (is_batch) batches.insert(*value.as_symbol());
    solved.add(unknown, value);
  }
  solved.apply(shapes);
  return !solved.empty();
}

}  // namespace

InputShapes settle_unnamed_axes(const ir::Graph& graph, const std::vector<Layout>& layouts) {
  InputShapes shapes;
  UniqueSymbols symbols;
  bool any_unnamed = false;
  for (const ir::NamedValue& input : graph.inputs) {
    const Type& type = graph[input.value].type;
    ir::collect_symbols(type, symbols.taken);
    if (!type.shape || type.sequence) continue;
    shapes[input.name] = *type.shape;
    any_unnamed = any_unnamed || std::ranges::any_of(*type.shape, needs_a_name);
  }
  if (!any_unnamed) return {};
  if (solve(graph, shapes)) return shapes;
  Replacements names;

  for (const ir::NamedValue& input : graph.inputs) {
    const auto entry = shapes.find(input.name);
    const std::string& letters = layouts[input.value.id].letters();
    for (size_t axis = 0; entry != shapes.end() && axis < entry->second.size(); ++axis) {
      const Dim& size = entry->second[axis];
      if (!needs_a_name(names.resolve(size))) continue;
      const std::string wanted = !letters.empty() ? letters.substr(axis, 1)
                                 : axis == 0      ? "N"
                                                  : str("d{}", axis);
      const Dim named = symbols.like(wanted);
      names.add(size, is_made_up(size) ? aliased_symbol(*named.as_symbol(), *size.as_symbol()) : named);
    }
  }
  names.apply(shapes);
  return shapes;
}

InputShapes without_shared_symbols(const std::vector<Value>& inputs) {
  InputShapes shapes;
  UniqueSymbols symbols;
  bool any_shared = false;
  for (const Value& input : inputs) {
    if (!input.shape || input.sequence) continue;
    for (Dim& dim : shapes[input.name] = *input.shape) {
      if (dim.as_symbol() == nullptr) continue;
      any_shared = any_shared || symbols.taken.contains(*dim.as_symbol());
      dim = symbols.like(*dim.as_symbol());
    }
  }
  return any_shared ? shapes : InputShapes{};
}

}  // namespace axil::api
