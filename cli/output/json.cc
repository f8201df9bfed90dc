#include "output/json.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "output/classes.h"

namespace axil::cli {
namespace {

using Json = nlohmann::ordered_json;

/// In ASCII, so that no name from a model can steer a terminal.
std::string dump(const Json& json, int indent = 2) {
  return json.dump(indent, ' ', true, Json::error_handler_t::replace);
}

std::string line(const Json& json) { return dump(json, -1); }

/// With no more digits than tell it from its neighbours in `dtype`. JSON has only finite numbers.
Json real(double value, DType dtype) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "Infinity" : "-Infinity";
  return dtype == DType::Float64 ? value : std::stod(str("{}", static_cast<float>(value)));
}

/// Lists within lists, of the next elements of a dense tensor.
template <class T>
Json nest(std::span<const int64_t> shape, const T*& next, DType dtype) {
  if (shape.empty()) {
    if constexpr (std::is_same_v<T, double>) return real(*next++, dtype);
    return *next++;
  }
  Json list = Json::array();
  for (int64_t i = 0; i < shape[0]; ++i) list.push_back(nest(shape.subspan(1), next, dtype));
  return list;
}

template <class T>
Json nest(const Tensor& tensor) {
  const Tensor elements = tensor.cast(dtype_of<T>()).dense();
  const T* next = elements.data<T>();
  return nest(tensor.shape(), next, tensor.dtype());
}

Json describe(const Tensor& tensor) {
  if (tensor.dtype() == DType::String) return nest<std::string>(tensor);
  if (tensor.dtype() == DType::Bool) return nest<bool>(tensor);
  if (is_float(tensor.dtype())) return nest<double>(tensor);
  return is_signed(tensor.dtype()) ? nest<int64_t>(tensor) : nest<uint64_t>(tensor);
}

Json describe(const Dim& dim) { return dim.is_constant() ? Json(dim.value()) : Json(to_string(dim)); }

Json describe(const std::vector<Value>& values) {
  Json list = Json::array();
  for (const Value& value : values) {
    Json shape = value.shape ? Json::array() : Json();
    for (const Dim& dim : value.shape.value_or(Dims())) shape.push_back(describe(dim));
    list.push_back({{"name", value.name},
                    {"dtype", to_string(value.dtype)},
                    {"shape", shape},
                    {"layout", value.layout.defined() ? Json(value.layout.letters()) : Json()},
                    {"sequence", value.sequence},
                    {"optional", value.optional}});
  }
  return list;
}

Json describe(const std::vector<Constraint>& constraints) {
  Json list = Json::array();
  for (const auto& [formula, cause, text, branch] : constraints) {
    list.push_back({{"formula", formula},
                    {"cause", cause},
                    {"text", text},
                    {"branch", branch.empty() ? Json() : Json(branch)}});
  }
  return list;
}

}  // namespace

std::string info_json(const Graph& graph, std::optional<size_t> peak_memory, bool all) {
  Json data_sizes = Json::object();
  for (const auto& [symbol, source] : graph.data_sizes()) data_sizes[symbol] = source;
  Json info = {{"format", graph.format()},
               {"inputs", describe(graph.inputs())},
               {"outputs", describe(graph.outputs())},
               {"constraints", describe(graph.constraints())},
               {"data_constraints", describe(graph.data_constraints())},
               {"data_sizes", data_sizes},
               {"state", graph.state_pairs()},
               {"metadata", graph.metadata()},
               {"takes_masks", graph.takes_masks()},
               {"has_states", graph.has_states()},
               {"unsupported", graph.unsupported()},
               {"parameters", graph.parameter_count()},
               {"flops", describe(graph.flops())},
               {"peak_memory", peak_memory ? Json(*peak_memory) : Json()}};
  if (all) info["values"] = describe(graph.values());
  return dump(info);
}

std::string trace_json(const std::vector<StepTiming>& steps) {
  constexpr double kMicroseconds = 1e6;
  Json events = Json::array();
  for (const StepTiming& step : steps) {
    const Json details = {
        {"detail", step.detail}, {"nodes", step.origins}, {"shape", step.shape}, {"flops", step.flops}};
    events.push_back({{"name", step.op},
                      {"ph", "X"},
                      {"pid", 1},
                      {"tid", 1},
                      {"ts", step.start * kMicroseconds},
                      {"dur", step.seconds * kMicroseconds},
                      {"args", details}});
  }
  return dump({{"traceEvents", events}, {"displayTimeUnit", "ms"}}) + "\n";
}

std::string outputs_json(const std::string& file, const std::vector<NamedArray>& outputs) {
  Json arrays = Json::object();
  for (const auto& [name, tensor] : outputs) arrays[name] = describe(tensor);
  return line({{"file", file}, {"outputs", std::move(arrays)}});
}

std::string classes_json(const std::string& file, const std::vector<NamedArray>& outputs, int64_t count,
                         const std::vector<std::string>& labels) {
  Json top = Json::object();
  for (const auto& [name, scores] : class_scores(outputs, labels)) {
    for (int64_t sample = 0; sample < scores.dim(0); ++sample) {
      const std::vector<double> row = scores.slice(0, sample, 1).to_vector<double>();
      Json best = Json::array();
      for (const size_t index : best_classes(row, count)) {
        best.push_back({{"class", index}, {"score", real(row[index], scores.dtype())}});
        if (!labels.empty()) best.back()["label"] = labels[index];
      }
      top[name].push_back(std::move(best));
    }
  }
  return line({{"file", file}, {"top", std::move(top)}});
}

std::string error_json(const std::string& file, const std::string& message) {
  return line({{"file", file}, {"error", message}});
}

}  // namespace axil::cli
