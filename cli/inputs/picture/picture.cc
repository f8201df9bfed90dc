#include "inputs/picture/picture.h"

#include <libexif/exif-data.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.h"
#include "inputs/picture/decoders.h"

namespace axil::cli {
namespace {

using namespace std::string_view_literals;

struct Format {
  std::string_view signature;  ///< A question mark stands for any byte.
  Picture (*decode)(std::string_view bytes, const std::string& label, std::optional<int64_t> final_side);
};

/// For a format that cannot be decoded at reduced size.
template <Picture (*kDecode)(std::string_view, const std::string&)>
Picture in_full(std::string_view bytes, const std::string& label, std::optional<int64_t> /*final_side*/) {
  return kDecode(bytes, label);
}

Picture refuse_heif(std::string_view /*bytes*/, const std::string& label) {
  fail("{} is a picture in HEIC or AVIF format; save it as PNG or JPEG", label);
}

constexpr std::array<Format, 13> kFormats = {{{"\x89PNG", in_full<decode_png>},
                                              {"\xFF\xD8\xFF", decode_jpeg},
                                              {"RIFF????WEBP", in_full<decode_webp>},
                                              {"II*\0"sv, in_full<decode_tiff>},
                                              {"MM\0*"sv, in_full<decode_tiff>},
                                              {"II+\0"sv, in_full<decode_tiff>},
                                              {"MM\0+"sv, in_full<decode_tiff>},
                                              {"GIF87a", in_full<decode_bmp_or_gif>},
                                              {"GIF89a", in_full<decode_bmp_or_gif>},
                                              {"BM?????????????\0\0\0"sv, in_full<decode_bmp_or_gif>},
                                              {"????ftyphei", in_full<refuse_heif>},
                                              {"????ftypmif1", in_full<refuse_heif>},
                                              {"????ftypavif", in_full<refuse_heif>}}};

const Format* format_of(const Source& source) {
  const auto matches = [](char wanted, char found) { return wanted == '?' || wanted == found; };
  const std::string head = source.head(32);
  for (const Format& format : kFormats) {
    if (std::ranges::equal(format.signature, head.substr(0, format.signature.size()), matches))
      return &format;
  }
  return nullptr;
}

Tensor flipped(const Tensor& tensor, int axis) {
  return tensor.slice(axis, tensor.dim(axis) - 1, tensor.dim(axis), -1);
}

/// What an EXIF orientation asks for: first the swap of rows and columns, and then the flips.
struct Turn {
  explicit Turn(int orientation)
      : swaps(orientation >= 5),
        flips_columns(orientation == 2 || orientation == 3 || orientation == 6 || orientation == 7),
        flips_rows(orientation == 3 || orientation == 4 || orientation == 7 || orientation == 8) {}

  bool swaps;
  bool flips_columns;
  bool flips_rows;
};

}  // namespace

bool is_picture(const Source& source) { return format_of(source) != nullptr; }

Picture read_picture(const Source& source, std::optional<int64_t> final_side) {
  return format_of(source)->decode(source.head(source.size()), source.label(), final_side);
}

Tensor upright(const Picture& picture) {
  const Turn turn(picture.orientation);
  Tensor pixels = turn.swaps ? picture.pixels.swapaxes(0, 1) : picture.pixels;
  if (turn.flips_columns) pixels = flipped(pixels, 1);
  if (turn.flips_rows) pixels = flipped(pixels, 0);
  return pixels;
}

PixelOptions with_extent(const Picture& picture, PixelOptions options) {
  if (!picture.reduction) return options;
  const Reduction& reduction = *picture.reduction;
  const auto span = [&](int64_t size, bool is_flipped) {
    const double length = static_cast<double>(size) / reduction.factor;
    return PixelSpan{is_flipped ? std::ceil(length) - length : 0, length};
  };
  const Turn turn(picture.orientation);
  options.rows = span(turn.swaps ? reduction.width : reduction.height, turn.flips_rows);
  options.columns = span(turn.swaps ? reduction.height : reduction.width, turn.flips_columns);
  return options;
}

Tensor copy_rgba(uint8_t* rgba, int64_t height, int64_t width) {
  const Tensor pixels(DType::UInt8, Geometry::dense({height, width, 4}), rgba);
  const std::vector<uint8_t> alpha = pixels.slice(2, 3, 1).to_vector<uint8_t>();
  const bool is_opaque = std::ranges::count(alpha, 255) == height * width;
  return pixels.slice(2, 0, is_opaque ? 3 : 4).clone();
}

void check_size(int64_t height, int64_t width, const std::string& label) {
  constexpr int64_t kMostPixels = 250'000'000;
  check(height > 0 && width > 0, "{} is a picture with no pixels", label);
  check(height <= kMostPixels / width, "{} is {}×{}, but a picture may have at most {} megapixels", label,
        width, height, kMostPixels / 1'000'000);
}

int exif_orientation(std::string_view block) {
  const std::unique_ptr<ExifData, decltype(&exif_data_unref)> exif(
      exif_data_new_from_data(reinterpret_cast<const unsigned char*>(block.data()), block.size()),
      exif_data_unref);
  const ExifEntry* entry =
      exif ? exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
  if (!entry || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) return 1;
  const int orientation = exif_get_short(entry->data, exif_data_get_byte_order(exif.get()));
  return orientation >= 1 && orientation <= 8 ? orientation : 1;
}

}  // namespace axil::cli
