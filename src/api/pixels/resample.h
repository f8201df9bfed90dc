#pragma once

#include "axil/pixels.h"
#include "axil/tensor.h"

namespace axil::api {

/// Pixels of uint8 or uint16 as dense float32 [height, width, channels] with white at 255. One channel is
/// luma, three are RGB and four RGBA; without alpha, what is transparent is laid on white. The filter is
/// bilinear, and widens when shrinking so that every pixel counts, as in Pillow and torchvision.
Tensor resample(const Tensor& pixels, PixelSpan rows, PixelSpan columns, int64_t height, int64_t width,
                int64_t channels);

}  // namespace axil::api
