#include <algorithm>

#include "formats/nd4j/samediff/outputs.h"
#include "formats/nd4j/samediff/scope.h"

namespace axil::nd4j::samediff {
namespace {

Type declared_type(const Variable& placeholder, size_t position) {
  check(placeholder.dtype != DType::Undefined, "placeholder {} has no element type that Axil supports",
        quote(placeholder.name));
  // A value that was left in a placeholder tells no more than its rank.
  std::optional<Shape> shape = placeholder.shape;
  if (!shape && placeholder.value) shape = Shape(placeholder.value->shape().size(), -1);
  Type type{placeholder.dtype};
  if (!shape) return type;
  Dims& dims = type.shape.emplace();
  for (const int64_t size : *shape)
    dims.push_back(size < 0 ? ir::unnamed_axis(position, dims.size()) : Dim(size));
  return type;
}

class GraphImporter final : public ir::Importer {
 public:
  explicit GraphImporter(Network network)
      : network_(std::make_shared<const Network>(std::move(network))),
        flow_(analyse_flow(*network_)),
        outputs_(default_outputs(*network_, flow_)) {}

  std::string format() const override { return "SameDiff"; }

  /// Java writes the shape of a scalar for a placeholder that was given none, and then feeds it anything.
  bool guesses_shapes() const override {
    return std::ranges::any_of(network_->variables, [](const Variable& variable) {
      return variable.kind == Variable::Kind::Placeholder && variable.shape.value_or(Shape()).empty();
    });
  }

  ir::Graph import(const ir::ImportOptions& options) const override {
    const Indices outputs = options.outputs.empty() ? outputs_ : find_all(options.outputs);
    check(!outputs.empty(), "the graph has no result that could be its output");
    const std::vector<bool> needed = flow_.needed_for(outputs);

    ir::Graph graph;
    ir::Builder b(graph);
    Scope scope(b, network_, flow_);
    for (size_t index = 0; index < needed.size(); ++index) {
      const Variable& variable = network_->variables[index];
      if (variable.kind == Variable::Kind::Stored) scope.define(index, b.constant(variable.value));
      if (variable.kind != Variable::Kind::Placeholder || !needed[index]) continue;
      Type type = declared_type(variable, graph.inputs.size());
      if (const auto given = options.shapes.find(variable.name); given != options.shapes.end())
        type.shape = given->second;
      b.set_origin("Input", variable.name);
      scope.define(index, b.input(variable.name, type));
    }
    const ir::Values values = scope.evaluate(outputs);
    for (size_t i = 0; i < outputs.size(); ++i) b.output(network_->variables[outputs[i]].name, values[i]);
    return graph;
  }

  std::optional<ir::Outline> outline() const override {
    ir::Outline outline = outline_of(*network_);
    for (const size_t output : outputs_) outline.outputs.push_back(network_->variables[output].name);
    return outline;
  }

 private:
  Indices find_all(const std::vector<std::string>& names) const {
    Indices found;
    for (const std::string& name : names) {
      const auto variable = network_->variables_by_name.find(name);
      if (variable == network_->variables_by_name.end())
        throw InputError(str("the model has no tensor {}", quote(name)));
      if (std::ranges::count(found, variable->second) == 0) found.push_back(variable->second);
    }
    return found;
  }

  std::shared_ptr<const Network> network_;
  Flow flow_;
  Indices outputs_;
};

}  // namespace

std::shared_ptr<const ir::Importer> open(const SourcePtr& source) {
  return std::make_shared<const GraphImporter>(parse(source));
}

}  // namespace axil::nd4j::samediff
