#include "ops/layers/matmul.h"

#include <algorithm>
#include <numeric>

#include "base/parallel.h"
#include "ops/layers/normalize.h"
#include "ops/plain.h"

namespace axil::ops {
namespace {

Dims leading_axes(Inference& in, size_t index) {
  const Dims& shape = in.shape(index);
  check(shape.size() >= 2, "takes matrices, but input {} is {}", index, shape);
  return {shape.begin(), shape.end() - 2};
}

/// `shape` with other sizes on its last two axes.
template <class List, class Size>
List with_matrix(List shape, const Size& rows, const Size& columns) {
  shape.end()[-2] = rows;
  shape.end()[-1] = columns;
  return shape;
}

/// One side of a stack of products. A matrix that many of them share, such as a weight, is held once.
template <class T>
class Matrices {
 public:
  Matrices(const Call& call, size_t index, size_t zero_point) {
    const Shape& whole = call.out().shape();
    Shape own = call.in(index).shape();
    own.insert(own.begin(), whole.size() - own.size(), 1);
    for (int axis = -3; call.has(zero_point) && axis >= -call.in(zero_point).rank(); --axis)
      own.end()[axis] = std::max(own.end()[axis], call.in(zero_point).dim(axis));
    elements_ = read_centered<T>(call, index, zero_point, own);

    const Tensor starts = Tensor::empty(DType::Int64, with_matrix(own, 1, 1));
    for (int64_t i = 0; i < starts.size(); ++i) starts.data<int64_t>()[i] = i * own.end()[-2] * own.back();
    starts_ = read<int64_t>(starts, with_matrix(whole, 1, 1));
  }

  const T* operator[](int64_t product) const { return elements_.data() + starts_[product]; }

 private:
  Elements<T> elements_;
  Elements<int64_t> starts_;
};

/// Adds the product of a row [k] and a matrix [k, n].
template <class T>
void multiply_row(const T* row, const T* matrix, int64_t k, int64_t n, T* sums) {
  for (int64_t i = 0; i < k; ++i) {
    const T factor = row[i];
    const T* terms = matrix + i * n;
    for (int64_t j = 0; j < n; ++j) sums[j] = wrapping_add(sums[j], wrapping_mul(factor, terms[j]));
  }
}

}  // namespace

Types MatMul::infer(Inference& in) {
  Dims shape = in.broadcast(leading_axes(in, 0), leading_axes(in, 1));
  const Dims& a = in.shape(0);
  const Dims& b = in.shape(1);
  in.require(Condition::equal(a.back(), b.end()[-2]), "{} elements on the last axis", b.end()[-2]);
  shape.insert(shape.end(), {a.end()[-2], b.back()});
  return {{infer_product_dtype(in, 2), shape}};
}

void MatMul::run(const Call& call) {
  const Tensor& out = call.out();
  const int64_t m = out.dim(-2);
  const int64_t k = call.in(0).dim(-1);
  const int64_t n = out.dim(-1);
  with_wide_type(out.dtype(), [&]<class T>(T) {
    const Matrices<T> a(call, 0, 2);
    const Matrices<T> b(call, 1, 3);
    Elements<T> c(out.size());
    parallel_ranges(out.size() / n, k * n, call.threads, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row)
        multiply_row(a[row / m] + row % m * k, b[row / m], k, n, c.data() + row * n);
    });
    out.assign(c);
  });
}

Dim MatMul::flops(const Signature& in, const Dims& output) {
  return 2 * product(output) * in.shape(0).back();
}

Types Attention::infer(Inference& in) {
  Dims shape = in.broadcast(in.broadcast(leading_axes(in, 0), leading_axes(in, 1)), leading_axes(in, 2));
  const Dims& q = in.shape(0);
  const Dims& k = in.shape(1);
  const Dims& v = in.shape(2);
  for (const Input input : {K, V, Bias, Sink}) in.expect_dtype(input, in.dtype(Q), "every input");
  in.expect_dtype(Keep, DType::Bool, "the mask");
  for (const Input input : {First, End}) in.expect_dtype(input, DType::Int64, "a bound on the keys");
  in.require(Condition::equal(q.back(), k.back()), "queries and keys of the same width");
  in.require(Condition::equal(k.end()[-2], v.end()[-2]), "as many keys as values");
  shape.insert(shape.end(), {q.end()[-2], k.end()[-2]});
  for (const Input input : {Bias, Keep}) in.expect_broadcast_to(input, shape, "the mask");
  shape.back() = 1;
  for (const Input input : {First, End}) in.expect_broadcast_to(input, shape, "a bound on the keys");
  in.expect_broadcast_to(Sink, with_matrix(shape, 1, 1), "the sink");
  shape.back() = v.back();
  return {{in.float_dtype(0), shape}};
}

void Attention::run(const Call& call) const {
  const Tensor& out = call.out();
  const int64_t queries = out.dim(-2);
  const int64_t width = out.dim(-1);
  const int64_t keys = call.in(K).dim(-2);
  const int64_t depth = call.in(K).dim(-1);
  const auto stack = [&](int64_t rows, int64_t columns) { return with_matrix(out.shape(), rows, columns); };
  const Elements<double> q = read<double>(call.in(Q), stack(queries, depth));
  const Elements<double> k = read<double>(call.in(K), stack(keys, depth));
  const Elements<double> v = read<double>(call.in(V), stack(keys, width));
  const Elements<double> bias =
      call.has(Bias) ? read<double>(call.in(Bias), stack(queries, keys)) : Elements<double>();
  const Elements<uint8_t> keep =
      call.has(Keep) ? read<uint8_t>(call.in(Keep), stack(queries, keys)) : Elements<uint8_t>();
  const Elements<int64_t> firsts = read_or<int64_t>(call, First, stack(queries, 1), 0);
  const Elements<int64_t> ends = read_or(call, End, stack(queries, 1), keys);
  const Elements<double> sinks = read_or(call, Sink, stack(queries, 1), -HUGE_VAL);

  Elements<double> y(out.size());
  Elements<double> weights;
  for (int64_t row = 0; row < out.size() / width; ++row) {
    checkpoint();
    const int64_t head = row / queries;
    const int64_t first = std::clamp<int64_t>(firsts[row], 0, keys);
    const int64_t end = std::clamp(ends[row], first, keys);
    const std::span query = std::span(q).subspan(row * depth, depth);
    weights.clear();
    for (int64_t key = first; key < end; ++key) {
      double score = scale * std::inner_product(query.begin(), query.end(),
                                                k.begin() + (head * keys + key) * depth, 0.0);
      if (softcap > 0) score = softcap * std::tanh(score / softcap);
      if (call.has(Keep) && keep[row * keys + key] == 0) score = fill;
      if (call.has(Bias)) score += bias[row * keys + key];
      // A mask of -3e38 must swallow the score here as it does in the tensor's own type.
      weights.push_back(out.dtype() == DType::Float64 ? score : static_cast<float>(score));
    }
    weights.push_back(sinks[row]);
    softmax(weights);
    for (int64_t key = first; key < end; ++key) {
      const double weight = zero_nan_rows && std::isnan(weights[key - first]) ? 0 : weights[key - first];
      for (int64_t i = 0; i < width; ++i) y[row * width + i] += weight * v[(head * keys + key) * width + i];
    }
  }
  out.assign(y);
}

Dim Attention::flops(const Signature& in, const Dims& output) {
  const Dims& keys = in.shape(1);
  return product(with_matrix(output, output.end()[-2], keys.end()[-2])) *
         (2 * keys.back() + 2 * output.back() + 5);
}

}  // namespace axil::ops
