#include <webp/demux.h>

#include "base/error.h"
#include "inputs/picture/decoders.h"

namespace axil::cli {
namespace {

int orientation_of(const WebPDemuxer* file) {
  WebPChunkIterator chunk{};
  if (WebPDemuxGetChunk(file, "EXIF", 1, &chunk) == 0) return 1;
  const std::string block(reinterpret_cast<const char*>(chunk.chunk.bytes), chunk.chunk.size);
  WebPDemuxReleaseChunkIterator(&chunk);
  return exif_orientation(block.starts_with(kExifSignature) ? block : std::string(kExifSignature) + block);
}

}  // namespace

Picture decode_webp(std::string_view bytes, const std::string& label) {
  const auto require = [&](bool holds) { check(holds, "{} is a damaged or truncated WebP file", label); };
  const WebPData data{reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()};
  WebPBitstreamFeatures features{};
  require(WebPGetFeatures(data.bytes, data.size, &features) == VP8_STATUS_OK);
  check_size(features.height, features.width, label);

  // The decoder of animations takes still pictures too.
  const std::unique_ptr<WebPAnimDecoder, decltype(&WebPAnimDecoderDelete)> decoder(
      WebPAnimDecoderNew(&data, nullptr), WebPAnimDecoderDelete);
  uint8_t* frame = nullptr;
  int timestamp = 0;
  require(decoder && WebPAnimDecoderGetNext(decoder.get(), &frame, &timestamp) != 0);
  return {.pixels = copy_rgba(frame, features.height, features.width),
          .kind = features.has_animation != 0 ? "first frame of a WebP" : "WebP",
          .orientation = orientation_of(WebPAnimDecoderGetDemuxer(decoder.get()))};
}

}  // namespace axil::cli
