// A UI log is a run of frames: two big-endian lengths, then a header and a content, each a FlatBuffer.
#include <cstring>
#include <map>
#include <optional>

#include "base/error.h"
#include "formats/nd4j/flat.h"
#include "formats/nd4j/nd4j.h"
#include "ui_log_generated.h"

namespace axil::nd4j {
namespace {

constexpr size_t kLengthsSize = 8;
/// A header is a handful of numbers and at most the name of a loop.
constexpr size_t kLongestHeader = 1 << 16;

size_t length_at(std::string_view bytes, size_t offset) {
  uint32_t length = 0;
  std::memcpy(&length, bytes.data() + offset, sizeof length);
  return __builtin_bswap32(length);
}

/// Copies, since a frame may lie at any offset.
struct Frame {
  std::string header;
  std::string content;
};

/// Takes a frame off the front of `rest`, unless that ends too soon.
std::optional<Frame> take_frame(std::string_view& rest) {
  if (rest.size() < kLengthsSize) return {};
  const size_t header = length_at(rest, 0);
  const size_t content = length_at(rest, 4);
  check(header <= kLongestHeader && content <= INT32_MAX, "its lengths are impossible");
  if (header + content > rest.size() - kLengthsSize) return {};
  Frame frame{std::string(rest.substr(kLengthsSize, header)),
              std::string(rest.substr(kLengthsSize + header, content))};
  rest.remove_prefix(kLengthsSize + header + content);
  return frame;
}

template <class Table>
const Table& root(const std::string& bytes) {
  const auto* table = verified<Table>(bytes);
  check(table != nullptr, "it is not a sound FlatBuffer");
  return *table;
}

UiVariable read_variable(const fb::LogVariable& from, Copier& copy) {
  const int kind = static_cast<int>(from.kind());
  check(kind >= 0 && kind <= static_cast<int>(UiVariable::Kind::TensorList), "a variable is of kind {}",
        kind);
  UiVariable variable{.name = copy.text(from.name()),
                      .kind = static_cast<UiVariable::Kind>(kind),
                      .dtype = to_dtype(from.element_type()),
                      .output_of_op = copy.text(from.output_of_op()),
                      .inputs_for_op = copy.texts(from.inputs_for_op()),
                      .control_deps = copy.texts(from.control_deps()),
                      .control_deps_for_op = copy.texts(from.control_deps_for_op()),
                      .control_deps_for_var = copy.texts(from.control_deps_for_var()),
                      .ui_label_extra = copy.text(from.label())};
  if (from.shape() != nullptr) variable.shape = copy.numbers<int64_t>(from.shape());
  if (from.constant() != nullptr) variable.constant_value = copy.tensor(*from.constant());
  return variable;
}

std::vector<double> reals(const fb::Array* array, Copier& copy) {
  return array == nullptr ? std::vector<double>() : copy.tensor(*array).to_vector<double>();
}

class LogReader {
 public:
  UiLog read(std::string_view file) && {
    for (std::string_view rest = file; !rest.empty() && !log_.unfinished;) {
      const size_t offset = file.size() - rest.size();
      try {
        const std::optional<Frame> frame = take_frame(rest);
        if (frame) in_events_ ? add_event(*frame) : add_info(*frame);
        log_.unfinished = !frame;
      } catch (const Error& error) {
        fail("the record at byte {} is damaged: {}", offset, error.what());
      }
    }
    return std::move(log_);
  }

