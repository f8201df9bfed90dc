#include "kernels/integer/conv.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "kernels/gemm/gemm.h"
#include "kernels/scratch.h"

namespace axil::kernels {
namespace {

/// Whether the input's bytes are its words already, and no window reaches the padding.
bool can_read_in_place(const IntegerConvolution& conv) {
  const auto is_inside = [](const WindowAxis& axis) {
    return axis.pad_before == 0 && axis.reach(axis.output) <= axis.input;
  };
  const auto& [batch, z, y, x, channels] = conv.windows;
  return conv.word == Word::U8S8 && !conv.x_quantization.is_signed && channels / conv.groups % 4 == 0 &&
         is_inside(z) && is_inside(y) && is_inside(x);
}

/// The input as words, with its padding. It is seen as one long line of pixels, any stretch of which can be
/// made.
class PaddedInput {
 public:
  explicit PaddedInput(const IntegerConvolution& conv)
      : conv_(conv),
        windows_(conv.windows),
        is_in_place_(can_read_in_place(conv)),
        depth_(extent(windows_.z)),
        height_(extent(windows_.y)),
        width_(extent(windows_.x)),
        channels_(windows_.channels / conv.groups),
        group_words_(words_for(conv.word, channels_)),
        flip_(conv.x_quantization.offset()) {}

  int64_t group_words() const { return group_words_; }
  int64_t pixel_words() const { return conv_.groups * group_words_; }
  /// Of the input once it is unsigned.
  int zero() const { return conv_.x_quantization.zero + flip_; }

  /// Where the windows of a run of output pixels start, in words.
  void find_starts(int64_t first, std::span<int64_t> starts) const {
    const auto& [batch, z, y, x, channels] = windows_;
    auto next = starts.begin();
    for (int64_t row = first / x.output, column = first % x.output; next != starts.end(); ++row, column = 0) {
      const int64_t plane = row / y.output;
      const int64_t line =
          (plane / z.output * depth_ + plane % z.output * z.stride) * height_ + row % y.output * y.stride;
      for (; column < x.output && next != starts.end(); ++column)
        *next++ = (line * width_ + column * x.stride) * pixel_words();
    }
  }

  /// From a window's start to one of its taps, in words.
  int64_t step_to(int64_t tap) const {
    const auto& [batch, z, y, x, channels] = windows_;
    const int64_t line =
        tap / x.kernel / y.kernel * z.dilation * height_ + tap / x.kernel % y.kernel * y.dilation;
    return (line * width_ + tap % x.kernel * x.dilation) * pixel_words();
  }

  /// The words [begin, end), which are whole pixels.
  const void* words(int64_t begin, int64_t end) const {
    if (is_in_place_) return conv_.x + begin * sizeof(int32_t);
    int32_t* copy = scratch<int32_t>(Scratch::Task, end - begin);
    make(begin / pixel_words(), end / pixel_words(), copy);
    return copy;
  }

 private:
  int64_t extent(const WindowAxis& axis) const { return is_in_place_ ? axis.input : axis.reach(axis.output); }

  void make(int64_t begin, int64_t end, int32_t* to) const {
    const auto& [batch, z, y, x, channels] = windows_;
    for (int64_t line = begin / width_; line * width_ < end; ++line) {
      const int64_t iy = line % height_ - y.pad_before;
      const int64_t iz = line / height_ % depth_ - z.pad_before;
      const int64_t left = std::max<int64_t>(begin - line * width_, 0) - x.pad_before;
      const int64_t right = std::min(end - line * width_, width_) - x.pad_before;
      const int64_t first = y.has(iy) && z.has(iz) ? std::clamp<int64_t>(0, left, right) : right;
      const int64_t last = std::clamp(x.input, first, right);
      to = pad(first - left, to);
      if (first < last) {
        to = spread(conv_.x + (((line / height_ / depth_ * z.input + iz) * y.input + iy) * x.input + first) *
                                  channels,
                    last - first, to);
      }
      to = pad(right - last, to);
    }
  }

  int32_t* pad(int64_t pixels, int32_t* to) const {
    std::memset(to, conv_.word == Word::U8S8 ? zero() : 0, pixels * pixel_words() * sizeof(int32_t));
    return to + pixels * pixel_words();
  }

  int32_t* spread(const uint8_t* from, int64_t pixels, int32_t* to) const {
    const int per_word = static_cast<int>(conv_.word);
    if (channels_ % per_word == 0) {
      spread_into_words(conv_.word, from, pixels * windows_.channels, flip_, zero(), to);
      return to + pixels * pixel_words();
    }
    // Each group's last word is filled up with elements that meet zero weights.
    const int64_t size = group_words_ * per_word;
    const int64_t count = pixels * conv_.groups * size;
    uint8_t* filled = scratch<uint8_t>(Scratch::Handover, count);
    // Pictures have few channels, which move a word at a time where that reads no further than the line.
    constexpr int64_t kWord = sizeof(int32_t);
    int64_t i = 0;
    for (; size == kWord && i + kWord * kWord < count; i += kWord, from += channels_)
      std::memcpy(filled + i, from, kWord);
    for (; i < count; i += size, from += channels_)
      std::fill(std::copy_n(from, channels_, filled + i), filled + i + size, 0);
    spread_into_words(conv_.word, filled, count, flip_, zero(), to);
    return to + pixels * pixel_words();
  }

