#include <algorithm>
#include <map>
#include <set>

#include "formats/nd4j/dl4j/layer.h"
#include "formats/nd4j/dl4j/network.h"
#include "formats/nd4j/dl4j/normalizer.h"
#include "ops/control/deferred.h"

namespace axil::nd4j::dl4j {
namespace {

Network parse(const Source& configuration) {
  const Config root = Config::parse(configuration);
  try {
    return read_network(root);
  } catch (const Error& error) {
    fail("{}: {}", configuration.label(), error.what());
  }
}

StoredArray read_parameters(const SourcePtr& source) {
  if (!source) return {.dtype = DType::Float32};
  StoredArray parameters = JavaStream(source).array();
  check(is_float(parameters.dtype), "{} holds {}, not floats", source->label(), parameters.dtype);
  return parameters;
}

/// The file does not keep the shapes of its inputs. The first layer that is particular about its own tells
/// the axes, and the layers' requirements then fix the sizes.
Layout guess_layout(const Network& network, const std::string& input) {
  std::set<std::string> alike{input};
  for (const Vertex& vertex : network.vertices) {
    if (std::ranges::none_of(vertex.inputs, [&](const std::string& name) { return alike.contains(name); }))
      continue;
    Layout layout = input_layout(vertex.config);
    if (layout.defined()) return layout;
    const std::string& kind = vertex.config.kind();
    if (kind != "reshapevertex" && kind != "l2vertex") alike.insert(vertex.name);
  }
  return Layout("NC");
}

/// Translates the vertices in turn.
class Walk {
 public:
  Walk(Builder& b, const Network& network, const StoredArray& parameters)
      : b_(b), context_{b, parameters, network.states_data_type} {}

  void add_input(const std::string& name, const Type& type, const Layout& layout, const Scaling* scaling,
                 const std::string& scaler) {
    b_.set_origin("Input", name);
    Expr x(b_, b_.input(name, type, layout));
    b_.name(name, x);
    check(x.rank() > 0, "input {} must have a batch axis", quote(name));
    if (context_.values.empty()) context_.batch = x.dim(0);
    b_.set_origin(scaler, name + "/normalized");
    if (scaling != nullptr) {
      ir::blaming(b_.origins(), [&] { x = scaling->apply(x); });
      b_.name(name + "/normalized", x);
    }
    context_.values[name] = x;
  }

  void add(const Vertex& vertex) {
    b_.set_origin(vertex.config.name(), vertex.name);
    Dl4jLayer layer{context_, vertex.config, {}, vertex.weight_prefix};
    for (const std::string& input : vertex.inputs) layer.inputs.emplace_back(b_, context_.values.at(input));
    const Values inputs = values_of(layer.inputs);
    Value result;
    try {
      b_.transaction([&] {
        ir::blaming(b_.origins(), [&] {
          result = unknown_ && find_layer(vertex.config) != nullptr ? stand_in(inputs) : translate(layer);
        });
      });
    } catch (const ir::Refusal& refusal) {
      unknown_ = b_.add(ops::Unsupported{refusal.what()}, with_unknown(inputs));
      result = unknown_;
    }
    context_.values[vertex.name] = result;
  }

  const Context& context() const { return context_; }
  bool is_complete() const { return !unknown_; }

 private:
  Values with_unknown(Values inputs) const {
    inputs.push_back(unknown_);
    return inputs;
  }

  /// Nothing tells how many parameters an unknown layer has, and so where those of later layers begin. They
  /// are made to depend on it, which keeps them from being compiled.
  Value stand_in(const Values& inputs) {
    return b_.add(ops::Fail{"it follows a layer that is not supported", ir::Types(1)}, with_unknown(inputs));
  }

  Builder& b_;
  Context context_;
  Value unknown_;  ///< The result of the last layer that has no translation.
};

class NetworkImporter final : public ir::Importer {
 public:
  explicit NetworkImporter(const Files& files)
      : network_(parse(*files.configuration)),
        parameters_(read_parameters(files.coefficients)),
        normalizer_(files.normalizer ? read_normalizer(files.normalizer) : Normalizer()) {
    const bool fits = normalizer_.inputs.size() == network_.inputs.size() &&
                      (normalizer_.outputs.empty() || normalizer_.outputs.size() == network_.outputs.size());
    if (files.normalizer)
      check(fits, "{} is for another number of inputs or outputs than the network has",
            files.normalizer->label());
  }

  std::string format() const override {
    std::string text = "DL4J " + network_.kind;
    if (!normalizer_.name.empty()) text += str(", with its {} applied to the inputs", normalizer_.name);
    if (!normalizer_.outputs.empty()) text += " and undone on the outputs";
    return text;
  }

  bool guesses_shapes() const override { return true; }

