#pragma once

#include <optional>
#include <string>

#include "axil/tensor.h"
#include "base/source.h"

namespace axil::cli {

struct Picture {
  /// [height, width, channels], as prepare_pixels() takes them.
  Tensor pixels;
  /// What the file holds, as in "16-bit grey PNG".
  std::string kind;
  /// How the pixels must be turned to stand upright, by EXIF's numbers. 1 is not at all.
  int orientation = 1;
};

/// Whether it starts as a picture does.
bool is_picture(const Source& source);
/// Throws if the picture is damaged, or in a format that has no decoder.
Picture read_picture(const Source& source);

/// A view of the pixels as a viewer shows them.
Tensor upright(const Picture& picture);

}  // namespace axil::cli
