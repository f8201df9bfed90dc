#include <algorithm>
#include <map>

#include "formats/nd4j/dl4j/inputs.h"
#include "formats/nd4j/dl4j/walk.h"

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

  bool takes_masks() const override {
    for (size_t index = 0; index < network_.inputs.size(); ++index) {
      if (guess_input(network_, index).layout.axis('T')) return true;
    }
    return false;
  }

  bool has_states() const override { return can_step(network_); }

  ir::Graph import(const ir::ImportOptions& options) const override {
    ir::Graph graph;
    Builder b(graph);
    Walk walk(b, network_, parameters_, normalizer_, options);
    for (const Vertex& vertex : network_.vertices) {
      const Value result = walk.add(vertex);
      b.name(vertex.name, walk.is_complete() ? unscaled(b, vertex.name, result) : result);
    }
    check(!walk.is_complete() || walk.parameters_taken() == parameters_.count,
          "the parameter count does not fit the configuration: the file holds {} parameters, but the layers "
          "need {}",
          parameters_.count, walk.parameters_taken());
    const auto add_output = [&](const ir::NamedValue& named) {
      if (std::ranges::count(graph.outputs, named.name, &ir::NamedValue::name) == 0)
        b.output(named.name, named.value);
    };
    for (const std::string& name : options.outputs.empty() ? network_.outputs : options.outputs) {
      const auto named = std::ranges::find(graph.names, name, &ir::NamedValue::name);
      if (named == graph.names.end()) throw InputError(str("the model has no tensor {}", quote(name)));
      add_output(*named);
    }
    std::ranges::for_each(walk.next_state(), add_output);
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
    const ir::ImportOptions as_guessed;
    try {
      Walk walk(b, network_, parameters_, normalizer_, as_guessed);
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
