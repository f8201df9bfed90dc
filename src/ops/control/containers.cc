#include "ops/control/containers.h"

#include "base/checked.h"
#include "graph/inference.h"
#include "ops/plain.h"

namespace axil::ops {
namespace {

/// The type of the tensors in input 0.
Type element_type(const Inference& in) {
  const Type& type = in.type(0);
  check(type.sequence || type.dtype == DType::Undefined, "it needs a sequence, but its input is {}", type);
  return {type.dtype, type.shape};
}

Type sequence_of(Type element) {
  element.sequence = true;
  return element;
}

void check_same_dtype(DType held, DType added) {
  check(held == added || held == DType::Undefined || added == DType::Undefined,
        "a sequence of {} cannot hold a tensor of {}", held, added);
}

/// What is true of the tensors in a sequence after input `index` has joined them.
Type including(Type element, const Inference& in, size_t index) {
  const Type& added = in.type(index);
  check(added.is_tensor(), "a sequence holds tensors, not {}", added);
  check_same_dtype(element.dtype, added.dtype);
  if (element.dtype == DType::Undefined) element.dtype = added.dtype;
  if (element.shape != added.shape) element.shape.reset();
  return element;
}

size_t position_in(const Sequence& sequence, const DynamicCall& call, size_t index, bool may_be_end) {
  if (call.has(index)) return sequence_position(call.in(index).item<int64_t>(), sequence.size(), may_be_end);
  return may_be_end ? sequence.size() : sequence_position(-1, sequence.size());
}

}  // namespace

size_t sequence_position(int64_t position, size_t length, bool may_be_end) {
  const auto size = static_cast<int64_t>(length);
  check(position >= -size && position < size + (may_be_end ? 1 : 0),
        "position {} is outside a sequence of {} tensors", position, length);
  return static_cast<size_t>(position < 0 ? position + size : position);
}

Types MakeSequence::infer(Inference& in) const {
  Type element{dtype, in.count() > 0 ? in.type(0).shape : std::nullopt};
  for (size_t i = 0; i < in.count(); ++i) element = including(element, in, i);
  return {sequence_of(element)};
}

std::vector<Datum> MakeSequence::evaluate(DynamicCall& call) {
  Sequence sequence;
  for (const Datum& input : call.inputs) {
    sequence.push_back(input.tensor());
    check_same_dtype(sequence.front().dtype(), sequence.back().dtype());
  }
  return {std::move(sequence)};
}

Types SequenceLength::infer(Inference& in) {
  element_type(in);
  return {{DType::Int64, Dims{}}};
}

std::vector<Datum> SequenceLength::evaluate(DynamicCall& call) {
  return {Tensor::scalar<int64_t>(std::ssize(call.inputs[0].sequence()))};
}

Types SequenceAt::infer(Inference& in) {
  check(in.has(1), "its position is missing");
  return {element_type(in)};
}

std::vector<Datum> SequenceAt::evaluate(DynamicCall& call) {
  const Sequence& sequence = call.inputs[0].sequence();
  return {sequence[position_in(sequence, call, 1, false)]};
}

Types SequenceInsert::infer(Inference& in) { return {sequence_of(including(element_type(in), in, 1))}; }

std::vector<Datum> SequenceInsert::evaluate(DynamicCall& call) {
  Sequence sequence = std::move(call.inputs[0]).take_sequence();
  if (!sequence.empty()) check_same_dtype(sequence[0].dtype(), call.in(1).dtype());
  spend(kTensorOverhead);
  sequence.insert(sequence.begin() + position_in(sequence, call, 2, true), call.in(1));
  return {std::move(sequence)};
}

Types SequenceErase::infer(Inference& in) { return {sequence_of(element_type(in))}; }

std::vector<Datum> SequenceErase::evaluate(DynamicCall& call) {
  Sequence sequence = std::move(call.inputs[0]).take_sequence();
  sequence.erase(sequence.begin() + position_in(sequence, call, 1, false));
  return {std::move(sequence)};
}

Types SequenceSplit::infer(Inference& in) const {
  check(in.has(1), "its sizes are missing");
  in.expect_integers(1, "the sizes");
  Dims shape = in.shape(0);
  shape.erase(shape.begin() + normalize_axis(axis, in.rank(0)));
  return {sequence_of({in.dtype(0), drop_axis ? std::optional(shape) : std::nullopt})};
}

std::vector<Datum> SequenceSplit::evaluate(DynamicCall& call) const {
  const Tensor& x = call.in();
  const Elements<int64_t> sizes = read<int64_t>(call.in(1));
  Shape dropped = x.shape();
  dropped.erase(dropped.begin() + axis);
  spend(sizes.size() * kTensorOverhead);
  Sequence parts;
  int64_t start = 0;
  for (const int64_t size : sizes) {
    check(size >= 0 && size <= x.dim(axis) - start, "sizes {} do not add up to {}", sizes, x.dim(axis));
    const Tensor part = x.slice(axis, start, size).clone();
    parts.push_back(drop_axis ? part.reshape(dropped) : part);
    start += size;
  }
  check(start == x.dim(axis), "sizes {} do not add up to {}", sizes, x.dim(axis));
  return {std::move(parts)};
}

Types SequenceJoin::infer(Inference& in) const {
  Type type = element_type(in);
  if (type.shape) {
    Dims& shape = *type.shape;
    const int position = normalize_axis(axis, static_cast<int>(shape.size()) + (new_axis ? 1 : 0));
    if (new_axis) shape.insert(shape.begin() + position, 1);
    shape[position] = in.fresh_symbol("length");
  }
  return {type};
}

std::vector<Datum> SequenceJoin::evaluate(DynamicCall& call) const {
  Sequence parts = call.inputs[0].sequence();
  check(!parts.empty(), "the sequence is empty, so there is nothing to join");
  const int rank = parts[0].rank();
  const int position = normalize_axis(axis, rank + (new_axis ? 1 : 0));
  int64_t length = 0;
  for (Tensor& part : parts) {
    Shape shape = part.shape();
    check(part.rank() == rank, "the sequence holds tensors of ranks {} and {}", rank, part.rank());
    if (new_axis) shape.insert(shape.begin() + position, 1);
    part = part.reshape(shape);
    length = checked_add(length, shape[position]);
  }
  Shape shape = parts[0].shape();
  shape[position] = length;
  const Tensor joined = Tensor::empty(parts[0].dtype(), shape);
  int64_t start = 0;
  for (const Tensor& part : parts) {
    joined.slice(position, start, part.dim(position)).copy_from(part);
    start += part.dim(position);
  }
  return {joined};
}

Types MakeOptional::infer(Inference& in) const {
  Type type = in.has(0) ? in.type(0) : absent;
  type.optional = true;
  return {type};
}

std::vector<Datum> MakeOptional::evaluate(DynamicCall& call) {
  return {call.has(0) ? call.inputs[0] : Datum()};
}

Types IsPresent::infer(Inference& /*in*/) { return {{DType::Bool, Dims{}}}; }

std::vector<Datum> IsPresent::evaluate(DynamicCall& call) { return {Tensor::scalar(call.has(0))}; }

Types Unwrap::infer(Inference& in) {
  Type type = in.type(0);
  type.optional = false;
  return {type};
}

std::vector<Datum> Unwrap::evaluate(DynamicCall& call) {
  check(call.has(0), "its optional input holds nothing");
  return {call.inputs[0]};
}

}  // namespace axil::ops
