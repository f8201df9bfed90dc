#include <cstdio>  // jpeglib.h needs it first.
//
#include <jpeglib.h>
//
#include <jerror.h>

#include <algorithm>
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

/// By how much the inverse DCT can shrink a picture, while enough is left for the resizing to smooth.
int reduction_factor(int64_t shorter_side, int64_t final_side) {
  constexpr int kLeastPixelsForOne = 3;
  int factor = DCTSIZE;
  while (factor > 1 && shorter_side / factor / kLeastPixelsForOne < final_side) factor /= 2;
  return factor;
}

Tensor read_samples(JpegDecoder& decoder) {
  const Tensor pixels =
      Tensor::empty(DType::UInt8, {decoder.output_height, decoder.output_width, decoder.output_components});
  while (decoder.output_scanline < decoder.output_height) {
    JSAMPROW row = pixels.data<uint8_t>() + decoder.output_scanline * pixels.strides()[0];
    jpeg_read_scanlines(&decoder, &row, 1);
  }
  return pixels;
}

Tensor read_inks_as_rgb(JpegDecoder& decoder) {
  const Tensor pixels = Tensor::empty(DType::UInt16, {decoder.output_height, decoder.output_width, 3});
  std::vector<JSAMPLE> inks(size_t{decoder.output_width} * decoder.output_components);
  auto* out = pixels.data<uint16_t>();
  while (decoder.output_scanline < decoder.output_height) {
    JSAMPROW row = inks.data();
    jpeg_read_scanlines(&decoder, &row, 1);
    out = append_inks_as_rgb(inks, decoder.saw_Adobe_marker, out);
  }
  return pixels;
}

}  // namespace

Picture decode_jpeg(std::string_view bytes, const std::string& label, std::optional<int64_t> final_side) {
  JpegDecoder decoder(label);
  jpeg_mem_src(&decoder, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
  jpeg_save_markers(&decoder, kExifMarker, 0xFFFF);
  jpeg_read_header(&decoder, TRUE);
  check_size(decoder.image_height, decoder.image_width, label);
  const bool grey = decoder.out_color_space == JCS_GRAYSCALE, inks = decoder.out_color_space == JCS_CMYK;
  if (!grey && !inks) decoder.out_color_space = JCS_RGB;
  const int factor =
      final_side ? reduction_factor(std::min(decoder.image_height, decoder.image_width), *final_side) : 1;
  decoder.scale_num = 1;
  decoder.scale_denom = factor;

  jpeg_start_decompress(&decoder);
  Picture picture{.pixels = inks ? read_inks_as_rgb(decoder) : read_samples(decoder),
                  .kind = str("{} JPEG", grey   ? "grey"
                                         : inks ? "CMYK"
                                                : "RGB"),
                  .orientation = orientation_of(decoder)};
  if (factor > 1) picture.reduction = {factor, decoder.image_height, decoder.image_width};
  return picture;
}

}  // namespace axil::cli
