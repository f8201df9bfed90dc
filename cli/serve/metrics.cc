#include "serve/metrics.h"

#include <algorithm>

#include "base/error.h"

namespace axil::cli::serve {
namespace {

constexpr double kTimeBounds[] = {0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05,
                                  0.1,    0.25,    0.5,    1,     2.5,    5,     10,   30,    60};
constexpr double kBatchBounds[] = {1, 2, 4, 8, 16, 32, 64, 128, 256, 1024};

std::string model_label(std::string_view name) {
  std::string label = "model=\"";
  for (const char letter : name) {
    if (letter == '\\' || letter == '"' || letter == '\n') label += '\\';
    label += letter == '\n' ? 'n' : letter;
  }
  return label + '"';
}

std::string sample_line(std::string_view name, std::string_view labels, uint64_t value) {
  return labels.empty() ? str("{} {}\n", name, value) : str("{}{{{}}} {}\n", name, labels, value);
}

}  // namespace

void Histogram::observe(double value) {
  ++counts_[std::ranges::lower_bound(bounds_, value) - bounds_.begin()];
  sum_ += value;
}

std::string Histogram::lines(std::string_view name, std::string_view labels) const {
  std::string text;
  uint64_t count = 0;
  for (size_t i = 0; i < counts_.size(); ++i) {
    count += counts_[i];
    const std::string bound = i < bounds_.size() ? str("{}", bounds_[i]) : "+Inf";
    text += str("{}_bucket{{{},le=\"{}\"}} {}\n", name, labels, bound, count);
  }
  return text + str("{0}_sum{{{1}}} {2}\n{0}_count{{{1}}} {3}\n", name, labels, sum_, count);
}

void Exposition::counter(std::string_view name, std::string_view help, std::string_view labels,
                         uint64_t value) {
  family(name, "counter", help) += sample_line(name, labels, value);
}

void Exposition::gauge(std::string_view name, std::string_view help, std::string_view labels,
                       uint64_t value) {
  family(name, "gauge", help) += sample_line(name, labels, value);
}

void Exposition::histogram(std::string_view name, std::string_view help, std::string_view labels,
                           const Histogram& values) {
  family(name, "histogram", help) += values.lines(name, labels);
}

std::string& Exposition::family(std::string_view name, std::string_view type, std::string_view help) {
  std::string& lines = families_[std::string(name)];
  if (lines.empty()) lines = str("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
  return lines;
}

std::string Exposition::text() const {
  std::string text;
  for (const auto& [name, lines] : families_) text += lines;
  return text;
}

ModelMetrics::ModelMetrics(std::string_view model)
    : label_(model_label(model)), latency_(kTimeBounds), waits_(kTimeBounds), batches_(kBatchBounds) {}

void ModelMetrics::count_request(int status, Seconds time) {
  const std::lock_guard lock(mutex_);
  ++requests_[status];
  // Refusals are quick, and would make a server that is overloaded look fast.
  if (status == 200) latency_.observe(time.count());
}

void ModelMetrics::count_wait(Seconds time) {
  const std::lock_guard lock(mutex_);
  waits_.observe(time.count());
}

void ModelMetrics::count_run(int64_t samples) {
  const std::lock_guard lock(mutex_);
  batches_.observe(static_cast<double>(samples));
}

void ModelMetrics::count_reload(bool has_worked) {
  const std::lock_guard lock(mutex_);
  ++(has_worked ? reloads_ : failed_reloads_);
}

void ModelMetrics::report(bool is_ready, size_t queue_length, Exposition& out) const {
  const std::lock_guard lock(mutex_);
  uint64_t errors = 0;
  for (const auto& [status, count] : requests_) {
    out.counter("axil_requests_total", "Inference requests, by HTTP status.",
                str("{},code=\"{}\"", label_, status), count);
    if (status != 200) errors += count;
  }
  out.counter("axil_request_errors_total", "Inference requests that got no outputs.", label_, errors);
  out.histogram("axil_request_duration_seconds",
                "From a request's first byte until its outputs are ready to send.", label_, latency_);
  out.histogram("axil_queue_duration_seconds", "How long requests have waited to run.", label_, waits_);
  out.gauge("axil_queue_length", "Requests that are waiting to run.", label_, queue_length);
  out.histogram("axil_batch_size", "Samples in each run.", label_, batches_);
  out.gauge("axil_model_ready", "Whether the model is loaded and warmed up.", label_, is_ready ? 1 : 0);
  out.counter("axil_reloads_total", "Changed files that were swapped in.", label_, reloads_);
  out.counter("axil_reload_errors_total", "Changed files that could not be served.", label_, failed_reloads_);
}

}  // namespace axil::cli::serve
