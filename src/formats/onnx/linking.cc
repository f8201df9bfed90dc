// How the nodes and functions of a file refer to each other.
#include <algorithm>
#include <set>
#include <unordered_map>

#include "base/error.h"
#include "formats/onnx/proto.h"

namespace axil::onnx {
namespace {

constexpr size_t kNoNode = SIZE_MAX;

/// For each name that a graph defines, the index of its node.
std::unordered_map<std::string_view, size_t> find_definitions(const GraphProto& graph) {
  std::unordered_map<std::string_view, size_t> definitions;
  const auto define = [&](const std::string& name, size_t node) {
    if (!name.empty() && !definitions.emplace(name, node).second) fail("{} is defined twice", quote(name));
  };
  // Exporters do repeat initializers. The last one holds.
  for (const TensorProto& tensor : graph.initializers) definitions[tensor.name] = kNoNode;
  for (const ValueInfoProto& input : graph.inputs) define(input.name, kNoNode);
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    for (const std::string& output : graph.nodes[i].outputs) define(output, i);
  }
  return definitions;
}

/// An order in which each node follows those that it needs. Nodes that are in order already stay so.
std::vector<size_t> sorted(const GraphProto& graph, std::vector<std::vector<size_t>> needs) {
  enum class State : uint8_t { Waiting, Open, Placed };
  std::vector<State> states(needs.size(), State::Waiting);
  std::vector<size_t> order;
  for (size_t first = 0; first < needs.size(); ++first) {
    if (states[first] == State::Placed) continue;
    for (std::vector<size_t> path{first}; !path.empty();) {
      const size_t node = path.back();
      states[node] = needs[node].empty() ? State::Placed : State::Open;
      if (states[node] == State::Placed) {
        order.push_back(node);
        path.pop_back();
        continue;
      }
      const size_t needed = needs[node].back();
      needs[node].pop_back();
      if (states[needed] == State::Open) {
        fail("{} {} depends on its own output", escape(graph.nodes[needed].op),
             quote(graph.nodes[needed].name));
      }
      if (states[needed] == State::Waiting) path.push_back(needed);
    }
  }
  return order;
}

/// Roughly what a translation copies. Tensors are shared.
int64_t bytes_of(const AttributeProto& attribute) {
  size_t bytes = sizeof(int64_t) * (1 + attribute.integers.size() + attribute.reals.size());
  for (const std::string& text : attribute.texts) bytes += sizeof(std::string) + text.size();
  return static_cast<int64_t>(bytes);
}

/// The same, without its subgraphs. An attribute that a caller supplies counts as `supplied`.
int64_t bytes_of(const GraphProto& graph, int64_t supplied) {
  constexpr int64_t kPerName = 16;
  int64_t bytes = kPerName * (std::ssize(graph.inputs) + std::ssize(graph.outputs));
  for (const TensorProto& tensor : graph.initializers) bytes += kPerName + std::ssize(tensor.name);
  for (const NodeProto& node : graph.nodes) {
    bytes += std::ssize(node.name) + std::ssize(node.op) + std::ssize(node.domain);
    for (const auto* names : {&node.inputs, &node.outputs, &node.captures}) {
      for (const std::string& name : *names) bytes += kPerName + std::ssize(name);
    }
    for (const AttributeProto& attribute : node.attributes)
      bytes += attribute.reference.empty() ? bytes_of(attribute) : supplied;
  }
  return bytes;
}

/// Measures graphs as they will be once every call has been replaced by the function's body.
class Unfolding {
 public:
  struct Extent {
    int64_t nodes = 0;
    int64_t bytes = 0;
    int depth = 0;
  };

  explicit Unfolding(const ModelProto& model) : model_(model) {
    note_sizes(model.graph);
    for (const auto& [name, function] : model.functions) {
      note_sizes(function.body);
      for (const AttributeProto& fallback : function.defaults) note_size(fallback);
    }
  }

  Extent measure(const GraphProto& graph, int depth) {
    constexpr int64_t kMaxNodes = 1'000'000;
    constexpr int64_t kMaxGrowth = 256 << 20;
    const auto known = extents_.find(&graph);
    check(depth + (known == extents_.end() ? 0 : known->second.depth) <= kMaxNesting,
          "the model's functions call themselves, or nest deeper than the limit of {}", kMaxNesting);
    if (known != extents_.end()) return known->second;

    Extent total{std::ssize(graph.nodes), bytes_of(graph, largest_attribute_)};
    const auto include = [&](const GraphProto& inner) {
      const Extent extent = measure(inner, depth + 1);
      total = {total.nodes + extent.nodes, total.bytes + extent.bytes,
               std::max(total.depth, extent.depth + 1)};
      check(total.nodes <= kMaxNodes, "the model unfolds into more nodes than the limit of {}", kMaxNodes);
      check(total.bytes - own_bytes_ <= kMaxGrowth,
            "the model's functions unfold into more bytes than the limit of {}", kMaxGrowth);
    };
    for (const NodeProto& node : graph.nodes) {
      if (const FunctionProto* function = model_.callee(node)) include(function->body);
      for (const AttributeProto& attribute : node.attributes) {
        if (attribute.graph) include(*attribute.graph);
      }
    }
    extents_[&graph] = total;
    return total;
  }

 private:
  void note_size(const AttributeProto& attribute) {
    largest_attribute_ = std::max(largest_attribute_, bytes_of(attribute));
    if (attribute.graph) note_sizes(*attribute.graph);
  }

  void note_sizes(const GraphProto& graph) {
    own_bytes_ += bytes_of(graph, 0);
    for (const NodeProto& node : graph.nodes) {
      for (const AttributeProto& attribute : node.attributes) note_size(attribute);
    }
  }

  const ModelProto& model_;
  int64_t own_bytes_ = 0;
  int64_t largest_attribute_ = 0;
  std::unordered_map<const GraphProto*, Extent> extents_;
};

}  // namespace

void link(GraphProto& graph) {
  const auto definitions = find_definitions(graph);
  std::set<std::string> captures;
  const auto producer = [&](const std::string& name) {
    if (name.empty()) return kNoNode;
    if (const auto found = definitions.find(name); found != definitions.end()) return found->second;
    captures.insert(name);
    return kNoNode;
  };

  std::vector<std::vector<size_t>> needs;
  for (NodeProto& node : graph.nodes) {
    std::set<std::string> inner;
    for (const AttributeProto& attribute : node.attributes) {
      if (attribute.graph) inner.insert(attribute.graph->captures.begin(), attribute.graph->captures.end());
    }
    node.captures.assign(inner.begin(), inner.end());

    std::vector<size_t>& needed = needs.emplace_back();
    for (const std::string& name : node.inputs) needed.push_back(producer(name));
    for (const std::string& name : node.captures) needed.push_back(producer(name));
    std::erase(needed, kNoNode);
  }
  for (const ValueInfoProto& output : graph.outputs) producer(output.name);
  graph.captures.assign(captures.begin(), captures.end());

  std::vector<NodeProto> nodes;
  for (const size_t index : sorted(graph, std::move(needs))) nodes.push_back(std::move(graph.nodes[index]));
  graph.nodes = std::move(nodes);
}

void check_calls(const ModelProto& model) { Unfolding(model).measure(model.graph, 0); }

}  // namespace axil::onnx
