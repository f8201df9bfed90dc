#include "kernels/integer/conv.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "kernels/gemm/gemm.h"
#include "kernels/integer/lines.h"
#include "kernels/scratch.h"

namespace axil::kernels {
namespace {

FilterLayout layout_of(const IntegerConvolution& conv) {
  const Windows& windows = conv.windows;
  return {conv.word, windows.channels / conv.groups, windows.taps(),
          joined_taps(conv.groups, windows.x.kernel, windows.x.dilation)};
}

/// Whether the input's bytes are its words already, and no window reaches the padding.
bool can_read_in_place(const IntegerConvolution& conv) {
  const auto is_inside = [](const WindowAxis& axis) {
    return axis.pad_before == 0 && axis.reach(axis.output) <= axis.input;
  };
  const auto& [batch, z, y, x, channels] = conv.windows;
  const FilterLayout layout = layout_of(conv);
  return conv.word == Word::U8S8 && !conv.x_quantization.is_signed &&
         layout.joined * layout.channels % 4 == 0 && is_inside(z) && is_inside(y) && is_inside(x);
}

/// The input as the elements of words, with its padding. It is seen as one long line of pixels, any stretch
/// of which can be made.
class PaddedInput {
 public:
  explicit PaddedInput(const IntegerConvolution& conv)
      : conv_(conv),
        windows_(conv.windows),
        is_in_place_(can_read_in_place(conv)),
        depth_(extent(windows_.z)),
        height_(extent(windows_.y)),
        width_(extent(windows_.x)),
        pixel_size_(windows_.channels * element_size(conv.word)) {}

  /// In bytes, like all offsets.
  int64_t pixel_size() const { return pixel_size_; }

  /// Where the windows of a run of output pixels start.
  void find_starts(int64_t first, std::span<int64_t> starts) const {
    const auto& [batch, z, y, x, channels] = windows_;
    auto next = starts.begin();
    for (int64_t row = first / x.output, column = first % x.output; next != starts.end(); ++row, column = 0) {
      const int64_t plane = row / y.output;
      const int64_t line =
          (plane / z.output * depth_ + plane % z.output * z.stride) * height_ + row % y.output * y.stride;
      for (; column < x.output && next != starts.end(); ++column)
        *next++ = (line * width_ + column * x.stride) * pixel_size_;
    }
  }

  /// From a window's start to one of its taps.
  int64_t step_to(int64_t tap) const {
    const auto& [batch, z, y, x, channels] = windows_;
    const int64_t line =
        tap / x.kernel / y.kernel * z.dilation * height_ + tap / x.kernel % y.kernel * y.dilation;
    return (line * width_ + tap % x.kernel * x.dilation) * pixel_size_;
  }

  /// The bytes [begin, end), which are whole pixels. The last word of a piece may reach a little further.
  const uint8_t* stretch(int64_t begin, int64_t end) const {
    if (is_in_place_) return conv_.x + begin;
    uint8_t* copy = scratch<uint8_t>(Scratch::Task, end - begin + int64_t{sizeof(int32_t)});
    make(begin / pixel_size_, end / pixel_size_, copy);
    return copy;
  }

 private:
  int64_t extent(const WindowAxis& axis) const { return is_in_place_ ? axis.input : axis.reach(axis.output); }

  void make(int64_t begin, int64_t end, uint8_t* to) const {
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

  uint8_t* pad(int64_t pixels, uint8_t* to) const {
    std::memset(to, conv_.word == Word::U8S8 ? conv_.x_quantization.unsigned_zero() : 0,
                pixels * pixel_size_);
    return to + pixels * pixel_size_;
  }

  uint8_t* spread(const uint8_t* from, int64_t pixels, uint8_t* to) const {
    spread_into_words(conv_.word, conv_.x_quantization, from, pixels * windows_.channels, to);
    return to + pixels * pixel_size_;
  }

  const IntegerConvolution& conv_;
  const Windows& windows_;
  bool is_in_place_;
  int64_t depth_, height_, width_;
  int64_t pixel_size_;
};

void convolve_block(const IntegerConvolution& conv, const GemmPartition::Block& part) {
  const FilterLayout layout = layout_of(conv);
  const PaddedInput input(conv);
  const std::span starts(scratch<int64_t>(Scratch::Pointers, part.rows + layout.pieces()), part.rows);
  const std::span steps(starts.data() + part.rows, layout.pieces());
  input.find_starts(part.first_row, starts);
  for (int64_t i = 0; i < layout.pieces(); ++i) steps[i] = input.step_to(i * layout.joined);

  const int64_t begin = starts.front();
  const uint8_t* a =
      input.stretch(begin, starts.back() + input.step_to(layout.taps - 1) + input.pixel_size());
  for (int64_t& start : starts) start -= begin;

  const int64_t width = panel_width();
  const int64_t filters = conv.filters / conv.groups;
  for (int64_t group = 0; group < conv.groups; ++group) {
    for (int64_t column = part.first_column; column < part.first_column + part.columns; column += width) {
      multiply_integers(
          {.word = conv.word,
           .a = a + group * layout.channels * element_size(conv.word),
           .starts = starts,
           .steps = steps,
           .length = layout.piece_words(),
           .zero = conv.x_quantization.unsigned_zero(),
           .b = conv.weights + (group * round_up(filters, width) + column) * layout.panel_rows()},
          {conv.output, group * filters + column, std::min(width, filters - column)}, part.first_row);
    }
  }
}

template <class Element>
void pack_as(const FilterLayout& layout, const ByteFilters filters, int32_t* packed) {
  const auto [word, channels, taps, joined] = layout;
  const int64_t width = panel_width();
  const int64_t depth = layout.panel_rows() - 1;
  const int64_t piece = layout.piece_words() * static_cast<int>(word);
  std::fill_n(packed, round_up(filters.count, width) * (depth + 1), 0);
  std::vector<Element> elements(layout.pieces() * piece);
  for (int64_t filter = 0; filter < filters.count; ++filter) {
    int64_t sum = 0;
    for (int64_t tap = 0; tap < taps; ++tap) {
      Element* to = elements.data() + tap / joined * piece + tap % joined * channels;
      for (int64_t c = 0; c < channels; ++c) {
        const int weight = filters.centered(filter, (filter * channels + c) * taps + tap);
        to[c] = static_cast<Element>(weight);
        sum += weight;
      }
    }
    int32_t* column = packed + filter / width * width * (depth + 1) + filter % width;
    const Element* from = elements.data();
    for (int64_t row = 0; row < depth; ++row, from += static_cast<int>(word))
      std::memcpy(column + row * width, from, sizeof(int32_t));
    column[depth * width] = static_cast<int32_t>(sum);
  }
}

}  // namespace

void pack_integer_panels(const FilterLayout& layout, const ByteFilters& filters, int32_t* packed) {
  (layout.word == Word::S16S16 ? pack_as<int16_t> : pack_as<int8_t>)(layout, filters, packed);
}

void convolve_integers(const IntegerConvolution& conv, int threads) {
  const int64_t depth = conv.groups * (layout_of(conv).panel_rows() - 1);
  for_each_block({1, conv.windows.pixels(), conv.filters / conv.groups, depth}, threads,
                 [&](const GemmPartition::Block& part) { convolve_block(conv, part); });
}

}  // namespace axil::kernels
