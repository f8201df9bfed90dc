// Windows that keep the channels of bytes apart: depthwise convolutions and max pools. Both first combine the
// input lines under a line of the output, and then slide along the result.
#include <algorithm>
#include <cstring>

#include "base/parallel.h"
#include "kernels/gemm/block.h"
#include "kernels/integer/conv.h"
#include "kernels/integer/lines.h"
#include "kernels/scratch.h"
#include "kernels/target.h"

namespace axil::kernels {
namespace {

/// A line as far as its windows reach, in elements: padding, a part of the input, and padding again.
struct PaddedLine {
  explicit PaddedLine(const Windows& windows) {
    const WindowAxis& x = windows.x;
    const int64_t width = x.reach(x.output);
    const int64_t first = std::clamp<int64_t>(x.pad_before, 0, width);
    size = width * windows.channels;
    before = first * windows.channels;
    inside = (std::clamp(x.pad_before + x.input, first, width) - first) * windows.channels;
    skipped = std::clamp<int64_t>(-x.pad_before, 0, x.input) * windows.channels;
  }

  int64_t size;
  int64_t before;
  int64_t inside;
  int64_t skipped;  ///< Of the input, by negative padding.
};

/// A word holds one channel of a few input lines, so that one dot product takes that many rows of the kernel.
class DepthwiseLines {
 public:
  DepthwiseLines(const IntegerConvolution& conv, int64_t most_lines)
      : conv_(conv),
        windows_(conv.windows),
        layout_{conv.word, windows_.tap_rows(), windows_.x.kernel},
        padded_(windows_),
        line_words_(layout_.piece_words() * padded_.size),
        words_(scratch<int32_t>(Scratch::Task, most_lines * line_words_ + panel_width())),
        zeros_(scratch<uint8_t>(Scratch::Handover, padded_.inside)),
        inputs_(scratch<const uint8_t*>(Scratch::Panel, layout_.channels + int64_t{sizeof(int32_t)}),
                layout_.piece_words() * static_cast<int>(conv.word)) {
    constexpr int64_t kWord = sizeof(int32_t);
    const WindowAxis& x = windows_.x;
    const int64_t pixels = most_lines * x.output;
    const int64_t depth = layout_.panel_rows() - 1;
    starts_ = {scratch<int64_t>(Scratch::Pointers, pixels + depth), static_cast<size_t>(pixels)};
    steps_ = {starts_.data() + pixels, static_cast<size_t>(depth)};
    auto start = starts_.begin();
    auto step = steps_.begin();
    for (int64_t line = 0; line < most_lines; ++line) {
      for (int64_t column = 0; column < x.output; ++column)
        *start++ = (line * line_words_ + column * x.stride * windows_.channels) * kWord;
    }
    for (int64_t tap = 0; tap < x.kernel; ++tap) {
      for (int64_t word = 0; word < layout_.piece_words(); ++word)
        *step++ = (word * padded_.size + tap * x.dilation * windows_.channels) * kWord;
    }

    std::memset(zeros_, conv.x_quantization.zero, padded_.inside);
    const int padding = conv.word == Word::U8S8 ? conv.x_quantization.unsigned_zero() : 0;
    const int64_t end = padded_.before + padded_.inside;
    for (int32_t* to = words_; to < words_ + most_lines * line_words_; to += padded_.size) {
      std::memset(to, padding, padded_.before * kWord);
      std::memset(to + end, padding, (padded_.size - end) * kWord);
    }
  }

  void convolve(int64_t first_line, int64_t lines) const {
    for (int64_t i = 0; i < lines; ++i) interleave(first_line + i, words_ + i * line_words_);
    const int64_t width = panel_width();
    for (int64_t column = 0; column < conv_.filters; column += width) {
      multiply_integers({.word = conv_.word,
                         .a = words_ + column,
                         .starts = starts_.first(lines * windows_.x.output),
                         .steps = steps_,
                         .length = 1,
                         .zero = conv_.x_quantization.unsigned_zero(),
                         .b = conv_.weights + column * layout_.panel_rows(),
                         .is_depthwise = true},
                        {conv_.output, column, std::min(width, conv_.filters - column)},
                        first_line * windows_.x.output);
    }
  }

