// Counts and times, in Prometheus's text format.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "serve/limits.h"

namespace axil::cli::serve {

class Histogram {
 public:
  /// `bounds` rise, and must outlive this.
  explicit Histogram(std::span<const double> bounds) : bounds_(bounds), counts_(bounds.size() + 1) {}

  void observe(double value);
  std::string lines(std::string_view name, std::string_view labels) const;

 private:
  std::span<const double> bounds_;
  std::vector<uint64_t> counts_;  // each of its own bucket alone
  double sum_ = 0;
};

/// One answer to a scrape. The lines of a metric stand together, in whichever order they were added.
class Exposition {
 public:
  void counter(std::string_view name, std::string_view help, std::string_view labels, uint64_t value);
  void gauge(std::string_view name, std::string_view help, std::string_view labels, uint64_t value);
  void histogram(std::string_view name, std::string_view help, std::string_view labels,
                 const Histogram& values);

  std::string text() const;

 private:
  std::string& family(std::string_view name, std::string_view type, std::string_view help);

  std::map<std::string, std::string, std::less<>> families_;
};

/// What has happened to one model, through all its reloads. Threads may share it.
class ModelMetrics {
 public:
  explicit ModelMetrics(std::string_view model);

  void count_request(int status, Seconds time);
  void count_wait(Seconds time);
  void count_run(int64_t samples);
  void count_reload(bool has_worked);

  void report(bool is_ready, size_t queue_length, Exposition& out) const;

 private:
  std::string label_;
  mutable std::mutex mutex_;
  std::map<int, uint64_t> requests_{{200, 0}};  // by status
  Histogram latency_;
  Histogram waits_;
  Histogram batches_;
  uint64_t reloads_ = 0;
  uint64_t failed_reloads_ = 0;
};

}  // namespace axil::cli::serve
