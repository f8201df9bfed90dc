#include <map>
#include <tuple>

#include "base/error.h"
#include "formats/nd4j/flat.h"
#include "formats/nd4j/nd4j.h"
#include "ui_log_generated.h"

namespace axil::nd4j {
namespace {

flatbuffers::Offset<flatbuffers::Vector<uint32_t>> write_texts(flatbuffers::FlatBufferBuilder& to,
                                                               const std::vector<std::string>& texts) {
  return {to.CreateVectorOfStrings(texts).o};
}

using flatbuffers::FlatBufferBuilder;
using flatbuffers::Offset;

/// An empty text is left out, as ND4J leaves it.
Offset<flatbuffers::String> optional_text(FlatBufferBuilder& to, const std::string& text) {
  return text.empty() ? 0 : to.CreateString(text);
}

Offset<fb::LogVariable> write_variable(FlatBufferBuilder& to, const UiVariable& variable) {
  const Tensor& value = variable.constant_value;
  const bool has_value =
      value.dtype() != DType::String && to_element_type(value.dtype()) != fb::ElementType::Unstated;
  // In braces, so that the order of the bytes does not depend on the compiler.
  const std::tuple fields{to.CreateString(variable.name),
                          static_cast<fb::VariableKind>(variable.kind),
                          to_element_type(variable.dtype),
                          variable.shape ? to.CreateVector(*variable.shape) : 0,
                          write_texts(to, variable.control_deps),
                          optional_text(to, variable.output_of_op),
                          write_texts(to, variable.inputs_for_op),
                          write_texts(to, variable.control_deps_for_op),
                          write_texts(to, variable.control_deps_for_var),
                          optional_text(to, variable.ui_label_extra),
                          has_value ? write_array(to, value) : 0};
  return std::apply(fb::CreateLogVariable, std::tuple_cat(std::tie(to), fields));
}

Offset<fb::Structure> write_structure(FlatBufferBuilder& to, const UiLog& log) {
  std::vector<Offset<fb::LogVariable>> variables;
  variables.reserve(log.variables.size());
  for (const UiVariable& variable : log.variables) variables.push_back(write_variable(to, variable));
  std::vector<Offset<fb::LogOp>> ops;
  for (const UiOp& op : log.ops) {
    const std::tuple fields{to.CreateString(op.name),         to.CreateString(op.op_name),
                            write_texts(to, op.inputs),       write_texts(to, op.outputs),
                            write_texts(to, op.control_deps), optional_text(to, op.ui_label_extra)};
    ops.push_back(std::apply(fb::CreateLogOp, std::tuple_cat(std::tie(to), fields)));
  }
  const auto inputs = write_texts(to, log.inputs);
  const auto outputs = write_texts(to, log.outputs);
  const auto variable_list = to.CreateVector(variables);
  return fb::CreateStructure(to, inputs, outputs, variable_list, to.CreateVector(ops));
}

Offset<fb::Histogram> write_histogram(FlatBufferBuilder& to, const UiHistogram& histogram) {
  const auto bins = std::ssize(histogram.counts);
  const auto counts = write_array(to, Tensor::of({bins}, histogram.counts));
  if (histogram.lower.empty() && histogram.upper.empty()) {
    return fb::CreateHistogram(to, fb::Binning::Categories, bins, 0, counts,
                               write_texts(to, histogram.labels));
  }
  check(std::ssize(histogram.lower) == bins && std::ssize(histogram.upper) == bins,
        "histogram {} needs two bounds for each of its {} bins", quote(histogram.name), bins);
  std::vector<double> bounds = histogram.lower;
  bounds.insert(bounds.end(), histogram.upper.begin(), histogram.upper.end());
  return fb::CreateHistogram(to, fb::Binning::Custom, bins, write_array(to, Tensor::of({2, bins}, bounds)),
                             counts);
}

class LogWriter {
 public:
  std::string write(const UiLog& log) && {
    content_.Finish(write_structure(content_, log));
    add_frame(fb::CreateInfoHeader(header_, fb::InfoKind::Structure));
    add_frame(fb::CreateInfoHeader(header_, fb::InfoKind::StartOfEvents));
    for (const UiScalar& scalar : log.scalars) {
      const int32_t name = index_of(scalar);
      content_.Finish(write_array(content_, Tensor::scalar(scalar.value)));
      add_event(fb::EventKind::Scalar, name, scalar);
    }
    for (const UiHistogram& histogram : log.histograms) {
      const int32_t name = index_of(histogram);
      content_.Finish(write_histogram(content_, histogram));
      add_event(fb::EventKind::Histogram, name, histogram);
    }
    return std::move(file_);
  }

 private:
  /// Defines the event's name, if this is its first use.
  int32_t index_of(const UiEvent& event) {
    const auto [entry, is_new] = names_.try_emplace(event.name, static_cast<int32_t>(names_.size()));
    if (is_new) {
      content_.Finish(fb::CreateEventName(content_, entry->second, content_.CreateString(event.name)));
      add_event(fb::EventKind::Name, -1, {.timestamp = event.timestamp});
    }
    return entry->second;
  }

  void add_event(fb::EventKind kind, int32_t name, const UiEvent& event) {
    add_frame(fb::CreateEventHeader(header_, kind, name, event.timestamp, event.iteration, event.epoch));
  }

  /// With whatever `content_` holds.
  template <class Header>
  void add_frame(Offset<Header> header) {
    header_.Finish(header);
    for (const FlatBufferBuilder* part : {&header_, &content_}) {
      const uint32_t length = __builtin_bswap32(part->GetSize());
      file_.append(reinterpret_cast<const char*>(&length), sizeof length);
    }
    for (FlatBufferBuilder* part : {&header_, &content_}) {
      if (part->GetSize() > 0)
        file_.append(reinterpret_cast<const char*>(part->GetBufferPointer()), part->GetSize());
      part->Clear();
    }
  }

  FlatBufferBuilder header_;
  FlatBufferBuilder content_;
  std::map<std::string, int32_t> names_;
  std::string file_;
};

}  // namespace

std::string serialize_log(const UiLog& log) { return LogWriter().write(log); }

}  // namespace axil::nd4j