 private:
  void interleave(int64_t line, int32_t* to) const {
    std::ranges::fill(inputs_, nullptr);
    windows_.input_rows(conv_.x, line, inputs_.data());
    for (const uint8_t*& input : inputs_) input = input != nullptr ? input + padded_.skipped : zeros_;
    for (size_t row = 0; row < inputs_.size(); row += static_cast<int>(conv_.word), to += padded_.size)
      interleave_into_words(conv_.word, conv_.x_quantization, &inputs_[row], padded_.inside,
                            to + padded_.before);
  }

  const IntegerConvolution& conv_;
  const Windows& windows_;
  FilterLayout layout_;
  PaddedLine padded_;
  int64_t line_words_;
  int32_t* words_;
  uint8_t* zeros_;                    ///< A line of the input's zero point.
  std::span<const uint8_t*> inputs_;  ///< The lines under the kernel's rows, and more to fill the last word.
  std::span<int64_t> starts_;
  std::span<int64_t> steps_;
};

}  // namespace

void convolve_integers_depthwise(const IntegerConvolution& conv, int threads) {
  constexpr int64_t kWordsInL1 = 6 << 10;
  constexpr int64_t kCyclesPerVector = 5;
  const Windows& windows = conv.windows;
  const int64_t words = FilterLayout{conv.word, windows.tap_rows(), windows.x.kernel}.piece_words();
  const int64_t most_lines = std::max<int64_t>(kWordsInL1 / (words * PaddedLine(windows).size), 1);
  const int64_t vectors = windows.x.output * divide_up(windows.channels, lanes());
  parallel_ranges(windows.rows(), vectors * (kCyclesPerVector + words * windows.x.kernel), threads,
                  [&](int64_t begin, int64_t end) {
                    const int64_t lines = divide_up(end - begin, divide_up(end - begin, most_lines));
                    const DepthwiseLines depthwise(conv, lines);
                    for (int64_t line = begin; line < end; line += lines)
                      depthwise.convolve(line, std::min(lines, end - line));
                  });
}

void max_pool_bytes(const Windows& windows, bool is_signed, const uint8_t* x, uint8_t* y, int threads) {
  const PaddedLine padded(windows);
  const WindowAxis& axis = windows.x;
  const int64_t size = axis.output * windows.channels;
  const int64_t vectors = padded.size / (4 * lanes()) * windows.tap_rows() +
                          axis.output * divide_up(windows.channels, 4 * lanes()) * axis.kernel;
  parallel_ranges(windows.rows(), 2 * vectors, threads, [&](int64_t begin, int64_t end) {
    uint8_t* columns = scratch<uint8_t>(Scratch::Task, padded.size + kByteSlack);
    uint8_t* pooled = scratch<uint8_t>(Scratch::Handover, size + kByteSlack);
    const std::span inputs(scratch<const uint8_t*>(Scratch::Pointers, windows.tap_rows()),
                           windows.tap_rows());
    for (int64_t line = begin; line < end; ++line) {
      windows.input_rows(x, line, inputs.data());
      std::memset(columns, is_signed ? INT8_MIN : 0, padded.size);
      for (const uint8_t* input : inputs) {
        if (input != nullptr)
          keep_larger_bytes(is_signed, input + padded.skipped, padded.inside, columns + padded.before);
      }
      largest_bytes(is_signed, {columns, axis.output, axis.stride * windows.channels, windows.channels},
                    axis.kernel, axis.dilation * windows.channels, pooled);
      std::memcpy(y + line * size, pooled, size);
    }
  });
}

}  // namespace axil::kernels
