#include "output/classes.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.h"
#include "output/terminal.h"
#include "output/text.h"
#include "system/streams.h"

namespace axil::cli {
namespace {

/// The number of classes in [C], [N, C], [N, C, 1, 1] and the like, or 0 for any other tensor.
int64_t class_count(const Tensor& scores) {
  if (scores.rank() == 0 || scores.size() == 0 || scores.dtype() == DType::String) return 0;
  const int64_t classes = scores.rank() == 1 ? scores.size() : scores.size() / scores.dim(0);
  return scores.rank() == 1 || std::ranges::count(scores.shape(), classes) > 0 ? classes : 0;
}

bool are_probabilities(std::span<const double> scores) {
  return std::ranges::all_of(scores, [](double score) { return score >= 0 && score <= 1; }) &&
         std::abs(std::accumulate(scores.begin(), scores.end(), 0.0) - 1) < 0.01;
}

void print_ranking(std::span<const double> scores, int64_t count, const std::vector<std::string>& labels) {
  const bool probabilities = are_probabilities(scores);
  Table table({{}, {.right = true}, {Style::Accent}});
  for (const size_t index : best_classes(scores, count)) {
    const double score = scores[index];
    table.add({labels.empty() ? str("class {}", index) : escape(labels[index]),
               probabilities ? percent(score) : str("{:.4f}", score), probabilities ? bar(score, 24) : ""});
  }
  table.print();
}

}  // namespace

std::vector<std::string> read_labels(const std::string& path) {
  const SourcePtr source = open_input(path);
  std::vector<std::string> labels =
      labels_of(decode_text(source->head(source->size()), source->label()), source->label());
  check(!labels.empty(), "{} has no labels", source->label());
  return labels;
}

std::vector<size_t> best_classes(std::span<const double> scores, int64_t count) {
  const auto merit = [&](size_t index) { return std::isnan(scores[index]) ? -INFINITY : scores[index]; };
  std::vector<size_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), merit);
  order.resize(std::min(order.size(), static_cast<size_t>(count)));
  return order;
}

std::vector<NamedArray> class_scores(const std::vector<NamedArray>& outputs,
                                     const std::vector<std::string>& labels) {
  // Beside scores, integer outputs are classes that the model has picked.
  const bool has_floats =
      std::ranges::any_of(outputs, [](const NamedArray& output) { return is_float(output.tensor.dtype()); });
  std::vector<NamedArray> found;
  std::vector<std::string> passed_over;
  for (const auto& [name, tensor] : outputs) {
    const int64_t classes = has_floats && !is_float(tensor.dtype()) ? 0 : class_count(tensor);
    if (classes == 0 || (!labels.empty() && classes != std::ssize(labels))) {
      passed_over.push_back(str("{} is {}", quote(name), shape_text(tensor.shape())));
    } else {
      found.push_back({name, tensor.reshape({tensor.size() / classes, classes})});
    }
  }
  if (!found.empty()) return found;
  check(labels.empty(), "there are {} labels, one on each line, but no output has that many classes: {}",
        labels.size(), join(passed_over));
  fail("--top needs an output with one score for each class, but {}", join(passed_over));
}

void print_classes(const std::vector<NamedArray>& outputs, int64_t count,
                   const std::vector<std::string>& labels) {
  for (const auto& [name, scores] : class_scores(outputs, labels)) {
    for (int64_t sample = 0; sample < scores.dim(0); ++sample) {
      print_heading(escape(name), scores.dim(0) > 1 ? str("sample {}", sample) : "");
      print_ranking(scores.slice(0, sample, 1).to_vector<double>(), count, labels);
    }
  }
}

}  // namespace axil::cli