  ir::Graph import(const ir::ImportOptions& options) const override {
    ir::Graph graph;
    Builder b(graph);
    Walk walk(b, network_, parameters_);
    for (size_t index = 0; index < network_.inputs.size(); ++index) add_input(walk, index, options);
    for (const Vertex& vertex : network_.vertices) {
      walk.add(vertex);
      const Value result = walk.context().values.at(vertex.name);
      b.name(vertex.name, walk.is_complete() ? unscaled(b, vertex.name, result) : result);
    }
    check(!walk.is_complete() || walk.context().taken == parameters_.count,
          "the parameter count does not fit the configuration: the file holds {} parameters, but the layers "
          "need {}",
          parameters_.count, walk.context().taken);
    for (const std::string& name : options.outputs.empty() ? network_.outputs : options.outputs) {
      const auto named = std::ranges::find(graph.names, name, &ir::NamedValue::name);
      if (named == graph.names.end()) throw InputError(str("the model has no tensor {}", quote(name)));
      if (std::ranges::count(graph.outputs, name, &ir::NamedValue::name) == 0) b.output(name, named->value);
    }
    return graph;
  }

  std::optional<ir::Outline> outline() const override {
    using Role = ir::Outline::Variable::Role;
    ir::Outline outline{.outputs = network_.outputs};
    // The names under which vertices read what a normalizer stands beside.
    std::map<std::string, std::string> scaled;
    for (const std::string& name : network_.inputs) {
      outline.variables.push_back({name, Role::Input});
      if (normalizer_.inputs.empty()) continue;
      scaled[name] = name + "/normalized";
      outline.nodes.push_back({normalizer_.name, scaled[name], {name}, {scaled[name]}});
    }
    for (const std::string& name : std::span(network_.outputs).first(normalizer_.outputs.size())) {
      scaled[name] = name + "/normalized";
      outline.nodes.push_back({normalizer_.name, name + "/restored", {scaled[name]}, {name}});
    }
    const auto tensor = [&](const std::string& name) { return scaled.contains(name) ? scaled[name] : name; };

    auto weights = weights_by_vertex();
    for (const Vertex& vertex : network_.vertices) {
      ir::Outline::Node node{.op = vertex.config.name(),
                             .name = vertex.name,
                             .outputs = {tensor(vertex.name)},
                             .attributes = vertex.config.settings()};
      for (const std::string& input : vertex.inputs) node.inputs.push_back(tensor(input));
      for (const ir::Outline::Variable& weight : weights[vertex.name]) {
        node.inputs.push_back(weight.name);
        outline.variables.push_back(weight);
      }
      outline.nodes.push_back(std::move(node));
    }
    return outline;
  }

 private:
  /// The file has one long array. Only translating a vertex tells which parts of it are its weights.
  std::map<std::string, std::vector<ir::Outline::Variable>> weights_by_vertex() const {
    std::map<std::string, std::vector<ir::Outline::Variable>> weights;
    ir::Graph graph;
    Builder b(graph);
    Walk walk(b, network_, parameters_);
    try {
      for (size_t index = 0; index < network_.inputs.size(); ++index) add_input(walk, index, {});
      for (const Vertex& vertex : network_.vertices) {
        const size_t known = graph.names.size();
        walk.add(vertex);
        for (const ir::NamedValue& named : std::span(graph.names).subspan(known)) {
          weights[vertex.name].push_back({.name = named.name,
                                          .role = ir::Outline::Variable::Role::Stored,
                                          .constant = graph[named.value].constant});
        }
      }
    } catch (const ir::NodeError&) {
      return weights;  // A faulty vertex and those after it are drawn without weights.
    }
    return weights;
  }

  void add_input(Walk& walk, size_t index, const ir::ImportOptions& options) const {
    const std::string& name = network_.inputs[index];
    const Layout layout = guess_layout(network_, name);
    Dims shape{Dim::symbol("N")};
    while (shape.size() < layout.letters().size()) shape.push_back(ir::unnamed_axis(index, shape.size()));
    if (const auto given = options.shapes.find(name); given != options.shapes.end()) shape = given->second;
    walk.add_input(name, {parameters_.dtype, shape},
                   shape.size() == layout.letters().size() ? layout : Layout(),
                   normalizer_.inputs.empty() ? nullptr : &normalizer_.inputs[index], normalizer_.name);
  }

  /// A vertex's result in the units of the labels, if it is an output and those were scaled.
  Value unscaled(Builder& b, const std::string& name, Value result) const {
    const size_t index = std::ranges::find(network_.outputs, name) - network_.outputs.begin();
    if (index >= normalizer_.outputs.size()) return result;
    b.name(name + "/normalized", result);
    b.set_origin(normalizer_.name, name + "/restored");
    return normalizer_.outputs[index].revert({b, result});
  }

  Network network_;
  StoredArray parameters_;
  Normalizer normalizer_;
};

}  // namespace

std::shared_ptr<const ir::Importer> open(const Files& files) {
  return std::make_shared<const NetworkImporter>(files);
}

}  // namespace axil::nd4j::dl4j
