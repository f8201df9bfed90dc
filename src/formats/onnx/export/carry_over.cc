#include "formats/onnx/export/carry_over.h"

#include <algorithm>

#include "formats/onnx/scope.h"

namespace axil::onnx {
namespace {

/// An attribute that became an input.
struct Move {
  std::string_view op;
  int64_t opset;
  std::string_view attribute;
  size_t input;
};

constexpr Move kMoves[] = {
    {"DFT", 20, "axis", 2},        {"Pad", 11, "pads", 1},          {"ReduceL1", 18, "axes", 1},
    {"ReduceL2", 18, "axes", 1},   {"ReduceLogSum", 18, "axes", 1}, {"ReduceLogSumExp", 18, "axes", 1},
    {"ReduceMax", 18, "axes", 1},  {"ReduceMean", 18, "axes", 1},   {"ReduceMin", 18, "axes", 1},
    {"ReduceProd", 18, "axes", 1}, {"ReduceSum", 13, "axes", 1},    {"ReduceSumSquare", 18, "axes", 1},
    {"Reshape", 5, "shape", 1},    {"Slice", 10, "starts", 1},      {"Slice", 10, "ends", 2},
    {"Slice", 10, "axes", 3},      {"Split", 13, "split", 1},       {"Squeeze", 13, "axes", 1},
    {"TopK", 10, "k", 1},          {"Unsqueeze", 13, "axes", 1},
};

/// Operators whose meaning changed in a way that is not followed here, and the opset in which it did.
constexpr std::pair<std::string_view, int64_t> kBreaks[] = {
    {"Affine", 10},
    {"Crop", 10},
    {"Dropout", 12},
    {"GridSample", 20},
    {"GroupNormalization", 21},
    {"ImageScaler", 10},
    {"MeanVarianceNormalization", 9},
    {"ParametricSoftplus", 10},
    {"RoiAlign", 16},
    {"Scale", 10},
    {"ScaledTanh", 10},
    {"Scan", 9},
};

/// Before this, many operators broadcast in another way and had attributes that are now gone.
constexpr int64_t kOldestCarried = 7;

class Carrier {
 public:
  Carrier(Draft& draft, const BoundNode& bound) : draft_(draft), bound_(bound) {}

  void rename(const std::string& original, const std::string& name) { names_[original] = name; }

  /// `node` has its new inputs and outputs already.
  void add(Block& block, NodeProto node, const ir::Types& types) {
    for (AttributeProto& attribute : node.attributes) {
      if (attribute.graph) attribute.graph = std::make_shared<const GraphProto>(copy(*attribute.graph));
    }
    check(bound_.context->model->callee(node) == nullptr,
          "a function that is called in its subgraph cannot be written");
    if (node.domain.empty()) upgrade(block, node);
    check(node.op != "LabelEncoder" || version_of(node.domain) > 1,
          "its rank is known only at run time, and it cannot be moved from opset 1 of {}", kMlDomain);
    block.add(std::move(node), types);
  }

 private:
  int64_t version_of(const std::string& domain) const { return bound_.context->opset_of(domain); }

  static std::optional<AttributeProto> take(NodeProto& node, std::string_view name) {
    const auto found = std::ranges::find(node.attributes, name, &AttributeProto::name);
    if (found == node.attributes.end()) return std::nullopt;
    AttributeProto attribute = std::move(*found);
    node.attributes.erase(found);
    return attribute;
  }

  static void set_input(NodeProto& node, size_t index, std::string name) {
    node.inputs.resize(std::max(node.inputs.size(), index + 1));
    node.inputs[index] = std::move(name);
  }

  std::string store(const Tensor& tensor) { return draft_.initializer(ir::Constant::of(tensor)); }

  /// A float attribute becomes a scalar input of the same type as the first.
  void move_scalar(Block& block, NodeProto& node, std::string_view name, size_t index) {
    const std::optional<AttributeProto> given = take(node, name);
    if (!given) return;
    draft_.need(15, node.op + " of unknown rank");
    set_input(node, index,
              block.add("CastLike", {store(Tensor::scalar(given->reals.at(0))), node.inputs.at(0)}, {}));
  }

