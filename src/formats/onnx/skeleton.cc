#include "formats/onnx/skeleton.h"

#include "formats/onnx/proto.h"
#include "formats/onnx/wire.h"

namespace axil::onnx {
namespace {

constexpr int64_t kMostParts = 4'000'000;
/// A tag, and then a length or a number.
constexpr size_t kLongestFieldHeader = 20;
/// More than any list of a constant that is small enough to be decoded at once.
constexpr size_t kLongestListRead = 16 * ir::Constant::kSmall;

/// Of a field: a message that can hold elements or parts, elements, or anything else.
enum class Kind : uint8_t { Model, Function, Graph, Node, Attribute, Tensor, Elements, Part, Other };

Kind kind_of(Kind parent, uint32_t field) {
  const auto is = [&](auto... numbers) { return ((field == numbers) || ...); };
  switch (parent) {
    case Kind::Model:
      return is(model_field::kGraph)      ? Kind::Graph
             : is(model_field::kFunction) ? Kind::Function
                                          : Kind::Other;
    case Kind::Function:
      if (is(function_field::kNode)) return Kind::Node;
      if (is(function_field::kDefaultAttribute)) return Kind::Attribute;
      return is(function_field::kInput, function_field::kOutput) ? Kind::Part : Kind::Other;
    case Kind::Graph:
      if (is(graph_field::kNode)) return Kind::Node;
      if (is(graph_field::kInitializer)) return Kind::Tensor;
      return is(graph_field::kInput, graph_field::kOutput, graph_field::kSparseInitializer) ? Kind::Part
                                                                                            : Kind::Other;
    case Kind::Node: return is(node_field::kAttribute) ? Kind::Attribute : Kind::Other;
    case Kind::Attribute:
      return is(attribute_field::kTensor)  ? Kind::Tensor
             : is(attribute_field::kGraph) ? Kind::Graph
                                           : Kind::Other;
    default: {
      using namespace tensor_field;
      return is(kRawData, kFloatData, kDoubleData, kInt32Data, kInt64Data, kUInt64Data) ? Kind::Elements
                                                                                        : Kind::Other;
    }
  }
}

struct Walk {
  void visit(std::string_view message, Kind kind, int depth) {
    check(depth <= kMaxNesting, "{} nests subgraphs deeper than the limit of {}", label, kMaxNesting);
    Fields fields(message);
    for (fetch(message.substr(0, kLongestFieldHeader)); fields.next();
         fetch(fields.rest().substr(0, kLongestFieldHeader))) {
      if (!fields.has_length()) continue;
      const Kind inner = kind_of(kind, fields.number());
      const std::string_view content = fields.bytes();
      if (inner != Kind::Elements && inner != Kind::Other) {
        check(++parts <= kMostParts, "{} has more nodes, attributes and tensors than the limit of {}", label,
              kMostParts);
      }
      if (inner != Kind::Elements && inner != Kind::Part && inner != Kind::Other) {
        visit(content, inner, depth + (kind == Kind::Attribute && inner == Kind::Graph ? 1 : 0));
      } else if (inner != Kind::Elements || content.size() <= kLongestListRead) {
        fetch(content);
      }
    }
  }

  Source::Fetch fetch;
  const std::string& label;
  int64_t parts = 0;
};

}  // namespace

void scan_skeleton(const Source& source, FunctionRef<void(std::string_view)> parser) {
  source.skim([&](std::string_view file, Source::Fetch fetch) {
    Walk{fetch, source.label()}.visit(file, Kind::Model, 0);
    parser(file);
  });
}

}  // namespace axil::onnx
