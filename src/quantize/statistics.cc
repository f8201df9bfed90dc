#include "quantize/statistics.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/function_ref.h"
#include "base/watch.h"

namespace axil::quantizer {
namespace {

/// As [rows, channels].
Tensor rows_of(const Tensor& tensor, int channel_axis) {
  const int64_t channels = tensor.dim(channel_axis);
  return tensor.swapaxes(channel_axis, -1).reshape({tensor.size() / channels, channels}).dense();
}

/// Runs the samples, and shows the rows of each site's tensor to `see`.
template <class Sites>
void observe(const onnx::ModelProto& model, const Sites& sites, const Job& job, std::string_view stage,
             FunctionRef<void(const Site&, const Tensor&)> see) {
  if (sites.empty()) return;
  std::vector<std::string> tensors;
  for (const auto& entry : sites) tensors.push_back(entry.first.first);
  const Runner runner(model, job.threads, tensors);
  size_t done = 0;
  for (const Sample& sample : job.calibration) {
    const std::vector<Datum> results = runner.run(sample);
    auto result = results.begin();
    for (const auto& entry : sites) {
      checkpoint();
      const Tensor& tensor = (result++)->tensor();
      if (tensor.size() > 0) see(entry.first, rows_of(tensor, entry.first.second));
    }
    job.progress(stage, ++done, job.calibration.size());
  }
}

class Accumulator {
 public:
  Accumulator(int64_t channels, bool with_hessian) : sums_(channels), squares_(channels) {
    moments_.low.resize(channels);
    moments_.high.resize(channels);
    if (with_hessian) moments_.hessian = Tensor::zeros(DType::Float32, {channels, channels});
  }

  void add(const Tensor& rows, const Multiplier& multiplier) {
    const int64_t channels = rows.dim(1);
    float* low = moments_.low.data();
    float* high = moments_.high.data();
    for (int64_t row = 0; row < rows.dim(0); ++row) {
      const float* x = rows.data<float>() + row * channels;
      for (int64_t k = 0; k < channels; ++k) {
        low[k] = std::min(low[k], x[k]);
        high[k] = std::max(high[k], x[k]);
        sums_[k] += x[k];
        squares_[k] += double{x[k]} * x[k];
      }
    }
    count_ += rows.dim(0);
    if (!moments_.hessian.defined()) return;

    // Neighbouring pixels tell little more than one of them. An odd step does not follow a picture's columns.
    const int64_t step = (rows.dim(0) / kRowsAtOnce) | 1;
    const Tensor some = rows.slice(0, 0, (rows.dim(0) + step - 1) / step, step).dense();
    waiting_.insert(waiting_.end(), floats_of(some).begin(), floats_of(some).end());
    if (std::ssize(waiting_) >= kRowsAtOnce / 4 * channels) flush(multiplier);
  }

  Moments finish(const Multiplier& multiplier) && {
    flush(multiplier);
    for (size_t k = 0; k < sums_.size(); ++k) {
      moments_.mean.push_back(static_cast<float>(sums_[k] / static_cast<double>(count_)));
      moments_.power.push_back(static_cast<float>(squares_[k] / static_cast<double>(count_)));
    }
    return std::move(moments_);
  }

 private:
  static constexpr int64_t kRowsAtOnce = 1024;

  void flush(const Multiplier& multiplier) {
    if (waiting_.empty()) return;
    const int64_t channels = std::ssize(sums_);
    const Tensor rows = Tensor::of({std::ssize(waiting_) / channels, channels}, waiting_);
    waiting_ = std::vector<float>();
    const Tensor product = multiplier.transposed_product(rows, rows);
    const std::span<float> total = floats_of(moments_.hessian);
    std::ranges::transform(total, floats_of(product), total.begin(), std::plus());
  }

  Moments moments_;
  std::vector<double> sums_;
  std::vector<double> squares_;
  int64_t count_ = 0;
  std::vector<float> waiting_;  // rows that are not in the Hessian yet
};

class Histogram {
 public:
  Histogram(const Moments& moments, std::vector<float> factors) : factors_(std::move(factors)) {
    factors_.resize(moments.low.size(), 1);
    for (size_t k = 0; k < factors_.size(); ++k) {
      low_ = std::min(low_, moments.low[k] * factors_[k]);
      high_ = std::max(high_, moments.high[k] * factors_[k]);
    }
    high_ = std::max(high_, low_ + kLeastRange);
  }

