// An ONNX file: what the importer and the exporter need of each message, with no pointer into the file.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "formats/onnx/schema.h"
#include "graph/constant.h"

namespace axil::ir {
class Importer;
}

namespace axil::onnx {

/// How deep subgraphs, and calls of functions, may lie within each other.
inline constexpr int kMaxNesting = 32;

struct TensorProto {
  std::string name;
  ir::ConstantPtr value;  ///< Null if Axil does not have the element type.
  int64_t type_code = 0;
};

struct TypeProto {
  struct Size {
    int64_t value = -1;  ///< Negative if the file gives no number.
    std::string name;
    std::string denotation;  ///< What the axis means, as in "DATA_BATCH".
  };

  DType dtype = DType::Undefined;
  std::optional<std::vector<Size>> shape;
  bool sequence = false;
  bool optional = false;
  std::string unsupported;  ///< What Axil lacks to hold such a value, as in "opaque type". Empty if nothing.
  DType key = DType::Undefined;  ///< Defined for a map, whose values are of `dtype`.
};

struct ValueInfoProto {
  std::string name;
  TypeProto type;
};

struct GraphProto;

/// A single number or string is held as a list of one.
struct AttributeProto {
  std::string name;
  std::string reference;  ///< In a function: the caller's attribute that this one stands for.
  AttributeType type = AttributeType::Undefined;
  std::vector<int64_t> integers;
  std::vector<float> reals;
  std::vector<std::string> texts;
  std::shared_ptr<const TensorProto> tensor;  ///< Also for a sparse one.
  std::shared_ptr<const GraphProto> graph;
  std::shared_ptr<const TypeProto> type_proto;
};

struct NodeProto {
  std::string op;
  std::string domain;  ///< Empty for the standard one.
  std::string overload;
  std::string name;                 ///< That of its first output, if the file gives none.
  std::vector<std::string> inputs;  ///< Empty where left out.
  std::vector<std::string> outputs;
  std::vector<AttributeProto> attributes;
  std::vector<std::string> captures;  ///< The outer values that its subgraphs use.
  std::string doc;
};

inline std::string qualified_name(const NodeProto& node) {
  return node.domain.empty() ? node.op : node.domain + "." + node.op;
}

struct GraphProto {
  std::vector<NodeProto> nodes;        ///< Each comes after those that it uses.
  std::vector<ValueInfoProto> inputs;  ///< Without those that have an initializer.
  std::vector<ValueInfoProto> outputs;
  std::vector<TensorProto> initializers;
  std::vector<std::string> captures;        ///< The names that it uses but does not define.
  std::vector<ValueInfoProto> value_infos;  ///< Written, but not read: files often have stale ones.
  std::string name;
  std::string metadata;                          ///< The fields that only describe it, still encoded.
  std::vector<ValueInfoProto> defaulted_inputs;  ///< The inputs that have an initializer.
};

/// The version of each domain.
using Opsets = std::map<std::string, int64_t, std::less<>>;

struct FunctionProto {
  GraphProto body;
  Opsets opsets;
  std::vector<AttributeProto> defaults;
};

struct ModelProto {
  GraphProto graph;
  Opsets opsets;
  /// By domain, name and overload.
  std::map<std::tuple<std::string, std::string, std::string>, FunctionProto> functions;
  int64_t ir_version = 0;
  std::string producer;
  std::string producer_version;
  std::string metadata;  ///< The fields that only describe it, still encoded.
  bool has_training_info = false;

  /// The function that a node calls, or null.
  const FunctionProto* callee(const NodeProto& node) const {
    if (functions.empty()) return nullptr;
    const auto found = functions.find({node.domain, node.op, node.overload});
    return found == functions.end() ? nullptr : &found->second;
  }
};

ModelProto parse_model(const SourcePtr& source);
// These throw protozero::exception for malformed bytes.
TypeProto parse_type(std::string_view message);
std::vector<TypeProto::Size> parse_shape(std::string_view message);

/// The file behind an importer, or null if that is not ONNX.
const ModelProto* model_of(const ir::Importer& importer);

/// Sorts the nodes and fills in `captures`. Throws if there is a cycle, or a name is defined twice.
void link(GraphProto& graph);
/// Throws if functions call themselves, or would unfold into more nodes than any real model has.
void check_calls(const ModelProto& model);

/// As in "element type complex64", for a code that dtype_from_code() does not know.
std::string describe_missing_type(int64_t code);

}  // namespace axil::onnx
