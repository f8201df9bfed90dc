#pragma once

#include "ops/common.h"

namespace axil::ops {

/// () -> float64 numbers, spread evenly over [0, 1). Each run continues one stream, which copies of the
/// operator share. With a seed, it is the stream of NumPy's RandomState.
class Random {
 public:
  static constexpr std::string_view kName = "Random";
  static bool is_tuned() { return true; }

  Random(Dims shape, std::optional<uint32_t> seed);
  std::optional<uint32_t> seed() const { return seed_; }

  Types infer(Inference& /*in*/) const { return {{DType::Float64, shape_}}; }
  void run(const Call& call) const;
  static bool foldable() { return false; }

 private:
  struct Stream;

  Dims shape_;
  std::optional<uint32_t> seed_;
  std::shared_ptr<Stream> stream_;
};

}  // namespace axil::ops
