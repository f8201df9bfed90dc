#include "ops/text/hash.h"

#include <bit>
#include <cstring>

#include "graph/inference.h"

namespace axil::ops {
namespace {

/// Takes up to four bytes.
uint32_t scrambled(std::span<const std::byte> bytes) {
  uint32_t word = 0;
  std::memcpy(&word, bytes.data(), bytes.size());
  return std::rotl(word * 0xcc9e2d51U, 15) * 0x1b873593U;
}

uint32_t murmur3(std::span<const std::byte> key, uint32_t seed) {
  uint32_t state = seed;
  std::span<const std::byte> rest = key;
  for (; rest.size() >= 4; rest = rest.subspan(4))
    state = std::rotl(state ^ scrambled(rest.first(4)), 13) * 5 + 0xe6546b64U;
  state ^= scrambled(rest) ^ static_cast<uint32_t>(key.size());
  state = (state ^ state >> 16) * 0x85ebca6bU;
  state = (state ^ state >> 13) * 0xc2b2ae35U;
  return state ^ state >> 16;
}

std::span<const std::byte> key_at(const Tensor& keys, int64_t index) {
  if (keys.dtype() == DType::String) return std::as_bytes(std::span(keys.data<std::string>()[index]));
  const size_t width = size_of(keys.dtype());
  return {keys.bytes() + index * width, width};
}

}  // namespace

Types MurmurHash::infer(Inference& in) const {
  const DType dtype = in.dtype(0);
  check(dtype == DType::String || bits_of(dtype) >= 32, "it cannot hash {}", dtype);
  return {{is_signed ? DType::Int32 : DType::UInt32, in.shape(0)}};
}

void MurmurHash::run(const Call& call) const {
  auto* hashes = reinterpret_cast<uint32_t*>(call.out().bytes());
  const int64_t count = call.in().size();
  for (int64_t i = 0; i < count; ++i) hashes[i] = murmur3(key_at(call.in(), i), seed);
}

}  // namespace axil::ops
