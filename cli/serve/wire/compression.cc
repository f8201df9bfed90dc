#include "serve/wire/compression.h"

#define ZLIB_CONST
#include <zlib.h>

#include <array>
#include <memory>

#include "serve/wire/refusal.h"

namespace axil::cli::serve {

void check_encoding(std::string_view encoding) {
  if (encoding.empty() || encoding == "gzip" || encoding == "deflate") return;
  refuse(Fault::UnknownEncoding, "the Content-Encoding may be gzip or deflate, but not {}", quote(encoding));
}

Body decompressed(const Body& packed, size_t max_body) {
  constexpr int kEitherHeader = 32;
  z_stream stream{};
  if (inflateInit2(&stream, MAX_WBITS + kEitherHeader) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> ending(&stream, inflateEnd);
  stream.next_in = reinterpret_cast<const Bytef*>(packed.bytes.data());
  stream.avail_in = packed.bytes.size();

  Body body{{}, packed.lease.sibling()};
  std::array<char, 64 << 10> piece;
  for (int status = Z_OK; status != Z_STREAM_END || stream.avail_in > 0;) {
    if (status == Z_STREAM_END) inflateReset(&stream);  // gzip may have several members
    stream.next_out = reinterpret_cast<Bytef*>(piece.data());
    stream.avail_out = piece.size();
    status = inflate(&stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END)
      refuse(Fault::BadRequest, "the body cannot be decompressed: {}",
             stream.msg ? stream.msg : "it ends early");
    const size_t count = piece.size() - stream.avail_out;
    if (body.bytes.size() + count > max_body)
      refuse(Fault::TooLarge, "the request's body decompresses to over the {} bytes of --max-body", max_body);
    body.lease.grow(count);
    body.bytes.append(piece.data(), count);
  }
  return body;
}

}  // namespace axil::cli::serve
