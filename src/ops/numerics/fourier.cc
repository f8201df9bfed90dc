#include "ops/numerics/fourier.h"

#include <complex>
#include <numbers>

#include "graph/inference.h"
#include "ops/plain.h"

namespace axil::ops {
namespace {

using Complex = std::complex<double>;

/// exp(2 pi i k / n). Whole quarter turns are taken out first, so that 1, i, -1 and -i are exact.
Complex root_of_unity(int64_t k, int64_t n) {
  Complex root =
      std::polar(1.0, std::numbers::pi / 2 * static_cast<double>(4 * k % n) / static_cast<double>(n));
  for (int64_t quarter = 0; quarter < 4 * k / n; ++quarter) root = {-root.imag(), root.real()};
  return root;
}

/// Cooley and Tukey's algorithm, which splits by the smallest factor of the length.
class Transform {
 public:
  Transform(int64_t length, bool inverse) : sums_(length) {
    for (int64_t k = 0; k < length; ++k)
      roots_.push_back(root_of_unity(inverse ? k : (length - k) % length, length));
  }

  /// Transforms every `stride`-th element of x into neighbouring ones of y.
  void apply(const Complex* x, int64_t stride, Complex* y) {
    const int64_t n = std::ssize(roots_) / stride;
    if (n == 1) {
      *y = *x;
      return;
    }
    constexpr int64_t kLongSum = 64;
    int64_t parts = 2;
    while (n % parts != 0) ++parts;
    const int64_t part_length = n / parts;
    for (int64_t part = 0; part < parts; ++part)
      apply(x + part * stride, stride * parts, y + part * part_length);
    for (int64_t k = 0; k < n; ++k) {
      if (parts > kLongSum) checkpoint();
      sums_[k] = y[k % part_length];
      for (int64_t part = 1; part < parts; ++part) {
        sums_[k] += roots_[part * k % n * stride] * y[part * part_length + k % part_length];
      }
    }
    std::copy_n(sums_.begin(), n, y);
  }

 private:
  Elements<Complex> roots_;
  Elements<Complex> sums_;
};

}  // namespace

Types Fourier::infer(Inference& in) {
  const Dims shape = in.shape(0);
  check(shape.size() >= 2, "shape {} has no axis of complex numbers", shape);
  in.require(Condition::equal(shape.back(), 2), "a real and an imaginary part");
  return {{in.float_dtype(0), shape}};
}

void Fourier::run(const Call& call) const {
  const int64_t length = call.in().dim(-2);
  const Elements<double> x = read<double>(call.in());
  Elements<double> y(x.size());
  Transform transform(length, inverse);
  for (size_t at = 0; at < x.size(); at += 2 * length) {
    checkpoint();
    transform.apply(reinterpret_cast<const Complex*>(&x[at]), 1, reinterpret_cast<Complex*>(&y[at]));
  }
  for (double& value : y) value /= inverse ? static_cast<double>(length) : 1;
  call.out().assign(y);
}

}  // namespace axil::ops