  const IntegerConvolution& conv_;
  const Windows& windows_;
  bool is_in_place_;
  int64_t depth_, height_, width_;
  int64_t channels_;
  int64_t group_words_;
  uint8_t flip_;
};

void convolve_block(const IntegerConvolution& conv, int64_t first_row, int64_t rows, int64_t first_column,
                    int64_t columns) {
  const Windows& windows = conv.windows;
  const PaddedInput input(conv);
  const int64_t width = panel_width();
  // Taps that are neighbours in memory make one piece.
  const int64_t joined =
      conv.groups == 1 && !conv.is_depthwise && windows.x.dilation == 1 ? windows.x.kernel : 1;
  const int64_t pieces = windows.taps() / joined;
  const std::span starts(scratch<int64_t>(Scratch::Pointers, rows + pieces), rows);
  const std::span steps(starts.data() + rows, pieces);
  input.find_starts(first_row, starts);
  for (int64_t i = 0; i < pieces; ++i) steps[i] = input.step_to(i * joined);

  const int64_t begin = starts.front();
  const int64_t end = starts.back() + input.step_to(windows.taps() - 1) + input.pixel_words();
  const auto* words = static_cast<const char*>(input.words(begin, end));
  for (int64_t& start : starts) start -= begin;

  const int64_t filters = conv.filters / conv.groups;
  const int64_t inputs = conv.is_depthwise ? 1 : windows.channels / conv.groups;
  const int64_t panel_rows = integer_panel_rows(conv.word, windows.taps(), inputs);
  for (int64_t group = 0; group < conv.groups; ++group) {
    for (int64_t column = first_column; column < first_column + columns; column += width) {
      multiply_integers(
          {.word = conv.word,
           .a = words + (conv.is_depthwise ? column : group * input.group_words() * sizeof(int32_t)),
           .starts = starts,
           .steps = steps,
           .length = conv.is_depthwise ? 1 : joined * input.group_words(),
           // S16S16 has had its zero point taken off.
           .zero = conv.word == Word::U8S8 ? input.zero() : 0,
           .b = conv.weights + (group * round_up(filters, width) + column) * panel_rows,
           .columns = std::min(width, filters - column),
           .first_row = first_row,
           .first_column = group * filters + column,
           .is_depthwise = conv.is_depthwise},
          conv.output);
    }
  }
}

template <class Element, class Byte>
void pack_as(const Byte* weights, const int32_t* zeros, int64_t filters, int64_t channels, int64_t taps,
             int32_t* packed) {
  constexpr int64_t kPerWord = sizeof(int32_t) / sizeof(Element);
  const int64_t width = panel_width();
  const int64_t words = divide_up(channels, kPerWord);
  const int64_t depth = taps * words;
  std::fill_n(packed, round_up(filters, width) * (depth + 1), 0);
  for (int64_t filter = 0; filter < filters; ++filter, weights += channels * taps) {
    int32_t* column = packed + filter / width * width * (depth + 1) + filter % width;
    const int32_t zero = zeros != nullptr ? zeros[filter] : 0;
    int64_t sum = 0;
    for (int64_t tap = 0; tap < taps; ++tap) {
      for (int64_t word = 0; word < words; ++word) {
        std::array<Element, kPerWord> elements{};
        for (int64_t i = 0, c = word * kPerWord; i < kPerWord && c < channels; ++i, ++c) {
          elements[i] = static_cast<Element>(weights[c * taps + tap] - zero);
          sum += elements[i];
        }
        column[(tap * words + word) * width] = std::bit_cast<int32_t>(elements);
      }
    }
    column[depth * width] = static_cast<int32_t>(sum);
  }
}

}  // namespace

void pack_integer_panels(Word word, const uint8_t* weights, bool is_signed, const int32_t* zeros,
                         int64_t filters, int64_t channels, int64_t taps, int32_t* packed) {
  const auto pack = [&]<class Byte>(const Byte* quantized) {
    (word == Word::S16S16 ? pack_as<int16_t, Byte> : pack_as<int8_t, Byte>)(quantized, zeros, filters,
                                                                            channels, taps, packed);
  };
  return is_signed ? pack(reinterpret_cast<const int8_t*>(weights)) : pack(weights);
}

void convolve_integers(const IntegerConvolution& conv, int threads) {
  constexpr int64_t kCostOfDepthwiseTap = 2;
  const int64_t words = conv.is_depthwise ? kCostOfDepthwiseTap : words_for(conv.word, conv.windows.channels);
  const int64_t depth = conv.windows.taps() * words;
  for_each_block({1, conv.windows.pixels(), conv.filters / conv.groups, depth}, threads,
                 [&](const GemmPartition::Block& part) {
                   convolve_block(conv, part.first_row, part.rows, part.first_column, part.columns);
                 });
}

}  // namespace axil::kernels
