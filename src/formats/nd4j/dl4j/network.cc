#include "formats/nd4j/dl4j/network.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "base/watch.h"

namespace axil::nd4j::dl4j {
namespace {

using Names = std::vector<std::string>;

/// A layer's preprocessor becomes a vertex before it.
void add_layer(Network& network, Vertex layer, const std::optional<Config>& preprocessor) {
  if (preprocessor) {
    network.vertices.push_back({layer.name + "/input", *preprocessor, layer.inputs});
    layer.inputs = {network.vertices.back().name};
  }
  network.vertices.push_back(std::move(layer));
}

Network read_chain(const Config& root) {
  Network network{"MultiLayerNetwork", {"input"}, {"input"}};
  std::set<std::string> taken{"input"};
  const std::vector<Config> entries = root.objects("confs");
  for (size_t index = 0; index < entries.size(); ++index) {
    const Config layer = entries[index].instance("layer");
    const std::string number = std::to_string(index);
    // DL4J goes by position here, so names may be missing or repeat.
    std::string name = layer.text("layerName", "");
    if (name.empty()) name = "layer" + number;
    while (!taken.insert(name).second) name += "_" + number;
    std::optional<Config> preprocessor;
    if (root.has("inputPreProcessors") && root.object("inputPreProcessors").has(number)) {
      preprocessor = root.object("inputPreProcessors").instance(number);
    }
    add_layer(network, {name, layer, network.outputs, number + "_"}, preprocessor);
    network.outputs = {name};
  }
  return network;
}

/// Early files do not state the order of the parameters. It is that of DL4J's own topological sort, which
/// takes the readers of a vertex as a Java HashSet of their numbers gives them.
Names sort_as_dl4j(const Names& inputs, const Config& root) {
  Names names = inputs;
  for (std::string& name : root.object("vertices").keys()) names.push_back(std::move(name));
  std::map<std::string, std::vector<size_t>> readers;
  std::vector<size_t> missing(names.size());
  for (size_t number = inputs.size(); number < names.size(); ++number) {
    const Names sources = root.object("vertexInputs").texts(names[number]);
    for (const std::string& source : std::set(sources.begin(), sources.end())) {
      readers[source].push_back(number);
      ++missing[number];
    }
  }
  Names order = inputs;
  for (size_t done = 0; done < order.size(); ++done) {
    std::vector<size_t>& next = readers[order[done]];
    size_t buckets = 16;
    while (4 * next.size() > 3 * buckets) buckets *= 2;
    std::ranges::stable_sort(next, {}, [&](size_t number) { return number % buckets; });
    for (const size_t reader : next) {
      if (--missing[reader] == 0) order.push_back(names[reader]);
    }
  }
  return order;
}

Network read_graph(const Config& root) {
  Network network{"ComputationGraph", root.texts("networkInputs"), root.texts("networkOutputs")};
  const Config vertices = root.object("vertices");
  const std::set<std::string> inputs(network.inputs.begin(), network.inputs.end());
  check(inputs.size() == network.inputs.size(), "an input is named twice");
  const Names order = root.has("topologicalOrderStr") ? root.texts("topologicalOrderStr")
                                                      : sort_as_dl4j(network.inputs, root);
  check(order.size() == network.inputs.size() + vertices.keys().size(),
        "the vertices cannot be put in order: they form a cycle, or read one that does not exist");
  check(std::set(order.begin(), order.end()).size() == order.size(), "a vertex's name is used twice");
  for (const std::string& name : order) {
    checkpoint();
    if (inputs.contains(name)) continue;
    Vertex vertex{name, vertices.instance(name), root.object("vertexInputs").texts(name), name + "_"};
    while (vertex.config.kind() == "frozenvertex") vertex.config = vertex.config.instance("underlying");
    std::optional<Config> preprocessor;
    if (vertex.config.kind() == "preprocessorvertex") {
      vertex.config = vertex.config.instance("preProcessor");
    } else if (vertex.config.kind() == "layervertex") {
      if (vertex.config.has("preProcessor")) preprocessor = vertex.config.instance("preProcessor");
      vertex.config = vertex.config.object("layerConf").instance("layer");
    }
    add_layer(network, std::move(vertex), preprocessor);
  }
  return network;
}

}  // namespace

Network read_network(const Config& root) {
  check(root.has("confs") || root.has("vertices"),
        "it describes neither a MultiLayerNetwork nor a ComputationGraph");
  Network network = root.has("confs") ? read_chain(root) : read_graph(root);
  network.states_data_type = root.has("dataType");
  check(!network.vertices.empty(), "the network is empty: it has no layers");
  check(!network.inputs.empty() && !network.outputs.empty(), "the network has no input, or no output");
  std::set<std::string> known;
  const auto define = [&](const std::string& name) {
    check(known.insert(name).second, "the name {} is used twice", quote(name));
  };
  std::ranges::for_each(network.inputs, define);
  for (const Vertex& vertex : network.vertices) {
    check(!vertex.inputs.empty(), "vertex {} has no input", quote(vertex.name));
    for (const std::string& input : vertex.inputs) {
      check(known.contains(input), "vertex {} reads {}, which does not come before it", quote(vertex.name),
            quote(input));
    }
    define(vertex.name);
  }
  return network;
}

}  // namespace axil::nd4j::dl4j
