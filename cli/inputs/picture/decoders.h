// What the decoders share. `label` names the file in errors.
#pragma once

#include <string>
#include <string_view>

#include "inputs/picture/picture.h"

namespace axil::cli {

Picture decode_png(std::string_view bytes, const std::string& label);
Picture decode_jpeg(std::string_view bytes, const std::string& label, std::optional<int64_t> final_side);
Picture decode_webp(std::string_view bytes, const std::string& label);
Picture decode_tiff(std::string_view bytes, const std::string& label);
Picture decode_bmp_or_gif(std::string_view bytes, const std::string& label);

/// Leaves out an alpha that is opaque everywhere.
Tensor copy_rgba(uint8_t* rgba, int64_t height, int64_t width);

/// Refuses a picture that is too large, or empty.
void check_size(int64_t height, int64_t width, const std::string& label);

/// Opens a block of EXIF data in a JPEG file.
inline constexpr std::string_view kExifSignature{"Exif\0\0", 6};
/// `block` starts with the signature. Gives 1 if it states no valid orientation.
int exif_orientation(std::string_view block);

}  // namespace axil::cli
