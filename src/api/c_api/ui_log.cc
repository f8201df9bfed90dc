#include "axil/c/ui_log.h"

#include "api/c_api/handles.h"
#include "api/c_api/structs.h"
#include "axil/ui_log.h"

using namespace axil;
using namespace axil::c_api;

namespace {

static_assert(AXIL_UI_ARRAY == static_cast<int>(UiVariable::Kind::Array) &&
              AXIL_UI_TENSOR_LIST == static_cast<int>(UiVariable::Kind::TensorList));

// From a log that the pool keeps, to C.

axil_type type_struct(const UiVariable& from, Pool& pool) {
  const auto dtype = static_cast<axil_dtype>(from.dtype);
  if (!from.shape) return {nullptr, dtype};
  const auto convert = [](int64_t size) { return axil_size{nullptr, size < 0 ? int64_t{AXIL_ANY} : size}; };
  return {&pool.keep(axil_shape{pool.array(*from.shape, convert), from.shape->size()}), dtype};
}

axil_ui_variable variable_struct(const UiVariable& from, Pool& pool) {
  const Tensor& value = from.constant_value;
  return {.name = from.name.c_str(),
          .kind = static_cast<int32_t>(from.kind),
          .type = type_struct(from, pool),
          .output_of_op = from.output_of_op.c_str(),
          .inputs_for_op = pool.texts(from.inputs_for_op),
          .control_deps = pool.texts(from.control_deps),
          .control_deps_for_op = pool.texts(from.control_deps_for_op),
          .control_deps_for_var = pool.texts(from.control_deps_for_var),
          .ui_label_extra = from.ui_label_extra.c_str(),
          .constant_value = value.defined() ? &pool.keep(axil_tensor{value.clone()}) : nullptr};
}

axil_ui_op op_struct(const UiOp& from, Pool& pool) {
  return {from.name.c_str(),        from.op_name.c_str(),          pool.texts(from.inputs),
          pool.texts(from.outputs), pool.texts(from.control_deps), from.ui_label_extra.c_str()};
}

axil_ui_event event_struct(const UiEvent& from) {
  return {from.name.c_str(), from.timestamp, from.iteration, from.epoch};
}

axil_ui_scalar scalar_struct(const UiScalar& from) { return {event_struct(from), from.value}; }

axil_ui_histogram histogram_struct(const UiHistogram& from, Pool& pool) {
  return {.event = event_struct(from),
          .counts = {from.counts.data(), from.counts.size()},
          .lower = {from.lower.data(), from.lower.size()},
          .upper = {from.upper.data(), from.upper.size()},
          .labels = pool.texts(from.labels)};
}

axil_ui_log log_struct(const UiLog& from, Pool& pool) {
  return {
      .inputs = pool.texts(from.inputs),
      .outputs = pool.texts(from.outputs),
      .variables = pool.array(from.variables, [&](const auto& each) { return variable_struct(each, pool); }),
      .variable_count = from.variables.size(),
      .ops = pool.array(from.ops, [&](const auto& each) { return op_struct(each, pool); }),
      .op_count = from.ops.size(),
      .scalars = pool.array(from.scalars, scalar_struct),
      .scalar_count = from.scalars.size(),
      .histograms =
          pool.array(from.histograms, [&](const auto& each) { return histogram_struct(each, pool); }),
      .histogram_count = from.histograms.size(),
      .unfinished = from.unfinished};
}

// From C.

std::string text_of(const char* text) { return text != nullptr ? text : ""; }

std::vector<std::string> texts_of(const axil_texts& from) {
  std::vector<std::string> texts;
  for (const char* text : given(from.items, from.count, "items")) texts.push_back(text_of(text));
  return texts;
}

std::vector<double> reals_of(const axil_reals& from) {
  const std::span reals = given(from.items, from.count, "items");
  return {reals.begin(), reals.end()};
}

std::optional<Shape> numbers_of(const TensorType& type) {
  if (!type.shape()) return std::nullopt;
  Shape shape;
  for (const TensorType::Size& size : *type.shape()) {
    const auto* number = std::get_if<int64_t>(&size);
    shape.push_back(number ? *number : -1);
  }
  return shape;
}

UiVariable variable_of(const axil_ui_variable& from) {
  check(from.kind >= AXIL_UI_VARIABLE && from.kind <= AXIL_UI_TENSOR_LIST, "{} is not a kind of variable",
        from.kind);
  const TensorType type = from_struct(from.type);
  return {.name = text_of(from.name),
          .kind = static_cast<UiVariable::Kind>(from.kind),
          .dtype = type.dtype(),
          .shape = numbers_of(type),
          .output_of_op = text_of(from.output_of_op),
          .inputs_for_op = texts_of(from.inputs_for_op),
          .control_deps = texts_of(from.control_deps),
          .control_deps_for_op = texts_of(from.control_deps_for_op),
          .control_deps_for_var = texts_of(from.control_deps_for_var),
          .ui_label_extra = text_of(from.ui_label_extra),
          .constant_value = from.constant_value ? from.constant_value->tensor : Tensor()};
}

UiEvent event_of(const axil_ui_event& from) {
  return {text_of(from.name), from.timestamp, from.iteration, from.epoch};
}

UiLog log_of(const axil_ui_log& from) {
  UiLog log{.inputs = texts_of(from.inputs), .outputs = texts_of(from.outputs)};
  for (const axil_ui_variable& variable : given(from.variables, from.variable_count, "variables")) {
    log.variables.push_back(variable_of(variable));
  }
  for (const axil_ui_op& op : given(from.ops, from.op_count, "ops")) {
    log.ops.push_back({text_of(op.name), text_of(op.op_name), texts_of(op.inputs), texts_of(op.outputs),
                       texts_of(op.control_deps), text_of(op.ui_label_extra)});
  }
  for (const axil_ui_scalar& scalar : given(from.scalars, from.scalar_count, "scalars")) {
    log.scalars.push_back({event_of(scalar.event), scalar.value});
  }
  for (const axil_ui_histogram& histogram : given(from.histograms, from.histogram_count, "histograms")) {
    log.histograms.push_back({event_of(histogram.event), reals_of(histogram.counts),
                              reals_of(histogram.lower), reals_of(histogram.upper),
                              texts_of(histogram.labels)});
  }
  return log;
}

}  // namespace

axil_error* axil_ui_log_read(const char* path, axil_ui_log** log) {
  return create_struct(
      log, [&](Pool& pool) { return log_struct(pool.keep(read_ui_log(given(path, "path"))), pool); });
}

axil_error* axil_graph_to_ui_log(const axil_graph* graph, axil_ui_log** log) {
  return create_struct(
      log, [&](Pool& pool) { return log_struct(pool.keep(to_ui_log(given(graph, "graph")->graph)), pool); });
}

axil_error* axil_ui_log_write(const axil_ui_log* log, const char* path) {
  return guarded([&] { write_ui_log(given(path, "path"), log_of(*given(log, "log"))); });
}

void axil_ui_log_free(axil_ui_log* log) { free_struct(log); }
