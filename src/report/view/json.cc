#include <charconv>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "base/error.h"
#include "report/view/view.h"
#include "shape/postfix.h"

namespace axil::report {
namespace {

using Json = nlohmann::json;

/// Leaves out what is null, empty, false or zero, which is most fields of most nodes.
void put(Json& object, const char* key, Json value) {
  const bool is_blank = value.is_string() ? value.get_ref<const std::string&>().empty() : value.empty();
  if (!is_blank && value != false && value != 0) object[key] = std::move(value);
}

/// For where zero means something.
template <class T>
void put_if_known(Json& object, const char* key, const std::optional<T>& value) {
  if (value) object[key] = *value;
}

/// Six digits are more than the page shows. What is not finite becomes null.
Json rounded(double number) {
  const std::string digits = str("{:.6g}", number);
  std::from_chars(digits.data(), digits.data() + digits.size(), number);
  return number;
}

Json pairs(const ir::Facts& facts) {
  Json list = Json::array();
  for (const auto& [name, value] : facts) list.push_back(Json::array({name, value}));
  return list;
}

std::string type_text(const Type& type) {
  std::string element = type.dtype == DType::Undefined ? "" : to_string(type.dtype);
  if (type.is_tensor()) return element;
  return str("{}{}{}", type.optional ? "optional " : "", element.empty() ? "tensor" : element,
             type.sequence ? " sequence" : "");
}

class Writer {
 public:
  explicit Writer(const View& view) : view_(view) {}

  Json page() && {
    Json page = {{"title", view_.title},
                 {"format", view_.format},
                 {"properties", pairs(view_.properties)},
                 {"problems", view_.problems},
                 {"symbols", list(view_.symbols)},
                 {"constraints", list(view_.constraints)},
                 {"dataSizes", pairs(view_.data_sizes)},
                 {"written", describe(view_.written)},
                 {"curves", list(view_.curves)},
                 {"histograms", list(view_.histograms)}};
    if (view_.run) page["run"] = describe(*view_.run);
    if (view_.flops) page["flops"] = describe(*view_.flops);
    put_if_known(page, "parameters", view_.parameters);
    put_if_known(page, "peakMemory", view_.peak_memory);
    put(page, "profile", view_.profile);
    page["formulas"] = std::move(formulas_);
    return page;
  }

 private:
  template <class T>
  Json list(const std::vector<T>& items) {
    Json described = Json::array();
    for (const T& item : items) described.push_back(describe(item));
    return described;
  }

  size_t add_formula(const std::string& text, const Postfix& postfix) {
    Json tokens = Json::array();
    for (const auto& [kind, word, number] : postfix) {
      using Kind = PostfixToken::Kind;
      tokens.push_back(kind == Kind::Number   ? Json(number)
                       : kind == Kind::Symbol ? Json{{"symbol", word}}
                                              : Json(word));
    }
    formulas_.push_back({{"text", text}, {"postfix", std::move(tokens)}});
    return formulas_.size() - 1;
  }

  Json describe(const Dim& dim) {
    if (dim.is_constant()) return dim.value();
    // A symbol's name may itself look like a formula, so the text alone does not identify one.
    const std::string text = to_string(dim);
    std::vector<std::pair<Dim, size_t>>& namesakes = known_[text];
    for (const auto& [other, index] : namesakes) {
      if (other == dim) return {{"formula", index}};
    }
    return {{"formula", namesakes.emplace_back(dim, add_formula(text, to_postfix(dim))).second}};
  }

  Json describe(const View::Constraint& constraint) {
    Json json = {{"formula", add_formula(constraint.text, constraint.postfix)}, {"cause", constraint.cause}};
    put_if_known(json, "node", constraint.node);
    put(json, "inBranch", constraint.in_branch);
    return json;
  }

  static Json describe(const View::Symbol& symbol) {
    Json json = {{"name", symbol.name}};
    put_if_known(json, "sample", symbol.sample);
    return json;
  }

  static Json describe(const Statistics& statistics) {
    return {{"min", rounded(statistics.min)},   {"max", rounded(statistics.max)},
            {"mean", rounded(statistics.mean)}, {"deviation", rounded(statistics.deviation)},
            {"zeros", statistics.zeros},        {"notFinite", statistics.not_finite},
            {"bins", statistics.bins}};
  }

  Json describe(const Drawing::Tensor& tensor) {
    Json json = {{"name", tensor.name}};
    const Type& type = tensor.type;
    if (type.shape) json["shape"] = list(*type.shape);
    if (type.is_plannable() && type.dtype != DType::String) json["elementBytes"] = size_of(type.dtype);
    if (tensor.stored) json["statistics"] = describe(view_.statistics.at(tensor.stored));
    constexpr std::array kAccesses{"dense", "rows", ""};
    put(json, "access", kAccesses[static_cast<size_t>(tensor.access)]);
    put(json, "quantized", view_.quantized.contains(tensor.stored));
    put(json, "type", type_text(type));
    put(json, "layout", tensor.layout.letters());
    put(json, "label", tensor.label);
    put(json, "elements", tensor.elements);
    put(json, "parameters", tensor.parameters);
    return json;
  }

  Json describe(const Drawing::Node& node) {
    constexpr std::array kKinds{"", "input", "output", "constant"};
    Json json = {{"op", node.op}, {"name", node.name}, {"inputs", node.inputs}, {"outputs", node.outputs}};
    put_if_known(json, "body", node.body);
    put(json, "kind", kKinds[static_cast<size_t>(node.kind)]);
    put(json, "after", node.after);
    put(json, "attributes", pairs(node.attributes));
    put(json, "doc", node.doc);
    put(json, "label", node.label);
    put(json, "problem", node.problem);
    put(json, "flops", describe(node.flops));
    put(json, "seconds", node.seconds);
    put(json, "precomputed", node.precomputed);
    put(json, "origins", node.origins);
    put(json, "view", node.mode == ir::Op::Mode::View);
    put(json, "dynamic", node.mode == ir::Op::Mode::Dynamic);
    put(json, "order", node.order);
    put(json, "axis", node.axis);
    put(json, "step", node.step);
    put(json, "overwrites", node.overwrites);
    return json;
  }

  static Json describe(const Drawing::Body& body) {
    return {{"name", body.name}, {"holder", body.holder}, {"results", body.results}};
  }

  Json describe(const Drawing& drawing) {
    return {
        {"nodes", list(drawing.nodes)}, {"tensors", list(drawing.tensors)}, {"bodies", list(drawing.bodies)}};
  }

  static Json describe(double number) { return rounded(number); }

  Json describe(const View::Curve& curve) {
    Json json = {{"name", curve.name}, {"iterations", curve.iterations}, {"values", list(curve.values)}};
    put(json, "omitted", curve.omitted);
    return json;
  }

  static Json describe(const View::Histogram& histogram) {
    Json json = {{"iteration", histogram.iteration}, {"counts", histogram.counts}};
    put(json, "ranges", histogram.ranges);
    put(json, "labels", histogram.labels);
    return json;
  }

  Json describe(const View::HistogramSeries& series) {
    return {{"name", series.name}, {"histograms", list(series.histograms)}};
  }

  const View& view_;
  Json formulas_ = Json::array();
  std::unordered_map<std::string, std::vector<std::pair<Dim, size_t>>> known_;
};

}  // namespace

std::string to_json(const View& view) {
  std::string safe;
  for (const char character : Writer(view).page().dump(-1, ' ', true, Json::error_handler_t::replace)) {
    if (character == '<') {
      safe += "\\u003c";
    } else {
      safe += character;
    }
  }
  return safe;
}

}  // namespace axil::report
