#pragma once

#include <filesystem>
#include <list>
#include <mutex>
#include <string>

#include "serve/models/scheduler.h"

namespace axil::cli::serve {

/// A name in the server's URLs, and whatever its files held when they were last good.
class ServedModel {
 public:
  ServedModel(std::string name, std::filesystem::path path, int threads, const Limits& limits)
      : name_(std::move(name)),
        path_(std::move(path)),
        metrics_(name_),
        scheduler_(name_, threads, limits, metrics_) {}

  const std::string& name() const { return name_; }
  const std::filesystem::path& path() const { return path_; }
  ModelMetrics& metrics() { return metrics_; }
  Scheduler& scheduler() { return scheduler_; }

  /// Null until the first is ready.
  LoadedModelPtr loaded() const {
    const std::lock_guard lock(mutex_);
    return loaded_;
  }
  void swap_in(LoadedModelPtr loaded) {
    const std::lock_guard lock(mutex_);
    loaded_.swap(loaded);
  }

 private:
  std::string name_;
  std::filesystem::path path_;
  ModelMetrics metrics_;
  mutable std::mutex mutex_;
  LoadedModelPtr loaded_;
  Scheduler scheduler_;
};

using ServedModels = std::list<ServedModel>;

}  // namespace axil::cli::serve
