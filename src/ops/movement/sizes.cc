#include "ops/movement/sizes.h"

#include "graph/folding.h"
#include "ops/plain.h"

namespace axil::ops {

Types Sizes::infer(Inference& /*in*/) const {
  check(element_count(shape) == std::ssize(values), "{} values do not fill {}", values.size(), shape);
  return {{dtype, to_dims(shape)}};
}

void Sizes::run(const Call& call) const {
  Elements<int64_t> numbers;
  numbers.reserve(values.size());
  for (const Dim& value : values) numbers.push_back(value.evaluate(call.sizes));
  call.out().assign(numbers);
}

std::string Sizes::describe() const { return str("{}", values); }

Types BindSizes::infer(Inference& in) const {
  expect_numbers(in.dtype(0));
  check(product(in.shape(0)) == std::ssize(symbols), "{} does not hold {} sizes", in.type(0), symbols.size());
  return {{DType::Int64, in.shape(0)}};
}

std::vector<Datum> BindSizes::evaluate(DynamicCall& call) { return {call.in().cast(DType::Int64)}; }

Types Range::infer(Inference& in) const {
  expect_numbers(in.dtype(0));
  in.expect_dtype(1, in.dtype(0), "the step");
  check(in.rank(0) == 0 && in.rank(1) == 0, "the start and the step must be scalars");
  in.require(Condition::at_least(count, 0), "a count that is not negative");
  return {{in.dtype(0), Dims{count}}};
}

void Range::run(const Call& call) {
  with_wide_type(call.out().dtype(), [&]<class T>(T) {
    const T start = call.in(0).item<T>();
    const T step = call.in(1).item<T>();
    const bool is_direct = call.out().dtype() == dtype_of<T>();
    Elements<T> wide(is_direct ? 0 : call.out().size());
    const std::span values = is_direct ? std::span(call.out().data<T>(), call.out().size()) : std::span(wide);
    for (size_t i = 0; i < values.size(); ++i)
      values[i] = wrapping_add(start, wrapping_mul(static_cast<T>(i), step));
    if (!is_direct) call.out().assign(wide);
  });
}

Value sizes(Builder& b, const Dims& values, DType dtype) {
  return b.add(Sizes{values, {std::ssize(values)}, dtype}, {});
}

Value size_scalar(Builder& b, const Dim& value, DType dtype) { return b.add(Sizes{{value}, {}, dtype}, {}); }

Dims as_dims(Builder& b, Value tensor, bool is_signed) {
  if (std::optional<Dims> content = b.content(tensor)) return *std::move(content);
  if (b.is_constant(tensor)) return to_dims(b.load(tensor).to_vector<int64_t>());
  const Dim count = product(b.shape(tensor));
  if (!count.is_constant() || count.value() > ir::kMaxContent) {
    throw ir::NotYetKnown("the number of sizes is known only at run time");
  }
  Dims symbols;
  for (int64_t i = 0; i < count.value(); ++i) symbols.push_back(b.fresh_symbol("size", is_signed));
  if (!symbols.empty()) b.add(BindSizes{symbols}, {tensor});
  return symbols;
}

}  // namespace axil::ops
