#pragma once

#include <optional>
#include <string>

#include "axil/pixels.h"
#include "axil/tensor.h"
#include "base/source.h"

namespace axil::cli {

/// How a picture was made smaller as it was decoded.
struct Reduction {
  int factor;      ///< A pixel stands for this many of the file's along each side, or fewer at the far edges.
  int64_t height;  ///< In the file.
  int64_t width;
};

struct Picture {
  /// [height, width, channels], as prepare_pixels() takes them.
  Tensor pixels;
  /// What the file holds, as in "16-bit grey PNG".
  std::string kind;
  /// How the pixels must be turned to stand upright, by EXIF's numbers. 1 is not at all.
  int orientation = 1;
  std::optional<Reduction> reduction;
};

/// Whether it starts as a picture does.
bool is_picture(const Source& source);
/// Throws if the picture is damaged, or in a format that has no decoder. If it is known that the picture
/// will be resized to at most `final_side` along each side, it may be reduced by what that would not show.
Picture read_picture(const Source& source, std::optional<int64_t> final_side);

/// A view of the pixels as a viewer shows them.
Tensor upright(const Picture& picture);
/// The options, with the part of the upright pixels that the file's picture covers.
PixelOptions with_extent(const Picture& picture, PixelOptions options);

}  // namespace axil::cli
