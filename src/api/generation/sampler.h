#pragma once

#include <random>

#include "axil/generator.h"

namespace axil::api {

/// Chooses each next token from a model's logits.
class Sampler {
 public:
  /// Throws if an option is out of its range. It draws at random if any option says how.
  explicit Sampler(const GenerateOptions& options);

  /// `logits` are spoilt. `text` has all the tokens so far.
  int64_t choose(std::span<float> logits, std::span<const int64_t> text);

 private:
  void penalize(std::span<float> logits, std::span<const int64_t> text) const;
  /// The tokens that may be drawn.
  std::vector<int64_t> candidates(std::span<const float> chances) const;

  double temperature_;
  int64_t top_k_;
  double top_p_;
  double repetition_penalty_;
  std::mt19937_64 random_;
};

}  // namespace axil::api
