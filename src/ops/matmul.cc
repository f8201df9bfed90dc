#include "ops/matmul.h"

#include <algorithm>

#include "ops/normalize.h"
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

/// A stack of products [m, k] x [k, n].
template <class T>
Elements<T> multiply(const Elements<T>& a, const Elements<T>& b, int64_t rows, int64_t m, int64_t k,
                     int64_t n) {
  Elements<T> c(rows * n);
  for (int64_t row = 0; row < rows; ++row) {
    checkpoint();
    T* sums = c.data() + row * n;
    for (int64_t i = 0; i < k; ++i) {
      const T factor = a[row * k + i];
      const T* terms = b.data() + (row / m * k + i) * n;
      for (int64_t j = 0; j < n; ++j) sums[j] = wrapping_add(sums[j], wrapping_mul(factor, terms[j]));
    }
  }
  return c;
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
    const Elements<T> a = read_centered<T>(call, 0, 2, with_matrix(out.shape(), m, k));
    const Elements<T> b = read_centered<T>(call, 1, 3, with_matrix(out.shape(), k, n));
    out.assign(multiply(a, b, out.size() / n, m, k, n));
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
  for (size_t i = 1; i < 4; ++i) in.expect_dtype(i, in.dtype(0), "every input");
  in.require(Condition::equal(q.back(), k.back()), "queries and keys of the same width");
  in.require(Condition::equal(k.end()[-2], v.end()[-2]), "as many keys as values");
  shape.insert(shape.end(), {q.end()[-2], k.end()[-2]});
  in.expect_broadcast_to(3, shape, "the mask");
  shape.back() = v.back();
  return {{in.float_dtype(0), shape}};
}

void Attention::run(const Call& call) const {
  const Tensor& out = call.out();
  const int64_t t = out.dim(-2);
  const int64_t e = out.dim(-1);
  const int64_t s = call.in(1).dim(-2);
  const int64_t d = call.in(1).dim(-1);
  const int64_t rows = out.size() / e;
  const auto stack = [&](int64_t height, int64_t width) { return with_matrix(out.shape(), height, width); };

  Elements<double> scores = multiply(read<double>(call.in(0), stack(t, d)),
                                     read<double>(call.in(1).swapaxes(-1, -2), stack(d, s)), rows, t, d, s);
  const Elements<double> bias = read_or(call, 3, stack(t, s), 0.0);
  for (size_t i = 0; i < scores.size(); ++i) {
    scores[i] = scores[i] * scale + bias[i];
    // A mask of -3e38 must swallow the score here as it does in the tensor's own type.
    if (out.dtype() != DType::Float64) scores[i] = static_cast<float>(scores[i]);
  }
  for (int64_t row = 0; row < rows; ++row) softmax(std::span(scores).subspan(row * s, s));
  if (zero_nan_rows)
    std::replace_if(scores.begin(), scores.end(), [](double x) { return std::isnan(x); }, 0.0);
  out.assign(multiply(scores, read<double>(call.in(2), stack(s, e)), rows, t, s, e));
}

Dim Attention::flops(const Signature& in, const Dims& output) {
  const Dims& keys = in.shape(1);
  return product(with_matrix(output, output.end()[-2], keys.end()[-2])) *
         (2 * keys.back() + 2 * output.back() + 5);
}

}  // namespace axil::ops
