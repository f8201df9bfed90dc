#include <tiffio.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "base/error.h"
#include "inputs/picture/decoders.h"

namespace axil::cli {
namespace {

/// libtiff's state, on a file in memory.
class TiffDecoder {
 public:
  TiffDecoder(std::string_view bytes, const std::string& label) : bytes_(bytes), label_(label) {
    const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(TIFFOpenOptionsAlloc(),
                                                                                   TIFFOpenOptionsFree);
    if (!options) throw std::bad_alloc();
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), note_error, this);
    TIFFOpenOptionsSetWarningHandlerExtR(options.get(), ignore_warning, nullptr);
    const auto close = [](thandle_t) { return 0; };
    const auto size = [](thandle_t self) -> toff_t { return of(self).bytes_.size(); };
    tiff_.reset(
        TIFFClientOpenExt("", "rm", this, read, read, seek, close, size, nullptr, nullptr, options.get()));
    require(tiff_ != nullptr);
  }

  TIFF* tiff() const { return tiff_.get(); }

  void require(bool holds) const {
    check(holds, "cannot decode the TIFF file {}: {}", label_, escape(error_.data()));
  }

  template <class T>
  T tag(uint32_t id, T otherwise = 0) const {
    TIFFGetFieldDefaulted(tiff(), id, &otherwise);
    return otherwise;
  }

 private:
  static TiffDecoder& of(void* self) { return *static_cast<TiffDecoder*>(self); }

  static tmsize_t read(thandle_t self, void* into, tmsize_t size) {
    TiffDecoder& file = of(self);
    if (file.position_ > file.bytes_.size()) return 0;
    const size_t count = file.bytes_.copy(static_cast<char*>(into), size, file.position_);
    file.position_ += count;
    return static_cast<tmsize_t>(count);
  }

  static toff_t seek(thandle_t self, toff_t offset, int whence) {
    TiffDecoder& file = of(self);
    file.position_ = offset + (whence == SEEK_CUR   ? file.position_
                               : whence == SEEK_END ? file.bytes_.size()
                                                    : 0);
    return file.position_;
  }

  static int note_error(TIFF*, void* self, const char*, const char* format, va_list arguments) {
    std::vsnprintf(of(self).error_.data(), of(self).error_.size(), format, arguments);
    return 1;
  }

  static int ignore_warning(TIFF*, void*, const char*, const char*, va_list) { return 1; }

  std::string_view bytes_;
  const std::string& label_;
  toff_t position_ = 0;
  std::array<char, 256> error_{"it is damaged or truncated"};
  std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff_{nullptr, TIFFClose};
};

/// The samples as they are stored, from tiles or strips, with the channels together or in planes.
Tensor read_samples(const TiffDecoder& file, DType dtype, const Shape& shape, const std::string& label) {
  TIFF* tiff = file.tiff();
  const bool tiled = TIFFIsTiled(tiff) != 0;
  const int64_t rows = tiled ? file.tag<uint32_t>(TIFFTAG_TILELENGTH)
                             : std::min<int64_t>(file.tag<uint32_t>(TIFFTAG_ROWSPERSTRIP), shape[0]);
  const int64_t columns = tiled ? file.tag<uint32_t>(TIFFTAG_TILEWIDTH) : shape[1];
  const int64_t depth = file.tag<uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE ? 1 : shape[2];
  check_size(rows, columns, label);

  const Tensor pixels = Tensor::empty(dtype, shape), tile = Tensor::zeros(dtype, {rows, columns, depth});
  const auto read_tile = tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
  uint32_t index = 0;
  for (int64_t plane = 0; plane < shape[2]; plane += depth) {
    for (int64_t y = 0; y < shape[0]; y += rows) {
      for (int64_t x = 0; x < shape[1]; x += columns) {
        file.require(read_tile(tiff, index++, tile.bytes(), static_cast<tmsize_t>(tile.byte_size())) > 0);
        const int64_t height = std::min(rows, shape[0] - y), width = std::min(columns, shape[1] - x);
        const Tensor place = pixels.slice(0, y, height).slice(1, x, width).slice(2, plane, depth);
        place.copy_from(tile.slice(0, 0, height).slice(1, 0, width));
      }
    }
  }
  return pixels;
}

/// Has libtiff turn any kind of pixel into 8-bit RGB, with the rows in the order of the file.
Tensor read_colours(const TiffDecoder& file, int64_t height, int64_t width) {
  const Tensor packed = Tensor::zeros(DType::UInt32, {height, width});
  file.require(TIFFReadRGBAImageOriented(file.tiff(), width, height, packed.data<uint32_t>(),
                                         file.tag<uint16_t>(TIFFTAG_ORIENTATION), 1) != 0);
  const std::span rgba(reinterpret_cast<uint8_t*>(packed.bytes()), packed.byte_size());
  // They come multiplied by alpha.
  for (size_t at = 0; at < rgba.size(); at += 4) {
    const int alpha = std::max<int>(rgba[at + 3], 1);
    for (uint8_t& colour : rgba.subspan(at, 3)) colour = std::min((colour * 255 + alpha / 2) / alpha, 255);
  }
  return copy_rgba(rgba.data(), height, width);
}

/// Whether the samples are already grey or RGB, with or without an alpha that is not multiplied in.
bool has_plain_samples(const TiffDecoder& file) {
  const int photometric = file.tag<uint16_t>(TIFFTAG_PHOTOMETRIC);
  if (photometric != PHOTOMETRIC_MINISBLACK && photometric != PHOTOMETRIC_RGB) return false;
  uint16_t extra_count = 0;
  const uint16_t* extras = nullptr;
  TIFFGetField(file.tiff(), TIFFTAG_EXTRASAMPLES, &extra_count, &extras);
  const int alpha = extra_count == 1 && extras[0] == EXTRASAMPLE_UNASSALPHA ? 1 : 0;
  return file.tag<uint16_t>(TIFFTAG_SAMPLESPERPIXEL) == (photometric == PHOTOMETRIC_RGB ? 3 : 1) + alpha;
}

}  // namespace

Picture decode_tiff(std::string_view bytes, const std::string& label) {
  const TiffDecoder file(bytes, label);
  const int64_t height = file.tag<uint32_t>(TIFFTAG_IMAGELENGTH),
                width = file.tag<uint32_t>(TIFFTAG_IMAGEWIDTH);
  check_size(height, width, label);
  check(file.tag<uint16_t>(TIFFTAG_SAMPLEFORMAT) == SAMPLEFORMAT_UINT,
        "{} is a TIFF of real or signed numbers, which have no fixed white; save them as an .npy file",
        label);
  const int bits = file.tag<uint16_t>(TIFFTAG_BITSPERSAMPLE);
  const int channels = file.tag<uint16_t>(TIFFTAG_SAMPLESPERPIXEL);
  const bool plain = has_plain_samples(file);
  check(plain || channels == 1 || file.tag<uint16_t>(TIFFTAG_PHOTOMETRIC) != PHOTOMETRIC_MINISBLACK,
        "{} is a TIFF of {} bands that are not colours; save them as an .npy file", label, channels);

  const DType dtype = bits == 8 ? DType::UInt8 : DType::UInt16;
  return {.pixels = plain && (bits == 8 || bits == 16)
                        ? read_samples(file, dtype, {height, width, channels}, label)
                        : read_colours(file, height, width),
          .kind = TIFFLastDirectory(file.tiff()) != 0 ? "TIFF" : "first page of a TIFF",
          .orientation = file.tag<uint16_t>(TIFFTAG_ORIENTATION)};
}

}  // namespace axil::cli
