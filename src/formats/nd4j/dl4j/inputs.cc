#include "formats/nd4j/dl4j/inputs.h"

#include <algorithm>
#include <map>

#include "formats/nd4j/dl4j/layer.h"

namespace axil::nd4j::dl4j {
namespace {

/// Keras puts the channels last.
Layout keras_layout(size_t rank) {
  constexpr const char* kByRank[] = {"NC", "NTC", "NHWC", "NDHWC"};
  return Layout(kByRank[std::clamp<size_t>(rank, 2, 5) - 2]);
}

/// The sizes of a sample, for the preprocessors that state them but require only their product.
std::optional<Shape> sample_sizes_of(const Config& config) {
  if (config.kind() == "kerasflattenrnn") return Shape{config.integer("tsLength"), config.integer("depth")};
  if (config.kind() == "tensorflowcnntofeedforward")
    return Shape{config.integer("numChannels"), config.integer("inputHeight"), config.integer("inputWidth")};
  if (config.kind() != "reshape" || !config.has("inputShape")) return std::nullopt;
  Shape sizes = config.integers("inputShape");
  if (config.flag("hasMiniBatchDimension", false) && !sizes.empty()) sizes.erase(sizes.begin());
  return sizes;
}

/// Pools a series, a picture or a volume alike.
bool pools_any_rank(const Config& config) {
  return config.kind() == "globalpooling" && !config.has("poolingDimensions");
}

/// DL4J puts a preprocessor for series after the pooling of one.
bool is_read_as_series(const Network& network, const std::string& name) {
  return std::ranges::any_of(network.vertices, [&](const Vertex& reader) {
    return reader.inputs[0] == name && reader.config.kind() == "rnntofeedforward";
  });
}

struct Reading {
  Layout layout;
  Shape sizes;  ///< Of a sample, or empty.
};

/// How a vertex reads its input. The layout is undefined if it takes any.
Reading reading_of(const Network& network, const Vertex& vertex) {
  const Config& config = vertex.config;
  if (pools_any_rank(config) && is_read_as_series(network, vertex.name)) return {Layout("NCT")};
  const Layout layout = input_layout(config);
  const std::optional<Shape> sizes = sample_sizes_of(config);
  if (!sizes) return {layout};
  return {layout.defined() ? layout : keras_layout(sizes->size() + 1), *sizes};
}

/// The layout of a tensor that has the layout `permuted` once its axes are in this order.
Layout layout_before(const Axes& order, const Layout& permuted) {
  if (permuted.letters().size() != order.size()) return keras_layout(order.size());
  std::string letters(order.size(), ' ');
  for (size_t axis = 0; axis < order.size(); ++axis) letters[order[axis]] = permuted.letters()[axis];
  return Layout(letters);
}

Reading first_reading(const Network& network, const std::string& input) {
  // The tensors that have the input's axes, each with their order if a preprocessor has changed that.
  std::map<std::string, Axes> alike{{input, {}}};
  Reading fallback{Layout("NC")};
  for (const Vertex& vertex : network.vertices) {
    const auto read =
        std::ranges::find_if(vertex.inputs, [&](const std::string& name) { return alike.contains(name); });
    if (read == vertex.inputs.end()) continue;
    Axes order = alike[*read];
    Reading reading = reading_of(network, vertex);
    if (reading.layout.defined())
      return order.empty() ? reading : Reading{layout_before(order, reading.layout)};
    const std::string& kind = vertex.config.kind();
    if (kind == "permute") {
      const Axes next = permutation_of(vertex.config);
      order = order.size() == next.size() ? permuted(order, next) : next;
      fallback = {keras_layout(order.size())};
    }
    if (kind != "reshapevertex" && kind != "l2vertex") alike[vertex.name] = order;
  }
  return fallback;
}

}  // namespace

InputGuess guess_input(const Network& network, size_t index) {
  const auto [layout, sizes] = first_reading(network, network.inputs[index]);
  const size_t rank = layout.letters().size();
  Dims shape{Dim::symbol("N")};
  for (size_t axis = 1; axis < rank; ++axis) {
    const bool is_stated = sizes.size() + 1 == rank && sizes[axis - 1] > 0;
    shape.push_back(is_stated ? Dim(sizes[axis - 1]) : ir::unnamed_axis(index, axis));
  }
  return {layout, shape};
}

}  // namespace axil::nd4j::dl4j
