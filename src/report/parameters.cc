#include "report/parameters.h"

#include <algorithm>
#include <set>

#include "base/checked.h"
#include "graph/analysis.h"
#include "graph/folding.h"
#include "ops/control/deferred.h"
#include "ops/movement/indexing.h"

namespace axil::report {
namespace {

using ConstantSet = std::set<const ir::Constant*>;

/// The constants that the file stores, in order.
std::vector<const ir::Constant*> stored_constants(const ir::Graph& graph) {
  std::vector<const ir::Constant*> stored;
  ConstantSet seen;
  for (const ir::NamedValue& named : graph.names) {
    const ir::ValueInfo& value = graph[named.value];
    if (ir::is_weight(value) && seen.insert(value.constant.get()).second)
      stored.push_back(value.constant.get());
  }
  // A body has copies of the constants around it, and has lost the nodes that it has folded.
  for (const ir::ValueInfo& value : graph.values) seen.insert(value.constant.get());
  const auto add = [&](const ir::Constant& constant) {
    if (!constant.has_lost_recipe() && ir::is_weight(constant) && seen.insert(&constant).second)
      stored.push_back(&constant);
  };
  ir::for_each_node(graph, [&](const ir::Graph& /*graph*/, const ir::Node& node) {
    for (const ir::Body& body : node.op->bodies()) {
      for (const ir::ValueInfo& value : body->values) {
        if (value.constant && !seen.contains(value.constant.get()))
          ir::for_each_ingredient(*value.constant, add);
      }
    }
  });
  return stored;
}

ConstantSet embedding_tables(const ir::Graph& graph) {
  ConstantSet tables;
  ir::for_each_node(graph, [&](const ir::Graph& holder, const ir::Node& node) {
    if (node.op.as<ops::Gather>() == nullptr) return;
    const ir::ConstantPtr& table = holder[node.inputs[0]].constant;
    if (table && table->shape().size() == 2) tables.insert(table.get());
  });
  return tables;
}

/// Whether `other` is the table again, maybe transposed, judged by a few elements that are not all alike.
bool is_copy_of_table(const ir::Constant& other, const ir::Constant& table) {
  constexpr int64_t kProbes = 32;
  const int64_t rows = table.shape()[0];
  const int64_t columns = table.shape()[1];
  const auto matches = [&](int64_t row_stride, int64_t column_stride) {
    std::set<double> elements;
    for (int64_t probe = 0; probe < kProbes; ++probe) {
      const int64_t row = (rows - 1) * probe / (kProbes - 1);
      const int64_t column = (probe * 37 + 1) % columns;
      const std::optional<double> element = table.peek(row * columns + column);
      if (!element || element != other.peek(row * row_stride + column * column_stride)) return false;
      elements.insert(*element);
    }
    return std::ssize(elements) > kProbes / 4;
  };
  if (table.size() == 0) return false;
  return (other.shape() == Shape{columns, rows} && matches(1, rows)) ||
         (other.shape() == table.shape() && matches(columns, 1));
}

/// The weights of a model whose file of weights is absent.
int64_t count_absent_weights(const ir::Graph& graph) {
  int64_t count = 0;
  for (const ir::Node& node : graph.nodes) {
    const auto* op = node.op.as<ops::Unsupported>();
    if (op == nullptr || op->types.empty()) continue;
    const std::optional<Dims>& shape = graph[node.outputs[0]].type.shape;
    if (shape && to_shape(*shape)) count = checked_add(count, product(*shape).value());
  }
  return count;
}

}  // namespace

Parameters::Parameters(const ir::Graph& graph, const ir::Importer& importer) {
  const ir::ParameterNotes notes = importer.parameter_notes();
  const std::vector<const ir::Constant*> stored = stored_constants(graph);
  for (const ir::Constant* constant : stored) {
    const auto noted = notes.in_constants.find(constant);
    counts_[constant] = noted == notes.in_constants.end() ? constant->size() : noted->second;
  }

  // Exporters store a tied embedding a second time, for the last product. Only the largest table can matter.
  const ConstantSet tables = embedding_tables(graph);
  const ir::Constant* table = nullptr;
  for (const ir::Constant* constant : stored) {
    if (tables.contains(constant) && (table == nullptr || constant->size() > table->size())) table = constant;
  }
  for (const ir::Constant* constant : stored) {
    if (table != nullptr && constant != table && is_copy_of_table(*constant, *table)) counts_[constant] = 0;
  }

  total_ = checked_add(notes.in_attributes, count_absent_weights(graph));
  for (const auto& [constant, count] : counts_) total_ = checked_add(total_, count);
}

int64_t Parameters::in(const ir::Constant& constant) const {
  const auto found = counts_.find(&constant);
  return found == counts_.end() ? constant.size() : found->second;
}

}  // namespace axil::report
