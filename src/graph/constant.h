#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>

#include "axil/tensor.h"
#include "base/source.h"

namespace axil::ir {

class Constant;
struct Folding;
using ConstantPtr = std::shared_ptr<const Constant>;

/// A tensor that does not depend on the inputs. A large one is a recipe, not data: it is read or computed
/// each time that it is loaded, so weights can stream from the file into their packed form.
class Constant {
 public:
  /// Up to this many elements are held in memory, where shape rules and rewrites may look at them freely.
  static constexpr int64_t kSmall = 256;

  static ConstantPtr of(const Tensor& tensor);
  /// Row-major little-endian elements at `offset`. Types narrower than a byte are packed, low bits first.
  static ConstantPtr stored(SourcePtr source, uint64_t offset, DType dtype, Shape shape);
  /// Whatever else a file holds. A small one is computed at once.
  static ConstantPtr computed(DType dtype, Shape shape, std::function<Tensor()> compute);
  /// The result of an operator on other constants. One that is small, or whose recipe is long, is computed at
  /// once.
  static ConstantPtr folded(Folding folding);

  Constant(const Constant&) = delete;
  Constant& operator=(const Constant&) = delete;
  ~Constant() { delete kept_.load(); }

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int64_t size() const { return element_count(shape_); }
  /// The recipes that a load runs, its own included.
  int64_t effort() const { return effort_; }
  /// The operator behind a recipe, if that is how it was made. Otherwise null.
  const Folding* folding() const { return folding_.get(); }

  /// Whether it is large and no longer tells what it was folded from.
  bool has_lost_recipe() const { return has_lost_recipe_; }

  /// Dense, and not to be written to.
  Tensor load() const;
  /// The element at this row-major position, if it can be had without loading the rest.
  std::optional<double> peek(int64_t position) const;
  /// Loads it for good, so that it no longer needs its file.
  const Tensor& keep() const;

 private:
  Constant(DType dtype, Shape shape) : dtype_(dtype), shape_(std::move(shape)) {}

  DType dtype_;
  Shape shape_;
  mutable std::atomic<const Tensor*> kept_ = nullptr;
  std::function<Tensor()> compute_;
  SourcePtr source_;  // with the elements of a large one at `offset_`, if they are stored as they are
  uint64_t offset_ = 0;
  std::shared_ptr<const Folding> folding_;
  int64_t effort_ = 0;
  bool has_lost_recipe_ = false;
};

}  // namespace axil::ir
