#include "ops/expr.h"

#include "graph/folding.h"
#include "ops/movement/indexing.h"
#include "ops/movement/joining.h"
#include "ops/movement/sizes.h"

namespace axil::expr {

DType Expr::dtype() const { return builder_->dtype(value_); }
Dims Expr::shape() const { return builder_->shape(value_); }
int Expr::rank() const { return builder_->rank(value_); }
Dim Expr::dim(int axis) const { return builder_->dim(value_, axis); }
Dim Expr::size() const { return product(shape()); }
Tensor Expr::load() const { return builder_->load(value_); }
Integers Expr::integers() const { return load().to_vector<int64_t>(); }

Dim Expr::only_dim(bool is_signed) const { return reshape({}).dims(is_signed)[0]; }

std::vector<std::optional<Dim>> Expr::known_dims() const {
  const ir::Node* maker = builder_->graph().producer(value_);
  const bool is_joined = maker != nullptr && maker->op.as<ops::Concat>() != nullptr && rank() == 1;
  std::vector<std::optional<Dim>> known;
  for (const Value part : is_joined ? maker->inputs : Values{value_}) {
    if (const std::optional<Dims> content = builder_->content(part)) {
      known.insert(known.end(), content->begin(), content->end());
      continue;
    }
    const Dim count = with(part).size();
    if (!count.is_constant() || count.value() > ir::kMaxContent) return {};
    known.resize(known.size() + count.value());
  }
  return known;
}

Dims Expr::dims(bool is_signed) const {
  Dims sizes = ops::as_dims(*builder_, value_, is_signed);
  const std::vector<std::optional<Dim>> known = known_dims();
  for (size_t i = 0; i < known.size(); ++i) sizes[i] = known[i].value_or(sizes[i]);
  return sizes;
}

int64_t Expr::fixed_dim(int axis) const {
  const Dim length = dim(axis);
  if (!length.is_constant()) throw ir::NotYetKnown(str("size {} is known only at run time", length));
  return length.value();
}

Expr Expr::of_rank(int expected, std::string_view role) const {
  check(rank() == expected, "{} must have rank {}, but has shape {}", role, expected, shape());
  return *this;
}

Expr Expr::apply(ir::Op op, Values others) const {
  others.insert(others.begin(), value_);
  while (!others.back()) others.pop_back();
  return with(builder_->add(std::move(op), std::move(others)));
}

Exprs Expr::apply_multi(ir::Op op, Values others) const {
  others.insert(others.begin(), value_);
  return exprs_of(*builder_, builder_->add_multi(std::move(op), std::move(others)));
}

Expr Expr::apply(UnaryKind kind, double alpha, double beta) const {
  return with(ops::unary(*builder_, kind, value_, alpha, beta));
}

Expr Expr::cast(DType to) const { return with(ops::cast(*builder_, value_, to)); }
Expr Expr::widened() const {
  return is_float(dtype()) && bits_of(dtype()) < 32 ? cast(DType::Float32) : *this;
}

Expr Expr::reshape(Dims shape) const { return with(ops::reshape(*builder_, value_, std::move(shape))); }
Expr Expr::squeeze(const Integers& axes) const { return with(ops::squeeze(*builder_, value_, axes)); }
Expr Expr::unsqueeze(const Integers& axes) const { return with(ops::unsqueeze(*builder_, value_, axes)); }
Expr Expr::along_axis(int axis, int rank) const {
  return with(ops::along_axis(*builder_, value_, axis, rank));
}
Expr Expr::transpose(Axes order) const { return with(ops::transpose(*builder_, value_, std::move(order))); }
Expr Expr::swapaxes(int first, int second) const {
  return with(ops::swapaxes(*builder_, value_, first, second));
}
Expr Expr::expand(Dims shape) const { return with(ops::expand(*builder_, value_, std::move(shape))); }

Expr Expr::move_axis(int from, int to) const {
  return transpose(moving_axis(rank(), normalize_axis(from, rank()), normalize_axis(to, rank())));
}

Expr Expr::slice(int axis, const Dim& start, const Dim& count, int64_t step) const {
  return with(ops::slice(*builder_, value_, axis, start, count, step));
}

Expr Expr::clamped_slice(int axis, const Dim& begin, const Dim& end, int64_t step) const {
  return with(ops::clamped_slice(*builder_, value_, axis, begin, end, step));
}

Exprs Expr::split(int axis, const Dims& sizes) const {
  return exprs_of(*builder_, ops::split(*builder_, value_, axis, sizes));
}

Expr Expr::pick(int axis, const Dim& position) const { return slice(axis, position, 1).squeeze({axis}); }
Expr Expr::reversed(int axis) const { return slice(axis, dim(axis) - 1, dim(axis), -1); }

Expr Expr::gather(Value indices, int axis) const {
  return apply(ops::Gather{normalize_axis(axis, rank())}, {indices});
}

Expr Expr::pad(int axis, const Dim& before, const Dim& after, Value fill) const {
  if (before == 0 && after == 0) return *this;
  ops::Pad op{Dims(rank()), Dims(rank())};
  op.before[normalize_axis(axis, rank())] = before;
  op.after[normalize_axis(axis, rank())] = after;
  return apply(op, {fill});
}

Expr Expr::reduce(ReduceKind kind, const Integers& axes) const {
  return axes.empty() ? *this : with(ops::reduce(*builder_, kind, value_, axes, true));
}

Expr Expr::combine(BinaryKind kind, const Operand& x, const Operand& y) {
  const Expr first = x.beside(y);
  return first.with(ops::binary(first.builder(), kind, first, y.beside(x)));
}

Expr Operand::beside(const Operand& other) const {
  if (const Expr* value = std::get_if<Expr>(&held_)) return *value;
  const Expr& model = std::get<Expr>(other.held_);
  if (const Dim* size = std::get_if<Dim>(&held_))
    return size_scalar(model.builder(), *size).cast(model.dtype());
  return model.scalar_like(std::get<double>(held_));
}

Exprs exprs_of(Builder& b, const Values& values) {
  Exprs list;
  for (const Value value : values) list.emplace_back(b, value);
  return list;
}

Expr size_scalar(Builder& b, const Dim& size, DType dtype) { return {b, ops::size_scalar(b, size, dtype)}; }
Expr size_vector(Builder& b, const Dims& sizes, DType dtype) { return {b, ops::sizes(b, sizes, dtype)}; }

Expr numbers(Builder& b, const std::vector<double>& elements, DType dtype) {
  return {b, b.constant(Tensor::of({std::ssize(elements)}, elements, dtype))};
}

Expr where(const Expr& condition, const Operand& if_true, const Operand& if_false) {
  return condition.apply(ops::Where{}, {if_true.beside(if_false), if_false.beside(if_true)});
}

Expr matmul(const Expr& x, const Expr& y) { return {x.builder(), ops::matmul(x.builder(), x, y)}; }

Expr concat(const std::vector<Expr>& parts, int axis) {
  check(!parts.empty(), "there is nothing to join");
  Builder& b = parts[0].builder();
  return {b, ops::concat(b, values_of(parts), axis)};
}

Expr stack(std::vector<Expr> parts, int axis) {
  for (Expr& part : parts) part = part.unsqueeze({axis});
  return concat(parts, axis);
}

Integers axes_between(int begin, int end) {
  const Axes axes = axis_range(begin, std::max(begin, end));
  return {axes.begin(), axes.end()};
}

Dims sizes_between(const Dims& shape, int begin, int end) {
  check(begin >= 0 && begin <= end && end <= std::ssize(shape), "shape {} has too few axes", shape);
  return {shape.begin() + begin, shape.begin() + end};
}

Dims joined(Dims first, const Dims& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace axil::expr
