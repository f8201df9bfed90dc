// Products of the same data become one step: the queries with the keys and the values, or a gate with what it
// gates. The data is then prepared once, and the threads meet once.
#include <map>

#include "cpu/gemm/operators.h"
#include "graph/analysis.h"
#include "graph/readers.h"

namespace axil::cpu {
namespace {

/// Each product has this many of a joint step's inputs, as it would have alone.
constexpr size_t kInputsOfEach = kAddend;
/// More would hold their results in memory for long.
constexpr size_t kMostSiblings = 4;

Call call_of(const Call& joint, size_t index) {
  return {joint.inputs.subspan(index * kInputsOfEach, kInputsOfEach), joint.outputs.subspan(index, 1),
          joint.sizes, joint.threads};
}

template <class Product>
struct Several {
  static bool is_tuned() { return true; }

  std::vector<Product> products;

  Types infer(Inference& /*in*/) const {
    Types types;
    for (const Product& product : products) types.push_back({DType::Float32, product.shape});
    return types;
  }
  std::string describe() const {
    std::string text;
    for (const Product& product : products) text += (text.empty() ? "" : "; ") + product.describe();
    return text;
  }
  Dim flops(const Signature& in, const Dims& /*output*/) const {
    Dim total;
    for (const Product& product : products) total = total + Product::flops(in, product.shape);
    return total;
  }
};

/// The threads share the columns of all, as if they lay side by side.
template <class Product>
struct SiblingProducts : Several<Product> {
  static constexpr std::string_view kName = "SiblingProducts";

  void run(const Call& call) const {
    const std::vector<Product>& all = this->products;
    std::array<int64_t, kMostSiblings + 1> starts{};
    for (size_t i = 0; i < all.size(); ++i)
      starts[i + 1] = starts[i] + round_up(call.out(i).dim(-1), Product::panel_width());
    all[0].for_each_part(call_of(call, 0), starts[all.size()], 1, [&](const ProductPart& joint) {
      for (size_t i = 0; i < all.size(); ++i) {
        const int64_t first = joint.block.first_column - starts[i];
        ProductPart own = joint;
        own.block.first_column = std::max<int64_t>(first, 0);
        own.block.columns =
            std::min(first + joint.block.columns, call.out(i).dim(-1)) - own.block.first_column;
        if (own.block.columns > 0) all[i].multiply(call_of(call, i), own);
      }
    });
  }
};

/// Two products of one shape. The first result is multiplied by the second while both are in the cache.
template <class Product>
struct GatedProduct : Several<Product> {
  static constexpr std::string_view kName = "GatedProduct";

  void run(const Call& call) const {
    const std::vector<Product>& both = this->products;
    const int64_t stride = call.out().dim(-1);
    both[0].for_each_part(call_of(call, 0), stride, 2, [&](const ProductPart& part) {
      both[0].multiply(call_of(call, 0), part);
      both[1].multiply(call_of(call, 1), part);
      const auto& [item, first_row, rows, first_column, columns] = part.block;
      for (int64_t row = first_row; row < first_row + rows; ++row) {
        float* result = call.out(0).data<float>() + row * stride + first_column;
        const float* factors = call.out(1).data<float>() + row * stride + first_column;
        kernels::combine(kernels::Arithmetic::Mul, {result, 0, false}, {factors, 0, false}, result, 1,
                         columns);
      }
    });
  }
};

template <class Product>
class SiblingJoiner {
 public:
  SiblingJoiner(ir::Graph& graph, simplify::Journal& journal)
      : graph_(graph), journal_(journal), readers_(graph) {}

  void run() {
    std::map<int, std::vector<Node*>> by_data;
    for (Node& node : graph_.nodes) {
      if (is_joinable(node)) by_data[node.inputs[kData].id].push_back(&node);
    }
    for (const auto& [data, nodes] : by_data) {
      for (size_t begin = 0, end = 0; begin < nodes.size(); begin = end) {
        const Product& first = product_of(*nodes[begin]);
        for (end = begin + 1; end < std::min(nodes.size(), begin + kMostSiblings); ++end) {
          if (!first.shares_data_with(product_of(*nodes[end]))) break;
        }
        if (end - begin > 1 && journal_.applied != journal_.limit)
          join(std::span(nodes).subspan(begin, end - begin));
      }
    }
    std::erase_if(graph_.nodes, [](const Node& node) { return node.outputs.empty(); });
    ir::remove_dead_nodes(graph_);
  }

 private:
  static const Product& product_of(const Node& node) { return *node.op.template as<Product>(); }

  /// With constant weights that all rows share, it can run as soon as its data is there.
  bool is_joinable(const Node& node) const {
    if (node.op.template as<Product>() == nullptr || node.input(kAddend)) return false;
    const ir::ConstantPtr& weights = graph_[node.inputs[kWeights]].constant;
    const ir::Value bias = node.input(kBias);
    return weights && weights->shape().size() == 3 && weights->size() > 0 &&
           (!bias || graph_[bias].constant) && !graph_[node.inputs[kData]].constant;
  }

  /// The node that multiplies the results of two, if nothing else needs those.
  Node* find_gating(std::span<Node* const> nodes) const {
    const ir::Value gate = nodes[0]->outputs[0];
    const ir::Value gated = nodes[1]->outputs[0];
    const Node* reader = readers_.only(gate);
    if (nodes.size() != 2 || reader == nullptr || reader != readers_.only(gated)) return nullptr;
    const bool is_gating =
        graph_[gate].type == graph_[gated].type && reader->op->equals(ops::Binary{ops::BinaryKind::Mul});
    return is_gating ? &graph_.nodes[reader - graph_.nodes.data()] : nullptr;
  }

  /// The first node takes the others' work, and leaves them without outputs.
  void join(std::span<Node* const> nodes) {
    Node* gating = find_gating(nodes);
    Several<Product> several;
    ir::Values inputs;
    ir::Values outputs;
    ir::Origins origins;
    for (Node* node : nodes) {
      several.products.push_back(product_of(*node));
      for (size_t i = 0; i < kInputsOfEach; ++i) inputs.push_back(node->input(i));
      outputs.push_back(std::exchange(node->outputs, {})[0]);
      origins.insert(origins.end(), node->origins.begin(), node->origins.end());
    }
    if (gating != nullptr) {
      graph_[outputs[0]].producer = -1;
      outputs[0] = std::exchange(gating->outputs, {})[0];
      origins.insert(origins.end(), gating->origins.begin(), gating->origins.end());
    }
    ++journal_.applied;
    if (journal_.log != nullptr) journal_.log->push_back(str("sibling products at {}", ir::label(origins)));
    const ir::Op op =
        gating != nullptr ? ir::Op(GatedProduct<Product>{several}) : SiblingProducts<Product>{several};
    *nodes[0] = {op, inputs, outputs, origins};
  }

  ir::Graph& graph_;
  simplify::Journal& journal_;
  ir::Readers readers_;
};

}  // namespace

void join_sibling_products(ir::Graph& graph, simplify::Journal& journal) {
  SiblingJoiner<Gemm>(graph, journal).run();
  SiblingJoiner<Int8BlockGemm>(graph, journal).run();
}

}  // namespace axil::cpu
