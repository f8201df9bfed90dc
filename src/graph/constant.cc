#include "graph/constant.h"

#include <bit>

#include "base/checked.h"
#include "base/rounding.h"
#include "graph/folding.h"
#include "tensor/convert.h"

namespace axil::ir {
namespace {

static_assert(std::endian::native == std::endian::little, "weights are used as files store them");

/// Spreads packed elements out to one byte each, in place and so from the last one down.
void unpack(const Tensor& tensor) {
  const int bits = bits_of(tensor.dtype());
  const int per_byte = 8 / bits;
  std::byte* bytes = tensor.bytes();
  for (int64_t i = tensor.size(); i-- > 0;) {
    bytes[i] = (bytes[i / per_byte] >> (i % per_byte * bits)) & static_cast<std::byte>((1 << bits) - 1);
  }
}

}  // namespace

ConstantPtr Constant::of(const Tensor& tensor) {
  const std::shared_ptr<Constant> constant(new Constant(tensor.dtype(), tensor.shape()));
  constant->kept_ =
      new Tensor(with_canonical_bools(tensor.owner() ? tensor.dense() : tensor.clone()).with_layout({}));
  return constant;
}

ConstantPtr Constant::stored(SourcePtr source, uint64_t offset, DType dtype, Shape shape) {
  check(dtype != DType::String && dtype != DType::Undefined, "{} cannot be stored as raw bytes", dtype);
  const auto bytes =
      static_cast<uint64_t>(divide_up(checked_mul(element_count(shape), 2 * bits_of(dtype)) / 2, 8));
  check(offset <= source->size() && bytes <= source->size() - offset,
        "{} is truncated: it has {} bytes, but {}{} needs {} at offset {}", source->label(), source->size(),
        dtype, shape, bytes, offset);
  auto read = [source, offset, bytes, dtype, shape] {
    Tensor tensor = Tensor::empty(dtype, shape);
    source->read(offset, {tensor.bytes(), bytes});
    if (bits_of(dtype) < 8) unpack(tensor);
    return with_canonical_bools(tensor);
  };
  if (element_count(shape) <= kSmall) return of(read());
  const std::shared_ptr<Constant> constant(new Constant(dtype, std::move(shape)));
  constant->compute_ = std::move(read);
  constant->effort_ = 1;
  constant->source_ = std::move(source);
  constant->offset_ = offset;
  return constant;
}

ConstantPtr Constant::computed(DType dtype, Shape shape, std::function<Tensor()> compute) {
  if (element_count(shape) <= kSmall) return of(compute());
  const std::shared_ptr<Constant> constant(new Constant(dtype, std::move(shape)));
  constant->compute_ = std::move(compute);
  constant->effort_ = 1;
  return constant;
}

ConstantPtr Constant::folded(Folding folding) {
  // Recipes that share ingredients would otherwise take exponential time, and long ones a deep stack.
  constexpr int64_t kMaxEffort = 64;
  int64_t effort = 1;
  for (const ConstantPtr& input : folding.inputs) effort += input ? input->effort() : 0;
  const Type& type = folding.outputs[folding.output];
  const std::shared_ptr<Constant> constant(new Constant(type.dtype, *to_shape(*type.shape)));
  // Only computing strings tells how much memory they take.
  if (constant->size() <= kSmall || effort > kMaxEffort || type.dtype == DType::String) {
    // A small view would keep all of a large weight in memory.
    const Tensor result = folding.compute();
    constant->kept_ = new Tensor(folding.op->mode() == Op::Mode::View ? result.clone() : result);
    constant->has_lost_recipe_ = constant->size() > kSmall;
  } else {
    constant->folding_ = std::make_shared<const Folding>(std::move(folding));
    constant->effort_ = effort;
  }
  return constant;
}

Tensor Constant::load() const {
  // Rewrites look at scales and biases, and may have to do so again when the file is gone.
  constexpr int64_t kLargestKept = 4096;
  if (kept_.load() != nullptr || (compute_ && size() <= kLargestKept)) return keep();
  return (compute_ ? compute_() : folding_->compute()).dense();
}

std::optional<double> Constant::peek(int64_t position) const {
  if (!source_ || bits_of(dtype_) < 8) return std::nullopt;
  const Tensor element = Tensor::empty(dtype_, {});
  source_->read(offset_ + position * element.byte_size(), {element.bytes(), element.byte_size()});
  return with_canonical_bools(element).item<double>();
}

const Tensor& Constant::keep() const {
  const Tensor* kept = kept_.load();
  if (kept != nullptr) return *kept;
  auto loaded = std::make_unique<const Tensor>(compute_ ? compute_().dense() : load());
  return kept_.compare_exchange_strong(kept, loaded.get()) ? *loaded.release() : *kept;
}

}  // namespace axil::ir
