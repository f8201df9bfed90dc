// The memory of state that a run may update in place.
#pragma once

#include <span>
#include <vector>

#include "axil/tensor.h"

namespace axil::runtime {

/// A tensor with room to grow along one axis.
struct Cache {
  Tensor content;  ///< The leading part of `storage`.
  Tensor storage;  ///< Dense.

  /// With no room to spare.
  static Cache of(const Tensor& dense) { return {dense, dense}; }
};

/// Lends caches to one run. An ops::Append whose input is one of them writes into its storage, and any other
/// gets new memory. Until it is committed, the loan can put back what the run has overwritten.
class CacheLoan {
 public:
  /// Of nothing, for a run without a session.
  CacheLoan() = default;
  explicit CacheLoan(std::span<Cache> caches);
  CacheLoan(const CacheLoan&) = delete;
  CacheLoan& operator=(const CacheLoan&) = delete;
  /// Restores the contents, unless the run was committed.
  ~CacheLoan();

  /// For an input that other nodes read too, which must not see it change.
  void withhold(const Datum& input);
  /// The positions along `axis` that the memory of a result will have, if `past` is to grow to `length`.
  int64_t capacity_for(const Tensor& past, int axis, int64_t length) const;
  /// The memory of that result. If `past` has to move to larger storage, it then refers to the new place.
  Tensor extend(Datum& past, int axis, int64_t length, int threads);
  /// Saves part of a cache before it is overwritten.
  void preserve(const Tensor& part);
  void commit() { saved_.clear(); }

 private:
  struct Saved {
    Tensor place;
    Tensor elements;
  };

  /// Null if the tensor is not on loan.
  Cache* find(const Tensor& tensor) const;

  std::vector<Cache*> lent_;
  std::vector<Saved> saved_;
};

}  // namespace axil::runtime
