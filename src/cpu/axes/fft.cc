#include <algorithm>
#include <complex>
#include <kissfft/kissfft.hh>

#include "base/budget.h"
#include "base/parallel.h"
#include "cpu/element_types.h"
#include "cpu/last_result.h"
#include "cpu/lowering.h"
#include "kernels/scratch.h"
#include "ops/numerics/fourier.h"

namespace axil::cpu {
namespace {

using namespace ops;
using Complex = std::complex<double>;

/// A transform by KissFFT. It computes in double, which costs scalar code nothing.
struct Fft {
  static constexpr std::string_view kName = "Fft";
  static bool is_tuned() { return true; }

  struct Plans {
    kissfft<double> whole;
    kissfft<double> half;  ///< For real signals of an even length, two samples to a complex number.
  };

  Fourier fourier;
  LastResult<int64_t, Plans> plans;

  static Types infer(Inference& in) { return Fourier::infer(in); }

  /// A large prime factor takes quadratic time, in which the plain kernel can be interrupted.
  static bool has_small_factors(int64_t length) {
    constexpr int64_t kLargestFactor = 512;
    for (int64_t factor = 2; factor <= kLargestFactor && length > 1; ++factor) {
      while (length % factor == 0) length /= factor;
    }
    return length == 1;
  }

  void run(const Call& call) const {
    const int64_t length = call.in().dim(-2);
    if (length < 4 || !has_small_factors(length)) return fourier.run(call);
    const Reservation twiddles(2 * length * sizeof(Complex));
    const std::shared_ptr<const Plans> shared = plans.get(length, [&] {
      return Plans{{static_cast<size_t>(length), fourier.inverse}, {static_cast<size_t>(length / 2), false}};
    });
    parallel_ranges(
        call.in().size() / (2 * length), 20 * length, call.threads, [&](int64_t begin, int64_t end) {
          // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): a plan has mutable scratch memory
          const Plans own = *shared;
          for (int64_t at = 2 * length * begin; at < 2 * length * end; at += 2 * length) {
            if (call.in().dtype() == DType::Float32) {
              transform(own, call.in().data<float>() + at, length, call.out().data<float>() + at);
            } else {
              transform(own, call.in().data<double>() + at, length, call.out().data<double>() + at);
            }
          }
        });
  }

  template <class T>
  void transform(const Plans& plan, const T* x, int64_t length, T* y) const {
    Complex* signal = kernels::scratch<Complex>(kernels::Scratch::Task, 2 * length);
    Complex* spectrum = signal + length;
    bool is_real = !fourier.inverse && length % 2 == 0;
    for (int64_t i = 0; i < length && is_real; ++i) is_real = x[2 * i + 1] == 0;
    if (is_real) {
      for (int64_t i = 0; i < length / 2; ++i) signal[i] = Complex(x[4 * i], x[4 * i + 2]);
      plan.half.transform_real(reinterpret_cast<const double*>(signal), spectrum);
      // The first result holds both of those that are real.
      spectrum[length / 2] = spectrum[0].imag();
      spectrum[0] = spectrum[0].real();
      for (int64_t i = 1; i < length / 2; ++i) spectrum[length - i] = std::conj(spectrum[i]);
    } else {
      for (int64_t i = 0; i < length; ++i) signal[i] = Complex(x[2 * i], x[2 * i + 1]);
      plan.whole.transform(signal, spectrum);
    }
    const double scale = fourier.inverse ? 1 / static_cast<double>(length) : 1;
    const auto* parts = reinterpret_cast<const double*>(spectrum);
    // Adding zero leaves none negative, which would turn a phase of pi into -pi.
    for (int64_t i = 0; i < 2 * length; ++i) y[i] = static_cast<T>(parts[i] * scale + 0.0);
  }
};

Replacement lower_fourier(Rewriter& r, const Node& node, const Fourier& op) {
  return is_machine_type(r.dtype(node.inputs[0])) ? r.add(Fft{op}, node.inputs) : ir::Value{};
}

}  // namespace

Rules fourier_rules() { return {rule<lower_fourier>("FFT")}; }

}  // namespace axil::cpu
