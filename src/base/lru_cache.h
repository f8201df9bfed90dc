#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <list>
#include <optional>
#include <utility>

#include "base/brief_lock.h"

namespace axil {

/// The few values that were used last, for any number of threads. No lock is held while a value is made or
/// destroyed: threads that miss at once each make it, and so none waits for one that a fork has left behind.
template <class Key, class Value>
class LruCache {
 public:
  explicit LruCache(size_t most_entries, size_t most_bytes = SIZE_MAX)
      : most_entries_(most_entries), most_bytes_(most_bytes) {}

  std::optional<Value> find(const Key& key) {
    const auto lock = brief_lock(this);
    const auto hit = std::ranges::find(entries_, key, &Entry::key);
    if (hit == entries_.end()) return std::nullopt;
    entries_.splice(entries_.begin(), entries_, hit);
    return hit->value;
  }

  /// `bytes` is what the value keeps alive. One that is too large for the cache evicts nothing.
  void add(Key key, Value value, size_t bytes = 0) {
    if (bytes > most_bytes_) return;
    std::list<Entry> outside;
    outside.push_back({std::move(key), std::move(value), bytes});
    const auto lock = brief_lock(this);
    entries_.splice(entries_.begin(), outside);
    bytes_ += bytes;
    while (entries_.size() > most_entries_ || bytes_ > most_bytes_) {
      bytes_ -= entries_.back().bytes;
      outside.splice(outside.end(), entries_, std::prev(entries_.end()));
    }
  }

 private:
  struct Entry {
    Key key;
    Value value;
    size_t bytes;
  };

  size_t most_entries_;
  size_t most_bytes_;
  size_t bytes_ = 0;
  std::list<Entry> entries_;  // the latest first
};

}  // namespace axil