  void upgrade(Block& block, NodeProto& node) {
    const int64_t from = version_of("");
    draft_.need(from, str("{}, which is copied from the file,", escape(node.op)));
    const auto crosses = [&](std::string_view op, int64_t opset) {
      return node.op == op && from < opset && opset <= draft_.opset();
    };
    const bool is_lost =
        std::ranges::any_of(kBreaks, [&](const auto& at) { return crosses(at.first, at.second); });
    check(from >= kOldestCarried && !is_lost,
          "it depends on what is known only at run time, and cannot be moved from opset {} to {}", from,
          draft_.opset());

    if (crosses("DFT", 20)) set_input(node, 2, store(Tensor::scalar<int64_t>(1)));
    for (const Move& move : kMoves) {
      if (!crosses(move.op, move.opset)) continue;
      if (const std::optional<AttributeProto> given = take(node, move.attribute)) {
        set_input(node, move.input,
                  node.op == "DFT" ? store(Tensor::scalar(given->integers.at(0)))
                                   : draft_.integers(given->integers));
      }
    }
    if (crosses("Pad", 11)) move_scalar(block, node, "value", 2);
    if (crosses("Clip", 11)) move_scalar(block, node, "min", 1);
    if (crosses("Clip", 11)) move_scalar(block, node, "max", 2);
    if (crosses("BatchNormalization", 9)) take(node, "spatial");
    if (crosses("DynamicSlice", 10)) node.op = "Slice";
    if (node.op == "Scatter") node.op = "ScatterElements";
    if (crosses("Split", 18) && (node.inputs.size() < 2 || node.inputs[1].empty())) {
      node.attributes.push_back(Attribute("num_outputs", std::ssize(node.outputs)));
    }
    if (node.op == "Upsample" || crosses("Resize", 11)) upgrade_upsample(node);
    if (crosses("Softmax", 13) || crosses("LogSoftmax", 13) || crosses("Hardmax", 13))
      upgrade_softmax(block, node);
  }

  void upgrade_upsample(NodeProto& node) {
    if (const std::optional<AttributeProto> given = take(node, "scales")) {
      set_input(node, 1, store(Tensor::of({std::ssize(given->reals)}, given->reals)));
    }
    node.op = "Resize";
    node.inputs = {node.inputs.at(0), "", node.inputs.at(1)};
    node.attributes.push_back(Attribute("coordinate_transformation_mode", "asymmetric"));
    node.attributes.push_back(Attribute("nearest_mode", "floor"));
  }

  /// It used to join all axes from `axis` on.
  static void upgrade_softmax(Block& block, NodeProto& node) {
    const std::string x = node.inputs.at(0);
    const std::optional<AttributeProto> axis = take(node, "axis");
    const std::string rows = block.add("Flatten", {x}, {}, {{"axis", axis ? axis->integers.at(0) : 1}});
    node.inputs = {block.add(node.op, {rows}, {}), block.add("Shape", {x}, {})};
    node.op = "Reshape";
  }

  std::string define(const std::string& original) {
    return original.empty() ? original : names_[original] = draft_.value_names.fresh(original);
  }
  std::string use(const std::string& original) const {
    return original.empty() ? original : names_.at(original);
  }

  GraphProto copy(const GraphProto& graph) const {
    Carrier inner = *this;
    Block block(draft_);
    for (const ValueInfoProto& input : graph.inputs)
      block.proto().inputs.push_back({inner.define(input.name), input.type});
    for (const TensorProto& tensor : graph.initializers) {
      if (!tensor.value) fail("{} is not supported", describe_missing_type(tensor.type_code));
      inner.rename(tensor.name, draft_.initializer(tensor.value));
    }
    for (NodeProto node : graph.nodes) {
      for (std::string& input : node.inputs) input = inner.use(input);
      for (std::string& output : node.outputs) output = inner.define(output);
      check(std::ranges::all_of(node.attributes, &std::string::empty, &AttributeProto::reference),
            "its subgraph refers to the attributes of a function, which cannot be written");
      inner.add(block, std::move(node), {});
    }
    for (const ValueInfoProto& output : graph.outputs) {
      const std::string name = block.add("Identity", {inner.use(output.name)}, {});
      block.proto().outputs.push_back({name, output.type});
    }
    return std::move(block.proto());
  }

  Draft& draft_;
  const BoundNode& bound_;
  std::unordered_map<std::string, std::string> names_;
};

}  // namespace

void carry_over(Block& block, const ops::Deferred& node, const Names& inputs, const Names& outputs,
                const ir::Types& types) {
  const auto* source = std::any_cast<std::shared_ptr<const BoundNode>>(&node.source);
  check(source != nullptr,
        "it depends on a rank or a value that is known only at run time; give the inputs' shapes");
  const BoundNode& bound = **source;
  const NodeProto& original = *bound.proto;
  Names given = inputs;
  given.resize(original.inputs.size() + original.captures.size());

  Carrier carrier(block.draft(), bound);
  for (size_t i = 0; i < original.captures.size(); ++i)
    carrier.rename(original.captures[i], given[original.inputs.size() + i]);
  given.resize(original.inputs.size());
  NodeProto copy{.op = original.op,
                 .domain = original.domain,
                 .name = original.name,
                 .inputs = given,
                 .outputs = outputs};
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (original.outputs[i].empty()) copy.outputs[i].clear();
  }
  for (const auto& [name, attribute] : bound.attributes) copy.attributes.emplace_back(*attribute).name = name;
  carrier.add(block, std::move(copy), types);
}

}  // namespace axil::onnx
