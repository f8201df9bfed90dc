#include "ops/elementwise/random.h"

#include <random>

#include "base/brief_lock.h"

namespace axil::ops {

struct Random::Stream {
  using Standard = std::mt19937;
  /// The same numbers from a state of 32-bit words, which can be renewed with vectors.
  std::mersenne_twister_engine<uint32_t, Standard::word_size, Standard::state_size, Standard::shift_size,
                               Standard::mask_bits, Standard::xor_mask, Standard::tempering_u,
                               Standard::tempering_d, Standard::tempering_s, Standard::tempering_b,
                               Standard::tempering_t, Standard::tempering_c, Standard::tempering_l,
                               Standard::initialization_multiplier>
      generator;
};

Random::Random(Dims shape, std::optional<uint32_t> seed)
    : shape_(std::move(shape)), seed_(seed), stream_(std::make_shared<Stream>()) {
  stream_->generator.seed(seed ? *seed : std::random_device()());
}

void Random::run(const Call& call) const {
  const auto lock = brief_lock(stream_.get());
  // The standard fixes the generator but not its distributions, so the 53 bits are put together here.
  for (double& value : std::span(call.out().data<double>(), call.out().size())) {
    const uint64_t high = stream_->generator() >> 5;
    const uint64_t low = stream_->generator() >> 6;
    value = static_cast<double>(high << 26 | low) * 0x1p-53;
  }
}

}  // namespace axil::ops
