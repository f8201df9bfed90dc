#include <cstring>
#include <nlohmann/json.hpp>

#include "arrays/json.h"
#include "arrays/nd4j_stream.h"
#include "base/error.h"
#include "formats/nd4j/flat.h"
#include "formats/nd4j/samediff/network.h"
#include "graph_generated.h"

namespace axil::nd4j::samediff {
namespace {

constexpr int8_t kCustomOperator = 21;
constexpr int8_t kLogicOperator = 119;

/// The node and the number of its result.
using Id = std::pair<int32_t, int32_t>;

std::vector<std::string> labels_in(const std::string& training_config) {
  check_json_extent(training_config, "its training configuration");
  const auto config = nlohmann::json::parse(training_config, nullptr, false);
  std::vector<std::string> labels;
  for (const char* key : {"dataSetLabelMapping", "dataSetLabelMaskMapping"}) {
    if (!config.contains(key)) continue;
    for (const nlohmann::json& name : config[key]) {
      if (name.is_string()) labels.push_back(name);
    }
  }
  return labels;
}

class Parser {
 public:
  Parser(SourcePtr source, std::string_view file) : source_(std::move(source)), file_(file), copy_(file) {}

  Network parse(const fb::Graph& graph) && {
    if (graph.variables() != nullptr) {
      for (const fb::Variable* variable : *graph.variables()) add_variable(*variable);
    }
    if (graph.nodes() != nullptr) {
      for (const fb::Node* node : *graph.nodes()) add_node(*node);
    }
    network_.losses = copy_.texts(graph.losses());
    network_.labels = labels_in(copy_.text(graph.training_config()));
    return std::move(network_);
  }

 private:
  ir::ConstantPtr locate(const fb::Array& array) {
    const DType dtype = to_dtype(array.element_type());
    if (dtype == DType::String || array.elements() == nullptr) return ir::Constant::of(copy_.tensor(array));
    const Geometry geometry = copy_.geometry(array);
    const StoredArray stored{.source = source_,
                             .offset = static_cast<uint64_t>(
                                 reinterpret_cast<const char*>(array.elements()->data()) - file_.data()),
                             .count = static_cast<int64_t>(array.elements()->size() / size_of(dtype)),
                             .dtype = dtype,
                             .geometry = geometry,
                             .big_endian = array.byte_order() == fb::ByteOrder::Big};
    return ir::Constant::computed(dtype, geometry.shape, [stored] { return stored.load(); });
  }

  void add_variable(const fb::Variable& from) {
    using Kind = Variable::Kind;
    Variable variable{.name = copy_.text(from.name()),
                      .kind = from.kind() == fb::VariableKind::Placeholder ? Kind::Placeholder : Kind::Result,
                      .dtype = to_dtype(from.element_type()),
                      .control_deps = copy_.texts(from.control_deps())};
    if (from.shape() != nullptr) variable.shape = copy_.numbers<int64_t>(from.shape());
    try {
      if (from.array() != nullptr && from.kind() != fb::VariableKind::Result)
        variable.value = locate(*from.array());
    } catch (const Error& error) {
      // Early releases stored texts in other ways, and hardly anything but an assertion's message is one.
      check(variable.dtype == DType::String, "variable {}: {}", quote(variable.name), error.what());
      variable.fault = error.what();
    }
    if (variable.value && variable.kind == Kind::Result) variable.kind = Kind::Stored;

    const size_t index = network_.variables.size();
    const bool is_unique = from.id() != nullptr &&
                           by_id_.emplace(Id{from.id()->node(), from.id()->index()}, index).second &&
                           network_.variables_by_name.emplace(variable.name, index).second;
    check(is_unique, "variable {} has no name or id of its own", quote(variable.name));
    network_.variables.push_back(std::move(variable));
  }

