#define STB_IMAGE_IMPLEMENTATION
#define STBI_ONLY_BMP
#define STBI_ONLY_GIF
#define STBI_NO_LINEAR
#define STBI_NO_STDIO
#include <stb_image.h>

#include "base/error.h"
#include "inputs/picture/decoders.h"

namespace axil::cli {
namespace {

/// Feeds stb_image, which would take the bytes past the end of a truncated file for zeros.
struct Reader {
  std::string_view rest;
  bool ran_out = false;

  static Reader& of(void* self) { return *static_cast<Reader*>(self); }

  static int read(void* self, char* into, int size) {
    const int count = static_cast<int>(of(self).rest.copy(into, size));
    skip(self, count);
    of(self).ran_out |= count == 0;
    return count;
  }

  static void skip(void* self, int count) {
    of(self).rest.remove_prefix(std::min<size_t>(count, of(self).rest.size()));
  }

  static int is_at_end(void* self) { return of(self).rest.empty() ? 1 : 0; }
};

constexpr stbi_io_callbacks kCallbacks = {Reader::read, Reader::skip, Reader::is_at_end};

}  // namespace

Picture decode_bmp_or_gif(std::string_view bytes, const std::string& label) {
  const char* format = bytes.starts_with("GIF") ? "GIF" : "BMP";
  int width = 0, height = 0, channels = 0;
  Reader header{bytes};
  // The height of a BMP that is stored from the top down is negative.
  if (stbi_info_from_callbacks(&kCallbacks, &header, &width, &height, &channels) != 0)
    check_size(std::abs(int64_t{height}), std::abs(int64_t{width}), label);

  Reader reader{bytes};
  const std::unique_ptr<stbi_uc, decltype(&stbi_image_free)> rgba(
      stbi_load_from_callbacks(&kCallbacks, &reader, &width, &height, &channels, STBI_rgb_alpha),
      stbi_image_free);
  check(!reader.ran_out, "{} is a truncated {} file", label, format);
  if (!rgba) {
    const char* reason = stbi_failure_reason();
    fail("cannot decode the {} file {}: {}", format, label, reason != nullptr ? reason : "it has no picture");
  }
  return {.pixels = copy_rgba(rgba.get(), height, width), .kind = format};
}

}  // namespace axil::cli
