#include <png.h>

#include <cstring>

#include "base/error.h"
#include "inputs/picture/decoders.h"

namespace axil::cli {
namespace {

/// libpng's state. Its errors leave as exceptions.
struct PngDecoder {
  PngDecoder(std::string_view bytes, const std::string& name) : rest(bytes), label(name) {
    png = png_create_read_struct(PNG_LIBPNG_VER_STRING, this, refuse, [](png_structp, const char*) {});
    info = png_create_info_struct(png);
    if (!info) throw std::bad_alloc();
    png_set_read_fn(png, this, read);
  }
  PngDecoder(const PngDecoder&) = delete;
  ~PngDecoder() { png_destroy_read_struct(&png, &info, nullptr); }

  static void refuse(png_structp png, const char* reason) {
    fail("{} is a damaged PNG file: {}", static_cast<PngDecoder*>(png_get_error_ptr(png))->label,
         escape(reason));
  }

  static void read(png_structp png, png_bytep into, size_t count) {
    PngDecoder& self = *static_cast<PngDecoder*>(png_get_io_ptr(png));
    check(count <= self.rest.size(), "{} is a truncated PNG file", self.label);
    std::memcpy(into, self.rest.data(), count);
    self.rest.remove_prefix(count);
  }

  std::string_view rest;
  const std::string& label;
  png_structp png = nullptr;
  png_infop info = nullptr;
};

std::string kind_of(int colour_type, int bits) {
  const char* colours = colour_type == PNG_COLOR_TYPE_PALETTE ? "palette"
                        : colour_type & PNG_COLOR_MASK_COLOR  ? "RGB"
                                                              : "grey";
  return str("{}{} PNG{}", bits == 16 ? "16-bit " : "", colours,
             colour_type & PNG_COLOR_MASK_ALPHA ? " with alpha" : "");
}

}  // namespace

Picture decode_png(std::string_view bytes, const std::string& label) {
  PngDecoder decoder(bytes, label);
  png_structp png = decoder.png;
  png_infop info = decoder.info;
  png_read_info(png, info);
  const int64_t height = png_get_image_height(png, info), width = png_get_image_width(png, info);
  check_size(height, width, label);
  Picture picture{.kind = kind_of(png_get_color_type(png, info), png_get_bit_depth(png, info))};

  png_set_expand_16(png);
  png_set_interlace_handling(png);
  // Widening repeats each byte, so only samples that come as 16 bits have a byte order.
  png_set_swap(png);
  png_read_update_info(png, info);
  const int64_t channels = png_get_channels(png, info);
  picture.pixels = Tensor::empty(DType::UInt16, {height, width, channels});
  std::vector<png_bytep> rows;
  for (int64_t y = 0; y < height; ++y) {
    rows.push_back(reinterpret_cast<png_bytep>(picture.pixels.data<uint16_t>() + y * width * channels));
  }
  png_read_image(png, rows.data());
  png_read_end(png, info);

  png_uint_32 size = 0;
  png_bytep exif = nullptr;
  if (png_get_eXIf_1(png, info, &size, &exif)) {
    picture.orientation = exif_orientation(std::string(kExifSignature).append(exif, exif + size));
  }
  return picture;
}

}  // namespace axil::cli
