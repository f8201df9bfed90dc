#include "api/generation/sampler.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_set>

#include "base/error.h"
#include "kernels/normalize.h"
#include "kernels/selection.h"

namespace axil::api {
namespace {

/// The likeliest first. NaN counts as the highest score.
std::vector<int64_t> top_tokens(std::span<const float> scores, int64_t count) {
  std::vector<int64_t> tokens(count);
  kernels::select_in_line(
      {DType::Float32, true, false, std::ssize(scores), 1, count, scores.data(), tokens.data()});
  return tokens;
}

double total_chance(std::span<const float> chances, const std::vector<int64_t>& tokens) {
  double total = 0;
  for (const int64_t token : tokens) total += chances[token];
  return total;
}

/// How many tokens, from the first on, it takes to pass `share`. All of them, if they do not.
size_t count_to_pass(std::span<const float> chances, const std::vector<int64_t>& tokens, double share) {
  double total = 0;
  for (size_t i = 0; i < tokens.size(); ++i) {
    total += chances[tokens[i]];
    if (total > share) return i + 1;
  }
  return tokens.size();
}

}  // namespace

Sampler::Sampler(const GenerateOptions& options)
    : temperature_(options.temperature.value_or(options.top_k || options.top_p ? 1 : 0)),
      top_k_(options.top_k.value_or(0)),
      top_p_(options.top_p.value_or(1)),
      repetition_penalty_(options.repetition_penalty.value_or(1)),
      random_(options.seed ? *options.seed : std::random_device()()) {
  check(temperature_ >= 0 && std::isfinite(temperature_), "temperature must be 0 or more, not {}",
        temperature_);
  check(top_k_ >= 0, "top_k must be 0 or more, not {}", top_k_);
  check(top_p_ > 0 && top_p_ <= 1, "top_p must be over 0 and at most 1, not {}", top_p_);
  check(repetition_penalty_ > 0 && std::isfinite(repetition_penalty_),
        "repetition_penalty must be over 0, not {}", repetition_penalty_);
}

void Sampler::penalize(std::span<float> logits, std::span<const int64_t> text) const {
  const auto penalty = static_cast<float>(repetition_penalty_);
  for (const int64_t token : std::unordered_set(text.begin(), text.end())) {
    if (token >= std::ssize(logits)) continue;
    logits[token] = logits[token] > 0 ? logits[token] / penalty : logits[token] * penalty;
  }
}

std::vector<int64_t> Sampler::candidates(std::span<const float> chances) const {
  const bool has_top_k = top_k_ > 0 && top_k_ < std::ssize(chances);
  if (!has_top_k && top_p_ == 1) {
    std::vector<int64_t> all(chances.size());
    std::iota(all.begin(), all.end(), 0);
    return all;
  }
  // The tokens under this chance together have less than top_p leaves out, so they need no sorting.
  const double negligible = (1 - top_p_) / static_cast<double>(chances.size());
  const int64_t count =
      has_top_k ? top_k_ : std::ranges::count_if(chances, [&](float chance) { return chance >= negligible; });
  std::vector<int64_t> tokens = top_tokens(chances, std::max<int64_t>(count, 1));
  tokens.resize(count_to_pass(chances, tokens, top_p_ * (has_top_k ? total_chance(chances, tokens) : 1)));
  return tokens;
}

int64_t Sampler::choose(std::span<float> logits, std::span<const int64_t> text) {
  if (repetition_penalty_ != 1) penalize(logits, text);
  const int64_t likeliest = top_tokens(logits, 1)[0];
  const float top = logits[likeliest];
  if (!std::isfinite(top)) throw ModelError(str("the model gave token {} a score of {}", likeliest, top));
  if (temperature_ == 0) return likeliest;

  for (float& logit : logits) logit = static_cast<float>((logit - top) / temperature_);
  kernels::softmax(logits.data(), logits.data(), 1, std::ssize(logits), false, 1);
  const std::vector<int64_t> tokens = candidates(logits);
  // Unlike the standard's distributions, this gives the same draws with every library.
  const double draw = std::ldexp(static_cast<double>(random_() >> 11), -53);
  return tokens[count_to_pass(logits, tokens, draw * total_chance(logits, tokens)) - 1];
}

}  // namespace axil::api