 private:
  void add_info(const Frame& frame) {
    const fb::InfoKind kind = root<fb::InfoHeader>(frame.header).kind();
    in_events_ = kind == fb::InfoKind::StartOfEvents;
    if (kind != fb::InfoKind::Structure) return;
    const auto& structure = root<fb::Structure>(frame.content);
    Copier copy(frame.content);
    log_ = {.inputs = copy.texts(structure.inputs()), .outputs = copy.texts(structure.outputs())};
    if (structure.variables() != nullptr) {
      for (const fb::LogVariable* variable : *structure.variables())
        log_.variables.push_back(read_variable(*variable, copy));
    }
    if (structure.ops() == nullptr) return;
    for (const fb::LogOp* op : *structure.ops()) {
      log_.ops.push_back({copy.text(op->name()), copy.text(op->op_name()), copy.texts(op->inputs()),
                          copy.texts(op->outputs()), copy.texts(op->control_deps()), copy.text(op->label())});
    }
  }

  /// Events of other kinds are passed over: ND4J declares them, but never writes one.
  void add_event(const Frame& frame) {
    constexpr size_t kLongestName = 1024;  // Every event gets a copy.
    const auto& header = root<fb::EventHeader>(frame.header);
    Copier copy(frame.content);
    if (header.kind() == fb::EventKind::Name) {
      const auto& name = root<fb::EventName>(frame.content);
      names_[name.index()] = copy.text(name.name());
      check(names_[name.index()].size() <= kLongestName, "its name is over the limit of {} bytes",
            kLongestName);
    } else if (header.kind() == fb::EventKind::Scalar) {
      const std::vector<double> values = reals(&root<fb::Array>(frame.content), copy);
      check(values.size() == 1, "a scalar has {} values", values.size());
      log_.scalars.push_back({event(header), values[0]});
    } else if (header.kind() == fb::EventKind::Histogram) {
      add_histogram(event(header), root<fb::Histogram>(frame.content), copy);
    }
  }

  void add_histogram(UiEvent when, const fb::Histogram& from, Copier& copy) {
    UiHistogram histogram{std::move(when), reals(from.counts(), copy)};
    const std::vector<double> ranges = reals(from.ranges(), copy);
    const auto bins = std::ssize(histogram.counts);
    if (from.binning() == fb::Binning::Categories) {
      histogram.labels = copy.texts(from.labels());
    } else if (from.binning() == fb::Binning::Even) {
      check(ranges.size() == 2, "a histogram's range has {} ends", ranges.size());
      const double width = (ranges[1] - ranges[0]) / static_cast<double>(bins);
      for (int64_t bin = 0; bin < bins; ++bin) {
        histogram.lower.push_back(ranges[0] + width * static_cast<double>(bin));
        histogram.upper.push_back(ranges[0] + width * static_cast<double>(bin + 1));
      }
    } else {
      check(std::ssize(ranges) == 2 * bins, "a histogram of {} bins has {} bounds", bins, ranges.size());
      histogram.lower.assign(ranges.begin(), ranges.begin() + bins);
      histogram.upper.assign(ranges.begin() + bins, ranges.end());
    }
    log_.histograms.push_back(std::move(histogram));
  }

  UiEvent event(const fb::EventHeader& header) const {
    const auto name = names_.find(header.name_index());
    check(name != names_.end(), "its name, number {}, has not been defined", header.name_index());
    return {name->second, header.timestamp(), header.iteration(), header.epoch()};
  }

  UiLog log_;
  bool in_events_ = false;
  std::map<int32_t, std::string> names_;
};

}  // namespace

bool is_log(const Source& source) {
  constexpr size_t kLongestFirstHeader = 64;
  const std::string head = source.head(kLengthsSize + kLongestFirstHeader);
  if (head.size() < kLengthsSize || length_at(head, 0) > head.size() - kLengthsSize) return false;
  return verified<fb::InfoHeader>(head.substr(kLengthsSize, length_at(head, 0))) != nullptr;
}

UiLog read_log(const Source& source) {
  check(is_log(source), "{} is not a SameDiff UI log", source.label());
  UiLog log;
  source.scan([&](std::string_view file) {
    try {
      log = LogReader().read(file);
    } catch (const Error& error) {
      fail("{}: {}", source.label(), error.what());
    }
  });
  return log;
}

}  // namespace axil::nd4j
