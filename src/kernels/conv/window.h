// Windows over channels-last images: [batch, depth, height, width, channels].
#pragma once

#include <cstdint>
#include <span>

#include "kernels/elementwise/float32.h"
#include "kernels/gemm/weights.h"

namespace axil::kernels {

struct WindowAxis {
  int64_t input = 1;
  int64_t output = 1;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_before = 0;
  int64_t pad_after = 0;
  /// For y only. If not zero, the input lies in a ring of this many rows, starting at `ring_start`.
  int64_t ring = 0;
  int64_t ring_start = 0;

  /// The input position under a tap, which may be outside the input.
  int64_t at(int64_t position, int64_t tap) const { return position * stride + tap * dilation - pad_before; }
  bool has(int64_t at) const { return at >= 0 && at < input; }
  int64_t stored_at(int64_t at) const { return ring != 0 ? (ring_start + at) % ring : at; }
  /// How many input positions lie under this many windows in a row.
  int64_t reach(int64_t windows) const { return (windows - 1) * stride + (kernel - 1) * dilation + 1; }
  bool is_pointwise() const { return kernel == 1 && stride == 1 && input == output; }
};

/// Images with fewer spatial axes have leading ones of size 1.
struct Windows {
  int64_t batch;
  WindowAxis z, y, x;
  int64_t channels;  ///< Of the input.

  int64_t taps() const { return z.kernel * y.kernel * x.kernel; }
  bool is_pointwise() const { return z.is_pointwise() && y.is_pointwise() && x.is_pointwise(); }
  int64_t tap_rows() const { return z.kernel * y.kernel; }
  /// Of the output, over the whole batch.
  int64_t rows() const { return batch * z.output * y.output; }
  int64_t pixels() const { return rows() * x.output; }

  /// For each row of the kernel, the row of `image` under it at one row of the output; null in the padding.
  template <class T>
  void input_rows(const T* image, int64_t row, const T** rows_out) const {
    const int64_t plane = row / y.output;
    const int64_t item = plane / z.output;
    const int64_t output_y = row - plane * y.output;
    const int64_t output_z = plane - item * z.output;
    for (int64_t kz = 0; kz < z.kernel; ++kz) {
      const int64_t iz = z.at(output_z, kz);
      for (int64_t ky = 0; ky < y.kernel; ++ky) {
        const int64_t iy = y.at(output_y, ky);
        const int64_t index = (item * z.input + iz) * y.input + y.stored_at(iy);
        *rows_out++ = z.has(iz) && y.has(iy) ? image + index * x.input * channels : nullptr;
      }
    }
  }
};

/// Where the elements of images lie, in floats.
struct ImageStrides {
  int64_t image, z, y, x, channel;

  static ImageStrides dense(const Windows& of) {
    const int64_t row = of.x.input * of.channels;
    return {of.z.input * of.y.input * row, of.y.input * row, row, of.channels, 1};
  }
};

/// Some of the channels of images.
struct ImagePart {
  const float* x;
  int64_t channels;
  ImageStrides strides;
};

/// y = activation(x * weights + bias + addend). The layout of the weights depends on the algorithm.
struct Convolution {
  Windows windows;
  int64_t groups;
  int64_t filters;
  /// If there are any, convolve_indirect() reads these instead of x. A window is then one pixel of them all,
  /// and its taps are that pixel's channels in pieces of `windows.channels`.
  std::span<const ImagePart> parts;
  const float* x;
  ImageStrides x_strides;  ///< Dense, except for convolve_im2col().
  Weights weights;         ///< Sixteen bits only for indirect GEMMs, by taps, and Winograd on the fly.
  const float* bias;
  const float* addend;
  float* y;
  Activation activation;
  bool is_paired = false;  ///< Whether the packed matrices are those of gemm/paired.h.
};

/// Indirect GEMM: its rows are the windows, reached through pointers. The weights are, for each group, the
/// packed matrix [taps * channels / groups, filters / groups].
void convolve_indirect(const Convolution& conv, int threads);

/// In one group, for windows that lie largely in the padding. The weights are, for each tap, the packed
/// matrix [channels, filters].
void convolve_by_taps(const Convolution& conv, int threads);
/// Of all the taps of all the windows, the share that is not in the padding.
double share_inside(const Windows& windows);

/// For few channels, where pointers would cost more than the arithmetic. It reads patches of the input with
/// any strides, and takes the same weights.
void convolve_im2col(const Convolution& conv, int threads);

/// For few filters, in one group and without dilation along x. The weights are [filters, taps, channels].
void convolve_as_dots(const Convolution& conv, int threads);
/// Whether that should be the quickest, for a kernel of `pieces` rows of `length` floats.
bool prefers_dots(int64_t filters, int64_t pieces, int64_t length);

/// The same for filters that would fill their vectors badly. The weights are those of gemm/narrow.h.
void convolve_narrow(const Convolution& conv, int threads);
/// Whether that is possible, and should be quicker than tiles of whole vectors and than dots.
bool prefers_narrow(const Windows& windows, int64_t filters);

/// As many filters as channels, in groups of one, or of a power of two that fits a vector. The weights are
/// arranged as in depthwise.h. There is no addend.
void convolve_depthwise(const Convolution& conv, int threads);

enum class Pooling : uint8_t { Max, Sum, Average, AverageWithPadding };

void pool(Pooling kind, const Windows& windows, const float* x, float* y, int threads);

}  // namespace axil::kernels
