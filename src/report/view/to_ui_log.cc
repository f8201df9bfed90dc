#include "report/view/to_ui_log.h"

#include <unordered_map>

#include "base/error.h"

namespace axil::report {
namespace {

using NodeKind = Drawing::Node::Kind;

class UniqueNames {
 public:
  std::string take(const std::string& wanted) {
    std::string name = wanted;
    while (!repeats_.try_emplace(name).second) name = str("{}_{}", wanted, ++repeats_[wanted]);
    return name;
  }

 private:
  std::unordered_map<std::string, int> repeats_;
};

std::string formula_of(const Type& type) {
  if (!type.shape) return "?";
  std::string text;
  for (const Dim& size : *type.shape) text += (text.empty() ? "" : ", ") + to_string(size);
  return "[" + text + "]";
}

UiVariable variable_for(const Drawing::Tensor& tensor, std::string name) {
  UiVariable variable{.name = std::move(name),
                      .kind = tensor.parameters > 0 ? UiVariable::Kind::Variable : UiVariable::Kind::Constant,
                      .dtype = tensor.type.dtype,
                      .ui_label_extra = formula_of(tensor.type)};
  if (!tensor.type.shape) return variable;
  Shape& shape = variable.shape.emplace();
  for (const Dim& size : *tensor.type.shape) shape.push_back(size.is_constant() ? size.value() : -1);
  return variable;
}

class Converter {
 public:
  explicit Converter(const Drawing& drawing)
      : drawing_(drawing), op_names_(drawing.nodes.size()), inputs_(drawing.nodes.size()) {}

  UiLog convert() && {
    UniqueNames variables;
    for (const Drawing::Tensor& tensor : drawing_.tensors)
      log_.variables.push_back(variable_for(tensor, variables.take(tensor.name)));
    UniqueNames ops;
    for (size_t id = 0; id < drawing_.nodes.size(); ++id) {
      const Drawing::Node& node = drawing_.nodes[id];
      if (is_op(node)) op_names_[id] = ops.take(node.name.empty() ? node.op : node.name);
      inputs_[id] = node.inputs;
    }
    for (const Drawing::Body& body : drawing_.bodies) {
      inputs_[body.holder].insert(inputs_[body.holder].end(), body.results.begin(), body.results.end());
    }
    for (size_t id = 0; id < drawing_.nodes.size(); ++id)
      is_op(drawing_.nodes[id]) ? add_op(id) : add_port(drawing_.nodes[id]);
    return std::move(log_);
  }

 private:
  static bool is_op(const Drawing::Node& node) {
    return node.kind != NodeKind::Input && node.kind != NodeKind::Output;
  }

  void add_port(const Drawing::Node& node) {
    if (node.kind == NodeKind::Output) return log_.outputs.push_back(log_.variables[node.inputs[0]].name);
    UiVariable& variable = log_.variables[node.outputs[0]];
    variable.kind = UiVariable::Kind::Placeholder;
    if (!node.body) log_.inputs.push_back(variable.name);
  }

  void add_op(size_t id) {
    const Drawing::Node& node = drawing_.nodes[id];
    UiOp op{op_names_[id], node.op};
    for (const int input : inputs_[id]) {
      op.inputs.push_back(log_.variables[input].name);
      log_.variables[input].inputs_for_op.push_back(op.name);
    }
    for (const int output : node.outputs) {
      UiVariable& variable = log_.variables[output];
      variable.kind = UiVariable::Kind::Array;
      variable.output_of_op = op.name;
      op.outputs.push_back(variable.name);
      op.ui_label_extra += (op.ui_label_extra.empty() ? "" : ", ") + variable.ui_label_extra;
    }
    for (const int earlier : node.after) {
      if (drawing_.nodes[earlier].outputs.empty()) continue;
      UiVariable& awaited = log_.variables[drawing_.nodes[earlier].outputs[0]];
      op.control_deps.push_back(awaited.name);
      awaited.control_deps_for_op.push_back(op.name);
    }
    log_.ops.push_back(std::move(op));
  }

  const Drawing& drawing_;
  UiLog log_;
  // By node.
  std::vector<std::string> op_names_;
  std::vector<std::vector<int>> inputs_;
};

}  // namespace

UiLog to_ui_log(const Drawing& drawing) { return Converter(drawing).convert(); }

}  // namespace axil::report
