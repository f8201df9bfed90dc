#include "formats/onnx/export/draft.h"

#include <algorithm>

namespace axil::onnx {

Attribute::Attribute(std::string key, int64_t value)
    : AttributeProto{.name = std::move(key), .type = AttributeType::Int, .integers = {value}} {}
Attribute::Attribute(std::string key, double value)
    : AttributeProto{
          .name = std::move(key), .type = AttributeType::Float, .reals = {static_cast<float>(value)}} {}
Attribute::Attribute(std::string key, std::string value)
    : AttributeProto{.name = std::move(key), .type = AttributeType::String, .texts = {std::move(value)}} {}
Attribute::Attribute(std::string key, std::vector<int64_t> values)
    : AttributeProto{.name = std::move(key), .type = AttributeType::Ints, .integers = std::move(values)} {}
Attribute::Attribute(std::string key, std::vector<float> values)
    : AttributeProto{.name = std::move(key), .type = AttributeType::Floats, .reals = std::move(values)} {}
Attribute::Attribute(std::string key, Names values)
    : AttributeProto{.name = std::move(key), .type = AttributeType::Strings, .texts = std::move(values)} {}
Attribute::Attribute(std::string key, const Tensor& value)
    : AttributeProto{
          .name = std::move(key),
          .type = AttributeType::Tensor,
          .tensor = std::make_shared<const TensorProto>(TensorProto{{}, ir::Constant::of(value)})} {}
Attribute::Attribute(std::string key, GraphProto body)
    : AttributeProto{.name = std::move(key),
                     .type = AttributeType::Graph,
                     .graph = std::make_shared<const GraphProto>(std::move(body))} {}
Attribute::Attribute(std::string key, TypeProto value)
    : AttributeProto{.name = std::move(key),
                     .type = AttributeType::Type,
                     .type_proto = std::make_shared<const TypeProto>(std::move(value))} {}

std::string NamePool::claim(const std::string& name) {
  return reserved_.contains(name) && taken_.insert(name).second ? name : fresh(name);
}

std::string NamePool::fresh(const std::string& hint) {
  std::string name = hint;
  while (name.empty() || reserved_.contains(name) || taken_.contains(name))
    name = str("{}_{}", hint, ++last_suffix_[hint]);
  taken_.insert(name);
  return name;
}

int64_t Draft::version_of(std::string_view domain) const {
  const auto found = source_.find(domain);
  return std::max<int64_t>(domain == kMlDomain ? 3 : 1, found != source_.end() ? found->second : 0);
}

void Draft::need(int64_t least, std::string_view what) const {
  if (opset() < least) throw NeedsOpset(str("{} needs opset {} or newer", what, least), least);
}

void Draft::need(DType dtype) const {
  const auto first_opset = [&]() -> int64_t {
    using enum DType;
    if (dtype == Int2 || dtype == UInt2) return 25;
    if (dtype == Float8E8M0) return 24;
    if (dtype == Float4E2M1) return 23;
    if (dtype == Int4 || dtype == UInt4) return 21;
    if (dtype == BFloat16) return 22;  // Where the last operators learnt of it.
    return is_float(dtype) && bits_of(dtype) == 8 ? 19 : 0;
  };
  if (opset() < first_opset()) need(first_opset(), "element type " + to_string(dtype));
}

std::string Draft::initializer(const ir::ConstantPtr& constant, const std::string& name) {
  need(constant->dtype());
  const auto add = [&](std::string given) {
    return initializers.emplace_back(TensorProto{std::move(given), constant}).name;
  };
  if (!name.empty()) return add(value_names.claim(name));
  if (constant->size() > ir::Constant::kSmall || constant->dtype() == DType::String) {
    return add(value_names.fresh("weights"));
  }
  const Tensor tensor = constant->load();
  std::string content = str("{}{}", tensor.dtype(), tensor.shape());
  content.append(reinterpret_cast<const char*>(tensor.bytes()), tensor.byte_size());
  std::string& known = shared_[content];
  if (known.empty()) known = add(value_names.fresh("constant"));
  return known;
}

std::string Draft::integers(const std::vector<int64_t>& values) {
  return initializer(ir::Constant::of(Tensor::of({std::ssize(values)}, values)));
}

const std::string& Draft::spelling(const Dim& dim) {
  for (std::string text = dim.as_symbol() != nullptr ? *dim.as_symbol() : to_string(dim);;
       text = str("({})", text)) {
    const auto entry = spellings_.emplace(text, dim).first;
    if (entry->second == dim) return entry->first;
  }
}

TypeProto Draft::describe(const Type& type) {
  need(type.dtype);
  if (type.optional) need(16, "an optional value");
  TypeProto described{type.dtype, std::nullopt, type.sequence, type.optional};
  if (!type.shape) return described;
  described.shape.emplace();
  for (const Dim& size : *type.shape) {
    described.shape->push_back(size.is_constant() ? TypeProto::Size{size.value()}
                                                  : TypeProto::Size{-1, spelling(size)});
  }
  return described;
}

void Block::add(NodeProto node, const ir::Types& types) {
  node.name = draft_.node_names.fresh(node.name.empty() ? node.op : node.name);
  if (!node.domain.empty()) draft_.opsets.emplace(node.domain, draft_.version_of(node.domain));
  while (!node.inputs.empty() && node.inputs.back().empty() && node.op != "Loop") node.inputs.pop_back();
  for (size_t i = 0; i < types.size(); ++i) {
    if (types[i].dtype == DType::Undefined || node.outputs[i].empty()) continue;
    proto_.value_infos.push_back({node.outputs[i], draft_.describe(types[i])});
  }
  proto_.nodes.push_back(std::move(node));
}

std::string Block::add(std::string op, Names inputs, const Type& type, const AttributeList& attributes) {
  std::string output = draft_.value_names.fresh(op);
  add({.op = std::move(op),
       .inputs = std::move(inputs),
       .outputs = {output},
       .attributes = {attributes.begin(), attributes.end()}},
      {type});
  return output;
}

}  // namespace axil::onnx
