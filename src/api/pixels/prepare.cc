#include "axil/pixels.h"

#include <algorithm>
#include <cmath>

#include "api/pixels/resample.h"
#include "api/state.h"
#include "axil/samples.h"
#include "base/error.h"
#include "report/pixels.h"

namespace axil {
namespace {

bool is_channel_count(const Dim& size) { return size == 1 || size == 3 || size == 4; }

bool holds_numbers(const Value& input) {
  return !input.sequence && input.shape && (is_float(input.dtype) || is_integer(input.dtype));
}

/// The input's layout or, if that has no height and width, the one that its shape leaves no doubt about.
std::optional<Layout> find_picture_layout(const Value& input) {
  if (input.layout.axis('H') && input.layout.axis('W')) return input.layout;
  const Dims& shape = *input.shape;
  const size_t rank = shape.size();
  if (rank != 3 && rank != 4) return std::nullopt;
  const bool first = is_channel_count(shape[rank - 3]), last = is_channel_count(shape.back());
  if (first == last) return std::nullopt;
  return Layout(std::string(first ? "NCHW" : "NHWC").substr(4 - rank));
}

Layout picture_layout(const Value& input) {
  check(holds_numbers(input), "input {} is {}, which a picture cannot fill", quote(input.name),
        Type{input.dtype, input.shape, input.sequence, input.optional});
  if (const std::optional<Layout> layout = find_picture_layout(input)) return *layout;
  fail(
      "cannot tell how a picture fits input {}, which is {}; name its axes with a layout, such as NCHW "
      "(--layout, or layouts=)",
      quote(input.name), escape(str("{}", *input.shape)));
}

/// Empty if the graph takes the sizes. Finding out means planning a run, which takes longer than many runs.
std::string refusal_of(const Graph& graph, const Bindings& sizes) {
  const std::vector<Bindings::Entry> key(sizes.begin(), sizes.end());
  if (std::optional<std::string> known = graph.state().refusals.find(key)) return *std::move(known);
  std::string refusal;
  try {
    graph.peak_memory(sizes);
  } catch (const Error& error) {
    refusal = error.what();
  }
  graph.state().refusals.add(key, refusal);
  return refusal;
}

/// The input's shape, with open sizes chosen for a picture of [height, width, channels].
Shape choose_shape(const Value& input, const Layout& layout, const Shape& own, const Graph& graph,
                   const Bindings& known) {
  std::string first_refusal;
  for (int64_t multiple = 1; multiple <= 256; multiple *= 2) {
    const auto nearest = [&](int64_t size) {
      return std::max<int64_t>((size + multiple / 2) / multiple, 1) * multiple;
    };
    Bindings sizes = known;
    Shape shape;
    for (const Dim& dim : *input.shape) {
      const char letter = layout.letters()[shape.size()];
      const int64_t wanted = letter == 'H'   ? nearest(own[0])
                             : letter == 'W' ? nearest(own[1])
                             : letter == 'C' ? 3
                                             : 1;
      for (const std::string& symbol : dim.substitute(sizes).symbols()) sizes.set(symbol, wanted);
      shape.push_back(dim.evaluate(sizes));
    }
    const std::string refusal = refusal_of(graph, sizes);
    if (refusal.empty()) return shape;
    if (first_refusal.empty()) first_refusal = refusal;
  }
  fail("found no size near {}×{} that input {} accepts; give the input a shape (--dim, or shapes=): {}",
       own[1], own[0], quote(input.name), first_refusal);
}

/// `numbers`, one for each channel.
std::vector<double> per_channel(std::vector<double> numbers, int64_t channels, double neutral,
                                const char* option) {
  if (numbers.size() <= 1) numbers.assign(channels, numbers.empty() ? neutral : double{numbers[0]});
  check(std::ssize(numbers) == channels, "{} has {} numbers, but the input has {} channel{}", option,
        numbers.size(), channels, channels == 1 ? "" : "s");
  return numbers;
}

std::string numbers_text(const std::vector<double>& numbers) {
  std::string text;
  for (const double number : numbers) text += str("{}{:g}", text.empty() ? "" : ",", number);
  return text;
}

/// A mean or deviation above 1 can only be meant for pixels of 0..255.
double default_scale(const Value& input, const Graph& graph, const PixelOptions& options) {
  const auto large = [](double number) { return std::abs(number) > 1; };
  const bool whole = is_integer(input.dtype) || std::ranges::any_of(options.mean, large) ||
                     std::ranges::any_of(options.std, large) ||
                     report::scales_pixels(graph.state().graph, input.name);
  return whole ? 1 : 1.0 / 255;
}

/// Works in place on dense [height, width, channels].
void normalize(const Tensor& pixels, DType dtype, double scale, const PixelOptions& options,
               std::vector<std::string>& steps) {
  const int64_t channels = pixels.dim(2), count = pixels.size();

  const std::vector<double> mean = per_channel(options.mean, channels, 0, "the mean");
  const std::vector<double> deviation = per_channel(options.std, channels, 1, "the std");
  check(std::ranges::count(deviation, 0) == 0, "the std cannot be 0");
  const bool swap = options.bgr && channels >= 3;

  if (swap) steps.emplace_back("BGR");
  steps.push_back(str("values 0..{:g}", 255 * scale));
  if (!options.mean.empty()) steps.push_back("minus " + numbers_text(options.mean));
  if (!options.std.empty()) steps.push_back("divided by " + numbers_text(options.std));

  const bool rounds = is_integer(dtype);
  auto* values = pixels.data<float>();
  for (int64_t at = 0; at < count; at += channels) {
    if (swap) std::swap(values[at], values[at + 2]);
    for (int64_t c = 0; c < channels; ++c) {
      const double value = (values[at + c] * scale - mean[c]) / deviation[c];
      values[at + c] = static_cast<float>(rounds ? std::round(value) : value);
    }
  }
}

void check_range(const Tensor& pixels, const Value& input) {
  if (!is_integer(input.dtype)) return;
  const auto [least, most] = std::ranges::minmax(std::span(pixels.data<float>(), pixels.size()));
  const double range = std::exp2(bits_of(input.dtype)), lowest = is_signed(input.dtype) ? -range / 2 : 0;
  check(least >= lowest && most < lowest + range,
        "the picture's values run from {} to {}, which does not fit input {} of {}; give a mean or a scale",
        least, most, quote(input.name), input.dtype);
}

/// Dense [height, width, channels] in the layout's order, repeated along its other axes.
Tensor arrange(const Tensor& pixels, const Layout& layout, const Shape& shape) {
  Geometry geometry{.shape = shape};
  for (const char letter : layout.letters()) {
    const size_t axis = std::string_view("HWC").find(letter);
    geometry.strides.push_back(axis == std::string_view::npos ? 0 : pixels.strides()[axis]);
  }
  return pixels.view(geometry).clone();
}

/// As [height, width, channels].
Tensor checked_picture(const Tensor& pixels) {
  const bool has_picture_type = pixels.dtype() == DType::UInt8 || pixels.dtype() == DType::UInt16;
  const bool has_picture_shape = pixels.rank() == 2 || (pixels.rank() == 3 && pixels.dim(2) <= 4);
  check(
      has_picture_type && has_picture_shape && pixels.size() > 0,
      "a picture is uint8 or uint16, and [height,width] or [height,width,1 to 4 channels], but this is {}{}",
      pixels.dtype(), pixels.shape());
  return pixels.rank() == 3 ? pixels : pixels.reshape({pixels.dim(0), pixels.dim(1), 1});
}

PixelSpan checked_span(const std::optional<PixelSpan>& span, int64_t size) {
  const auto whole = static_cast<double>(size);
  if (!span) return {0, whole};
  check(span->start >= 0 && span->length > 0 && span->start + span->length <= whole,
        "a span of {} pixels from {} does not lie within {}", span->length, span->start, size);
  return *span;
}

}  // namespace

std::optional<int64_t> longer_picture_side(const Value& input) {
  const std::optional<Layout> layout = holds_numbers(input) ? find_picture_layout(input) : std::nullopt;
  if (!layout) return 0;
  const Dim& height = (*input.shape)[*layout->axis('H')];
  const Dim& width = (*input.shape)[*layout->axis('W')];
  if (!height.is_constant() || !width.is_constant()) return std::nullopt;
  return std::max(height.value(), width.value());
}

PreparedPixels prepare_pixels(const Graph& graph, std::string_view name, const Tensor& picture,
                              const PixelOptions& options, const Inputs& other) try {
  const auto named = std::ranges::find(graph.inputs(), name, &Value::name);
  check(named != graph.inputs().end(), "the model has no input {}", quote(name));
  const Value& input = *named;
  const Tensor source = checked_picture(picture);
  const Layout layout = picture_layout(input);
  const Shape shape = choose_shape(input, layout, source.shape(), graph, sizes_of(graph.inputs(), other));
  const auto size = [&](char letter) { return layout.axis(letter) ? shape[*layout.axis(letter)] : 1; };
  const int64_t height = size('H'), width = size('W'), channels = size('C'), stored = source.dim(2);
  check(is_channel_count(channels) && element_count(shape) > 0,
        "input {} is {} in layout {}, but a picture has 1, 3 or 4 channels and some pixels",
        quote(input.name), shape, layout);

  std::vector<std::string> steps;
  if (stored % 2 == 0 && channels != 4) steps.emplace_back("laid on white");
  if ((stored >= 3) != (channels >= 3)) steps.emplace_back(channels == 1 ? "grey" : "RGB");
  if (height != source.dim(0) || width != source.dim(1))
    steps.push_back(str("resized to {}×{}", width, height));
  const PixelSpan rows = checked_span(options.rows, source.dim(0));
  const PixelSpan columns = checked_span(options.columns, source.dim(1));
  const Tensor pixels = api::resample(source, rows, columns, height, width, channels);
  normalize(pixels, input.dtype, options.scale.value_or(default_scale(input, graph, options)), options,
            steps);
  check_range(pixels, input);

  if (const int64_t copies = element_count(shape) / pixels.size(); copies > 1) {
    steps.push_back(str("repeated {} times", copies));
  }
  return {arrange(pixels, layout, shape).cast(input.dtype).with_layout(layout), std::move(steps)};
} catch (const Error& error) {
  rethrow_as(ErrorKind::Input, error);
}

}  // namespace axil
