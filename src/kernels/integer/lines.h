// Passes over lines of bytes, which prepare the operands of the 8-bit kernels.
#pragma once

#include <cstdint>

#include "kernels/integer/block.h"

namespace axil::kernels {

/// Bytes as the elements of A's words: made unsigned for U8S8, and less their zero point for S16S16.
void spread_into_words(Word word, const Quantization& quantization, const uint8_t* bytes, int64_t count,
                       void* words);

/// The same, but word i takes byte i of each line. There are as many lines as a word has elements.
void interleave_into_words(Word word, const Quantization& quantization, const uint8_t* const* lines,
                           int64_t count, int32_t* words);

/// Runs of `length` bytes that are `step` apart.
struct ByteRuns {
  const uint8_t* first;
  int64_t count;
  int64_t step;
  int64_t length;
};

/// What largest_bytes() may read or write after the end of a run.
inline constexpr int64_t kByteSlack = 64;

/// largest = max(largest, bytes). It reads no further than `count` bytes.
void keep_larger_bytes(bool is_signed, const uint8_t* bytes, int64_t count, uint8_t* largest);

/// For each run, the largest of each byte and of those at `taps - 1` further offsets of `tap_step`.
void largest_bytes(bool is_signed, const ByteRuns& runs, int64_t taps, int64_t tap_step, uint8_t* largest);

}  // namespace axil::kernels