  void add(const Tensor& rows) {
    const float per_unit = kBins / (high_ - low_);
    const float* x = rows.data<float>();
    for (int64_t row = rows.dim(0); row > 0; --row) {
      for (const float factor : factors_) {
        const float value = *x++ * factor;
        const float bin = std::min(kBins - 1.0F, std::max(0.0F, (value - low_) * per_unit));
        counts_[static_cast<size_t>(bin)] += value != 0 ? 1 : 0;  // Zero is always exact.
      }
    }
  }

  void choose_range(Encoding& encoding) const {
    constexpr int kCandidates = 64;
    float low = low_;
    float high = high_;
    for (const auto& [end, limit] : {std::pair(&high, high_), std::pair(&low, low_)}) {
      if (!encoding.may_clip) break;
      float best = *end;
      double least = error(low, high);
      for (int i = kCandidates - 1; i >= kCandidates / 4; --i) {
        *end = limit * static_cast<float>(i) / kCandidates;
        if (const double found = error(low, high); found < least) {
          least = found;
          best = *end;
        }
      }
      *end = best;
    }
    encoding.scale = (high - low) / 255;
    encoding.zero = static_cast<uint8_t>(std::lround(-low / encoding.scale));
  }

 private:
  static constexpr int kBins = 2048;
  static constexpr float kLeastRange = 1e-12F;

  double error(double low, double high) const {
    // Samples understate the tails, and clipping errs to one side where rounding does not.
    constexpr double kClippingWeight = 4;
    const double step = (high - low) / 255;
    double total = 0;
    for (int bin = 0; bin < kBins; ++bin) {
      const double value = low_ + (bin + 0.5) * (high_ - low_) / kBins;
      const double clipped = value - std::clamp(value, low, high);
      total += static_cast<double>(counts_[bin]) * (step * step / 12 + kClippingWeight * clipped * clipped);
    }
    return total;
  }

  std::vector<float> factors_;
  float low_ = 0;
  float high_ = 0;
  std::vector<int64_t> counts_ = std::vector<int64_t>(kBins);
};

}  // namespace

bool Moments::is_usable() const {
  // Far below where sums of squares would overflow.
  constexpr float kMostPower = 1e24F;
  return !power.empty() && std::ranges::all_of(power, [](float value) { return value < kMostPower; });
}

std::map<Site, Moments> gather_moments(const onnx::ModelProto& model, const std::map<Site, bool>& sites,
                                       const Job& job) {
  int64_t room = int64_t{1} << 29;  // for Hessians, in floats
  const Multiplier multiplier(job.threads);
  std::map<Site, Accumulator> accumulators;
  observe(model, sites, job, "samples calibrated", [&](const Site& site, const Tensor& rows) {
    if (!accumulators.contains(site)) {
      const int64_t channels = rows.dim(1);
      const bool with_hessian = sites.at(site) && channels <= room / channels;
      if (with_hessian) room -= channels * channels;
      accumulators.try_emplace(site, channels, with_hessian);
    }
    accumulators.at(site).add(rows, multiplier);
  });
  std::map<Site, Moments> moments;
  for (const auto& entry : sites) moments[entry.first] = {};
  for (auto& [site, accumulator] : accumulators) moments[site] = std::move(accumulator).finish(multiplier);
  return moments;
}

void choose_ranges(const onnx::ModelProto& model, const std::map<Site, Moments>& moments,
                   std::map<Site, Encoding>& encodings, const Job& job) {
  std::map<Site, Histogram> histograms;
  for (const auto& [site, encoding] : encodings)
    histograms.try_emplace(site, moments.at(site), encoding.factors);
  observe(model, encodings, job, "samples binned",
          [&](const Site& site, const Tensor& rows) { histograms.at(site).add(rows); });
  for (auto& [site, encoding] : encodings) histograms.at(site).choose_range(encoding);
}

}  // namespace axil::quantizer
