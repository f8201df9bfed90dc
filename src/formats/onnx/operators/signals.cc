// Fourier transforms, their windows, and mel filters.
#include <cmath>
#include <numbers>

#include "formats/onnx/operators.h"
#include "ops/numerics/fourier.h"

namespace axil::onnx {
namespace {

/// constant - first * cos(angle) + second * cos(2 * angle), once around the circle.
Values cosine_window(OnnxNode& node, double constant, double first, double second = 0) {
  const Dim size = node.in().only_dim();
  const Expr angle = node.iota(size, DType::Float64) * (2 * std::numbers::pi) /
                     (node.flag("periodic", true) ? size : size - 1);
  Expr window = constant - angle.apply(UnaryKind::Cos) * first;
  if (second != 0) window = window + (angle * 2).apply(UnaryKind::Cos) * second;
  return {window.cast(node.dtype("output_datatype", DType::Float32))};
}

Values hann(OnnxNode& node) { return cosine_window(node, 0.5, 0.5); }

Values blackman(OnnxNode& node) { return cosine_window(node, 0.42, 0.5, 0.08); }

Values hamming(OnnxNode& node) {
  if (node.opset() < 29) return cosine_window(node, 25.0 / 46, 21.0 / 46);
  return cosine_window(node, node.real("alpha", 0.54F), node.real("beta", 0.46F));
}

/// Cut or filled with zeros to `length` complex numbers: [..., length, 2].
Expr complex_signal(const Expr& x, const Dim& length) {
  const Dim kept = min(x.dim(-2), length);
  return x.slice(-2, 0, kept)
      .pad(-2, 0, length - kept)
      .pad(-1, 0, 2 - x.dim(-1))
      .reshape(joined(sizes_between(x.shape(), 0, x.rank() - 2), {length, 2}));
}

Expr spectrum(const Expr& x, const Dim& length, bool is_one_sided) {
  const Expr y = complex_signal(x, length).apply(ops::Fourier{});
  return is_one_sided ? y.slice(-2, 0, floor_div(length, 2) + 1) : y;
}

/// The real signal that has the first half of a spectrum.
Expr real_signal(OnnxNode& node, const Expr& x, const Dim& length) {
  const Expr half = complex_signal(x, floor_div(length, 2) + 1);
  const Dim mirrored = length - half.dim(-2);
  const Expr conjugates =
      half.slice(-2, mirrored, mirrored, -1) * node.vector<double>({1, -1}).cast(x.dtype());
  return complex_signal(concat({half, conjugates}, -2), length).apply(ops::Fourier{true}).slice(-1, 0, 1);
}

Values dft(OnnxNode& node) {
  const int rank = node.in().rank();
  const int axis = node.optional(2) ? normalize_axis(node.in(2).load().item<int64_t>(), rank)
                                    : node.axis(rank, node.opset() < 20 ? 1 : -2);
  check(axis < rank - 1, "the last axis holds the parts of complex numbers, so it cannot be transformed");
  const Expr x = node.in().move_axis(axis, -2);
  const bool is_inverse = node.flag("inverse");
  const bool is_one_sided = node.flag("onesided");
  const Dim length = node.optional(1)             ? node.in(1).only_dim()
                     : is_inverse && is_one_sided ? 2 * (x.dim(-2) - 1)
                                                  : x.dim(-2);
  const Expr y = !is_inverse    ? spectrum(x, length, is_one_sided)
                 : is_one_sided ? real_signal(node, x, length)
                                : complex_signal(x, length).apply(ops::Fourier{true});
  return {y.move_axis(-2, axis)};
}

Values stft(OnnxNode& node) {
  // Exporters also leave out the last axis of a real signal.
  const Expr signal = (node.in().rank() == 2 ? node.in().unsqueeze({2}) : node.in()).of_rank(3, "the signal");
  const Dim step = node.in(1).only_dim();
  const Expr window = node.optional(2);
  const Dim length = node.optional(3) ? node.in(3).only_dim() : window ? window.size() : signal.dim(1);
  node.builder().require(Condition::at_most(length, signal.dim(1)), "a signal of at least {} samples",
                         length);
  const Expr starts = node.iota(floor_div(signal.dim(1) - length, step) + 1) * step;
  const Expr frames = signal.gather(starts.unsqueeze({1}) + node.iota(length), 1);
  return {
      spectrum(window ? frames * window.reshape({length, 1}) : frames, length, node.flag("onesided", true))};
}

Values mel_weights(OnnxNode& node) {
  constexpr double kKnee = 700;  // The scale is log(1 + hertz / 700), times a factor that cancels here.
  const auto number = [&](size_t index) { return node.in(index).reshape({}).cast(DType::Float64); };
  const auto mel = [&](size_t index) { return (number(index) / kKnee).apply(UnaryKind::Log1p); };
  const Dim filters = node.in(0).only_dim();
  const Dim length = node.in(1).only_dim();
  const Expr mels = mel(3) + node.iota(filters + 2, DType::Float64) * ((mel(4) - mel(3)) / (filters + 2));
  const Expr corners =
      (mels.apply(UnaryKind::Expm1) * kKnee * (length + 1) / number(2)).apply(UnaryKind::Floor);

  const Expr bins = node.iota(floor_div(length, 2) + 1, DType::Float64).unsqueeze({1});
  const Expr left = corners.slice(0, 0, filters);
  const Expr peak = corners.slice(0, 1, filters);
  const Expr right = corners.slice(0, 2, filters);
  const Expr slope = where(bins < peak, (bins - left) / (peak - left), (right - bins) / (right - peak));
  return {where(equal(bins, peak), 1, maximum(slope, 0)).cast(node.dtype("output_datatype", DType::Float32))};
}

}  // namespace

void add_signal_operators(Operators& operators) {
  operators.add({
      {"BlackmanWindow", blackman},
      {"DFT", dft, Keeps::Rank},
      {"HammingWindow", hamming},
      {"HannWindow", hann},
      {"MelWeightMatrix", mel_weights},
      {"STFT", stft, Keeps::DType},
  });
}

}  // namespace axil::onnx