  void add_node(const fb::Node& from) {
    Node node{.name = copy_.text(from.name()),
              .op = copy_.text(from.op_name()),
              .control_deps = copy_.texts(from.control_deps()),
              .integers = copy_.numbers<int64_t>(from.integers()),
              .reals = copy_.numbers<double>(from.reals()),
              .bools = copy_.numbers<bool>(from.bools()),
              .is_legacy = from.op_type() != kCustomOperator && from.op_type() != kLogicOperator,
              .dimensions = copy_.numbers<int64_t>(from.dimensions()),
              .scalar = from.scalar() != nullptr ? locate(*from.scalar()) : nullptr};
    if (node.op.empty())
      node.op = str("operator {} of type {}", from.op_number(), static_cast<int>(from.op_type()));
    for (std::string& name : copy_.texts(from.variable_control_deps()))
      node.control_deps.push_back(std::move(name));
    if (from.types() != nullptr) {
      for (const fb::ElementType type : copy_.numbers<fb::ElementType>(from.types()))
        node.types.push_back(to_dtype(type));
    }
    read_properties(from, node);
    connect(from, node);
    network_.nodes.push_back(std::move(node));
  }

  void read_properties(const fb::Node& from, Node& node) {
    if (from.properties() == nullptr) return;
    for (const fb::Property* property : *from.properties()) {
      const std::string name = copy_.text(property->name());
      if (property->bools() != nullptr && property->bools()->size() == 1)
        node.flags[name] = property->bools()->Get(0) != 0;
      if (name != "frameName") continue;
      for (std::string& frame : copy_.texts(property->strings())) node.frame = std::move(frame);
    }
  }

  void connect(const fb::Node& from, Node& node) {
    for (size_t i = 0; from.inputs() != nullptr && i < from.inputs()->size(); ++i) {
      const auto input = by_id_.find({from.inputs()->Get(i)->node(), from.inputs()->Get(i)->index()});
      check(input != by_id_.end(), "input {} of node {} is no variable of the graph", i, quote(node.name));
      node.inputs.push_back(input->second);
    }
    for (auto output = by_id_.find({from.id(), 0});
         output != by_id_.end() && output->first == Id(from.id(), node.outputs.size()); ++output) {
      Variable& variable = network_.variables[output->second];
      check(!variable.producer && variable.kind != Variable::Kind::Placeholder, "variable {} has two sources",
            quote(variable.name));
      variable.kind = Variable::Kind::Result;
      variable.producer = network_.nodes.size();
      node.outputs.push_back(output->second);
      node.output_types.push_back(variable.dtype);
    }
  }

  SourcePtr source_;
  std::string_view file_;
  Copier copy_;
  std::map<Id, size_t> by_id_;
  Network network_;
};

}  // namespace

bool looks_like_graph(const Source& source) {
  // A builder writes the root last, so that it comes first: its offset, its vtable, then the table itself.
  const std::string head = source.head(64);
  const auto number_at = [&]<class T>(size_t offset, T number) {
    if (offset + sizeof number <= head.size()) std::memcpy(&number, head.data() + offset, sizeof number);
    return number;
  };
  const size_t table = number_at(0, uint32_t{});
  const size_t vtable_size = number_at(table, uint32_t{});
  return vtable_size >= 8 && vtable_size + 4 <= table &&
         number_at(table - vtable_size, uint16_t{}) == vtable_size;
}

Network parse(const SourcePtr& source) {
  check(source->size() < FLATBUFFERS_MAX_BUFFER_SIZE,
        "{} is over the limit of 2 GB that a SameDiff graph has", source->label());
  Network network;
  source->scan([&](std::string_view file) {
    const auto* graph = verified<fb::Graph>(file);
    check(graph != nullptr,
          "{} is truncated or damaged, or is a FlatBuffers file other than a SameDiff graph",
          source->label());
    try {
      network = Parser(source, file).parse(*graph);
    } catch (const Error& error) {
      fail("{} is not a sound SameDiff graph: {}", source->label(), error.what());
    }
  });
  check(!network.nodes.empty(), "{} is an empty SameDiff graph: it has no operators", source->label());
  return network;
}

}  // namespace axil::nd4j::samediff
