#include <cstdio>  // jpeglib.h needs it first.
//
#include <jpeglib.h>
//
#include <jerror.h>

#include <array>

#include "base/error.h"
#include "inputs/picture/decoders.h"

namespace axil::cli {
namespace {

constexpr int kExifMarker = JPEG_APP0 + 1;
/// Stretches 0..255 to 0..65535.
constexpr int kWiden = 257;

/// libjpeg's state. Its errors leave as exceptions.
struct JpegDecoder : jpeg_decompress_struct {
  explicit JpegDecoder(const std::string& name) : jpeg_decompress_struct{}, label(name) {
    err = jpeg_std_error(&errors);
    errors.error_exit = refuse;
    errors.emit_message = warn;
    client_data = this;
    jpeg_create_decompress(this);
  }
  JpegDecoder(const JpegDecoder&) = delete;
  ~JpegDecoder() { jpeg_destroy_decompress(this); }

  static void refuse(j_common_ptr state) {
    const std::string& label = static_cast<JpegDecoder*>(state->client_data)->label;
    check(state->err->msg_code != JWRN_JPEG_EOF, "{} is a truncated JPEG file", label);
    std::array<char, JMSG_LENGTH_MAX> reason{};
    state->err->format_message(state, reason.data());
    fail("cannot decode the JPEG file {}: {}", label, reason.data());
  }

  /// libjpeg only warns when pixels are lost, and fills in grey.
  static void warn(j_common_ptr state, int level) {
    const int code = state->err->msg_code;
    const bool harmless = code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR ||
                          code == JWRN_ADOBE_XFORM || code == JWRN_NOT_SEQUENTIAL;
    if (level < 0 && !harmless) refuse(state);
  }

  jpeg_error_mgr errors{};
  const std::string& label;
};

int orientation_of(const JpegDecoder& decoder) {
  for (jpeg_saved_marker_ptr marker = decoder.marker_list; marker; marker = marker->next) {
    const std::string_view block(reinterpret_cast<const char*>(marker->data), marker->data_length);
    if (block.starts_with(kExifSignature)) return exif_orientation(block);
  }
  return 1;
}

/// Adobe's files, which are nearly all, store how much light each ink lets through. Others store the ink.
uint16_t* append_inks_as_rgb(std::span<const JSAMPLE> inks, bool adobe, uint16_t* out) {
  const auto light = [&](size_t at) { return adobe ? inks[at] : 255 - inks[at]; };
  for (size_t at = 0; at < inks.size(); at += 4) {
    for (size_t ink = 0; ink < 3; ++ink) *out++ = light(at + ink) * light(at + 3) * kWiden / 255;
  }
  return out;
}

}  // namespace

Picture decode_jpeg(std::string_view bytes, const std::string& label) {
  JpegDecoder decoder(label);
  jpeg_mem_src(&decoder, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
  jpeg_save_markers(&decoder, kExifMarker, 0xFFFF);
  jpeg_read_header(&decoder, TRUE);
  check_size(decoder.image_height, decoder.image_width, label);
  const bool grey = decoder.out_color_space == JCS_GRAYSCALE, inks = decoder.out_color_space == JCS_CMYK;
  if (!grey && !inks) decoder.out_color_space = JCS_RGB;

  jpeg_start_decompress(&decoder);
  Picture picture{
      .pixels = Tensor::empty(DType::UInt16, {decoder.output_height, decoder.output_width, grey ? 1 : 3}),
      .kind = str("{} JPEG", grey   ? "grey"
                             : inks ? "CMYK"
                                    : "RGB"),
      .orientation = orientation_of(decoder)};
  std::vector<JSAMPLE> row(size_t{decoder.output_width} * decoder.output_components);
  auto* out = picture.pixels.data<uint16_t>();
  while (decoder.output_scanline < decoder.output_height) {
    JSAMPROW start = row.data();
    jpeg_read_scanlines(&decoder, &start, 1);
    if (inks) {
      out = append_inks_as_rgb(row, decoder.saw_Adobe_marker, out);
    } else {
      for (const JSAMPLE sample : row) *out++ = sample * kWiden;
    }
  }
  return picture;
}

}  // namespace axil::cli
