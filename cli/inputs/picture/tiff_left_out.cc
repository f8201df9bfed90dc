// Where libtiff is linked statically, these take the place of its rare compressions. Their libraries would
// add 1.6 MB to the wheel, and JBIG's is under the GPL. A shared libtiff does not see them.
#include <tiffio.h>

namespace {

int refuse(TIFF* tiff, const char* compression) {
  TIFFErrorExtR(tiff, "", "this build cannot read %s compression; save it with LZW or Deflate", compression);
  return 0;
}

}  // namespace

extern "C" {
int TIFFInitJBIG(TIFF* tiff, int /*scheme*/) { return refuse(tiff, "JBIG"); }
int TIFFInitLERC(TIFF* tiff, int /*scheme*/) { return refuse(tiff, "LERC"); }
int TIFFInitLZMA(TIFF* tiff, int /*scheme*/) { return refuse(tiff, "LZMA"); }
int TIFFInitZSTD(TIFF* tiff, int /*scheme*/) { return refuse(tiff, "Zstandard"); }
}
