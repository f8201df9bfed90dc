#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "axil/arrays.h"
#include "base/error.h"
#include "commands/commands.h"
#include "commands/many_files.h"
#include "inputs/file_list.h"
#include "options/input_options.h"
#include "options/model_options.h"
#include "output/classes.h"
#include "output/json.h"
#include "output/terminal.h"
#include "output/text.h"
#include "system/streams.h"

namespace axil::cli {
namespace {

constexpr int64_t kShownElements = 8;
constexpr int64_t kDefaultTop = 5;
constexpr int64_t kDefaultBatch = 16;

/// A model may list one output twice.
std::vector<NamedArray> distinct_arrays(const Outputs& outputs) {
  std::vector<NamedArray> arrays = to_arrays(outputs);
  std::unordered_set<std::string> seen;
  std::erase_if(arrays, [&](const NamedArray& array) { return !seen.insert(array.name).second; });
  return arrays;
}

std::string element_text(const Tensor& element) {
  const DType dtype = element.dtype();
  if (dtype == DType::String) return quote(*element.data<std::string>());
  if (dtype == DType::Bool) return str("{}", element.item<bool>());
  if (is_float(dtype)) return str("{:.5g}", element.item<double>());
  return is_signed(dtype) ? str("{}", element.item<int64_t>()) : str("{}", element.item<uint64_t>());
}

/// `flat` has one axis.
std::string range_text(const Tensor& flat) {
  const std::vector<double> values = flat.to_vector<double>();
  int64_t least = -1, most = -1, numbers = 0;
  double sum = 0;
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    if (std::isnan(values[i])) continue;
    if (least < 0 || values[i] < values[least]) least = i;
    if (most < 0 || values[i] > values[most]) most = i;
    sum += values[i];
    ++numbers;
  }
  if (numbers == 0) return "all NaN";
  return str("min {}  max {}  mean {:.5g}{}", element_text(flat.slice(0, least, 1)),
             element_text(flat.slice(0, most, 1)), sum / static_cast<double>(numbers),
             numbers < flat.size() ? str("  {} NaN", grouped(flat.size() - numbers)) : "");
}

void print_summary(const NamedArray& output) {
  const Tensor flat = output.tensor.reshape({output.tensor.size()});
  print_heading(escape(output.name), str("{} {}", flat.dtype(), shape_text(output.tensor.shape())));
  std::string line;
  for (int64_t i = 0; i < std::min(flat.size(), kShownElements); ++i)
    line += "  " + element_text(flat.slice(0, i, 1));
  const bool shortened = flat.size() > kShownElements;
  if (!line.empty()) print_line(line + (shortened ? "  …" : ""));
  if (shortened && flat.dtype() != DType::String) print_line("  " + range_text(flat), Style::Faint);
}

class Run : public Command {
 public:
  Run() : Command("run", "Run a model on arrays, pictures or rows") {}

  void declare(Arguments& arguments) override {
    inputs_.declare(arguments);
    arguments.flag("--random", "Make up the inputs that have no file", random_);
    arguments.group("Results");
    arguments.option("-o,--out", "OUT.npz", "Save the outputs; - is standard output",
                     [this](const std::string& path) { out_ = path; });
    arguments.option("--top", "K", "Show the K best classes",
                     [this](const std::string& count) { top_ = parse_integer(count, 1); });
    arguments.option("--labels", "FILE", "Names for the classes, one on each line",
                     [this](const std::string& path) { labels_ = path; });
    model_.declare(arguments);
    arguments.group("Many files");
    arguments.rest("PATH", "Files and folders: prints one line of JSON for each file", paths_);
    arguments.option("--list", "FILE", "More of those, one on each line; - is standard input",
                     [this](const std::string& path) { list_ = path; });
    arguments.option("--batch", "N", "The most samples that share a run (default: 16)",
                     [this](const std::string& count) { batch_ = parse_integer(count, 1); });
  }

  Status execute() override { return execute_within({}); }

  /// With many files, the timeout is for the loading, and then for each file.
  Status execute_within(const Interrupt& timeout) override {
    std::optional<Graph> graph;
    std::optional<Batcher> batcher;
    std::optional<Status> status;
    watched(timeout, [&] {
      graph = model_.read();
      batcher.emplace(graph->compile(model_.compile_options()), BatchOptions{.max_batch = batch_});
      classes_ = labels_ ? read_labels(*labels_) : graph->labels();
      if (paths_.empty() && !list_ && !inputs_.has_folder(*graph)) status = run_once(*graph, *batcher);
    });
    return status ? *status : run_many(*graph, *batcher, timeout);
  }

 private:
  Status run_once(const Graph& graph, const Batcher& batcher) const {
    const bool is_piped = out_ && is_standard_output(*out_);
    if (is_piped && (top_ || labels_)) {
      print_error("-o - fills standard output with the arrays, so it cannot show classes too");
      return Status::BadUsage;
    }
    if (out_ && !is_piped) {
      model_.check_spared_by(*out_);
      check_spares(*out_, {labels_.value_or("")});
      check_spares(*out_, inputs_.paths(graph));
    }

    const std::vector<NamedArray> outputs =
        distinct_arrays(run_gathered(batcher, inputs_.gather_with_rows(graph, random_)));
    if (is_piped) {
      write_binary_to_standard_output(to_npz(outputs));
      return Status::Done;
    }
    if (out_) write_npz(*out_, outputs);
    if (top_ || labels_) {
      print_classes(outputs, top_.value_or(kDefaultTop), classes_);
    } else {
      std::ranges::for_each(outputs, print_summary);
    }
    if (out_) print_note(str("Saved to {}.", quote(*out_)));
    return Status::Done;
  }

  Status run_many(const Graph& graph, const Batcher& batcher, const Interrupt& timeout) const {
    if (out_ && !is_standard_output(*out_)) {
      print_error("-o saves one run. For many files, send the lines to a file with >");
      return Status::BadUsage;
    }
    std::vector<std::string> paths = paths_;
    if (list_) std::ranges::copy(read_paths(*list_), std::back_inserter(paths));
    const ManyFiles many = inputs_.many(graph, paths, random_);
    check(!many.files.empty(), "there are no files to run on");
    return run_files(batcher, many, batch_, timeout, [&](const std::string& file, const Outputs& outputs) {
      return top_ || labels_
                 ? classes_json(file, distinct_arrays(outputs), top_.value_or(kDefaultTop), classes_)
                 : outputs_json(file, distinct_arrays(outputs));
    });
  }

  ModelOptions model_;
  InputOptions inputs_;
  bool random_ = false;
  std::optional<std::string> out_;
  std::optional<int64_t> top_;
  std::optional<std::string> labels_;
  std::vector<std::string> classes_;  ///< The labels of --labels, or else the model's own.
  std::vector<std::string> paths_;
  std::optional<std::string> list_;
  int64_t batch_ = kDefaultBatch;
};

}  // namespace

CommandPtr run_command() { return std::make_shared<Run>(); }

}  // namespace axil::cli
