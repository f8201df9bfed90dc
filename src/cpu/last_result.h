#pragma once

#include <memory>

#include "base/brief_lock.h"
#include "base/function_ref.h"

namespace axil::cpu {

/// Keeps a table that an operator made for the sizes of its last run. Copies share it, and so may threads.
template <class Key, class Table>
class LastResult {
 public:
  std::shared_ptr<const Table> get(const Key& key, FunctionRef<Table()> make) const {
    if (const auto lock = brief_lock(kept_.get()); kept_->table && kept_->key == key) return kept_->table;
    const auto table = std::make_shared<const Table>(make());
    Entry replaced{key, table};  // so that the old one is freed outside the lock
    const auto lock = brief_lock(kept_.get());
    std::swap(*kept_, replaced);
    return table;
  }

 private:
  struct Entry {
    Key key;
    std::shared_ptr<const Table> table;
  };

  std::shared_ptr<Entry> kept_ = std::make_shared<Entry>();
};

}  // namespace axil::cpu
