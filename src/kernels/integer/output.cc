#include "kernels/integer/output.h"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/integer/output.cc"
#include <hwy/foreach_target.h>

#include "kernels/gemm/panel-inl.h"
#include "kernels/integer/quantize-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

static_assert(kPanelWidth <= PanelOutput::kMostColumns);

/// Whether two differences of bytes, each times such a ratio of scales, are within a Rounder's reach.
inline bool is_moderate(float ratio) { return ratio > 0 && ratio < 1024; }

inline bool can_fold(const IntegerOutput& out) {
  const auto& [term, of_term, of_sum] = out.residual;
  return out.kind == IntegerOutput::Kind::Quantized && out.addend == nullptr && out.factors == nullptr &&
         !out.activation.needs_pass() && out.quantization.scale > 0 && out.quantization.scale < HUGE_VALF &&
         (term == nullptr ||
          (is_moderate(out.quantization.scale / of_sum.scale) && is_moderate(of_term.scale / of_sum.scale)));
}

HWY_FLATTEN void prepare_panel(PanelOutput& panel) {
  const IntegerOutput& out = panel.output;
  const Vec scale = splat(out.quantization.scale);
  Vec units[kPanelVectors];
  Vec biases[kPanelVectors];
  panel.is_folded = can_fold(out);
  AXIL_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
    const int64_t count = panel.columns - v * kLanes;
    const Vec unit = out.unit != nullptr && count > 0 ? load(out.unit + v * kLanes, count) : splat(1);
    const Vec bias = out.bias != nullptr && count > 0 ? load(out.bias + v * kLanes, count) : splat(0);
    store(unit, panel.unit + v * kLanes);
    store(bias, panel.bias + v * kLanes);
    hn::Store(hn::Zero(kInts), kInts, panel.integer_bias + v * kLanes);
    units[v] = hn::Div(unit, scale);
    biases[v] = hn::Div(bias, scale);
    panel.is_folded &= hn::AllTrue(kFloats, hn::And(hn::IsFinite(units[v]), hn::IsFinite(biases[v])));
  }
  if (out.integer_bias != nullptr) std::copy_n(out.integer_bias, panel.columns, panel.integer_bias);
  if (!panel.is_folded) return;
  AXIL_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
    store(units[v], panel.unit + v * kLanes);
    store(biases[v], panel.bias + v * kLanes);
  }
}

/// Calls `step(vectors, column, count)` for the columns of a row: a whole panel at once if it can, and
/// otherwise two vectors or one. `count` is of the lanes in each.
template <class Step>
HWY_INLINE void for_each_run(int64_t columns, Step step) {
  if (columns == kPanelWidth) return step(std::integral_constant<int, kPanelVectors>(), 0, kLanes);
  int64_t i = 0;
  if constexpr (kPanelVectors > 2) {
    if (columns >= 2 * kLanes) {
      step(std::integral_constant<int, 2>(), 0, kLanes);
      i = 2 * kLanes;
    }
  }
  for (; i < columns; i += kLanes) step(std::integral_constant<int, 1>(), i, columns - i);
}

/// Stores `code(row, column, count)` for each vector, which is in the form that `rounder` gives.
template <class Code>
HWY_INLINE void store_codes(const Rounder& rounder, uint8_t* y, int64_t stride, int64_t rows, int64_t columns,
                            Code code) {
  for_each_run(columns, [&](auto vectors, int64_t i, int64_t n) HWY_ATTR AXIL_INLINE {
    for (int64_t row = 0; row < rows; ++row) {
      hn::Vec<Ints> codes[decltype(vectors)::value];
      AXIL_UNROLL for (int v = 0; v < decltype(vectors)::value; ++v) codes[v] = code(row, i + v * kLanes, n);
      rounder.store(codes, y + row * stride + i, n);
    }
  });
}

HWY_INLINE Vec sums_at(const int32_t* sums, int64_t row, int64_t column) {
  return hn::ConvertTo(kFloats, hn::LoadU(kInts, sums + row * kPanelWidth + column));
}

/// Nothing is NaN here, and the clip of the activation is part of the saturation.
HWY_NOINLINE HWY_FLATTEN void requantize(const PanelOutput& panel, const int32_t* sums, int64_t start,
                                         int64_t rows) {
  const IntegerOutput& out = panel.output;
  const Rounder rounder(out.quantization);
  const auto bound = [&](float clip, float otherwise) HWY_ATTR {
    return rounder.saturate(splat(out.activation.is_clip() ? clip / out.quantization.scale : otherwise));
  };
  const Vec low = bound(out.activation.alpha, -HUGE_VALF);
  const Vec high = bound(out.activation.beta, HUGE_VALF);
  const auto steps = [&](int64_t row, int64_t i) HWY_ATTR {
    return clamp(hn::MulAdd(sums_at(sums, row, i), load(panel.unit + i), load(panel.bias + i)), low, high);
  };
  uint8_t* const y = static_cast<uint8_t*>(out.y) + start;
  const int64_t stride = out.stride;
  if (out.residual.term == nullptr) {
    return store_codes(rounder, y, stride, rows, panel.columns,
                       [&](int64_t row, int64_t i, int64_t /*n*/)
                           HWY_ATTR { return rounder.code(steps(row, i)); });
  }

  const uint8_t* const term = out.residual.term + start;
  const Quantization& of_term = out.residual.of_term;
  const float sum_scale = out.residual.of_sum.scale;
  const auto flip = hn::Set(kInts, of_term.offset());
  const Vec term_ratio = splat(of_term.scale / sum_scale);
  const Vec term_offset = hn::Mul(term_ratio, splat(static_cast<float>(-of_term.unsigned_zero())));
  const Vec ratio = splat(out.quantization.scale / sum_scale);
  const Rounder sum_rounder(out.residual.of_sum);
  store_codes(sum_rounder, y, stride, rows, panel.columns, [&](int64_t row, int64_t i, int64_t n) HWY_ATTR {
    const Vec byte = hn::ConvertTo(kFloats, hn::Xor(load_bytes(term + row * stride + i, n), flip));
    return sum_rounder.code(
        hn::MulAdd(hn::Round(steps(row, i)), ratio, hn::MulAdd(byte, term_ratio, term_offset)));
  });
}

/// As far as a clip of the activation.
template <bool kHasAddend>
HWY_NOINLINE HWY_FLATTEN void rescale(const PanelOutput& panel, const int32_t* sums, int64_t start,
                                      int64_t rows, float* y, int64_t y_stride) {
  const IntegerOutput& out = panel.output;
  const Vec low = splat(out.activation.is_clip() ? out.activation.alpha : -HUGE_VALF);
  const Vec high = splat(out.activation.is_clip() ? out.activation.beta : HUGE_VALF);
  const float* const addend = out.addend;
  const int64_t stride = out.stride;
  for_each_run(panel.columns, [&](auto vectors, int64_t first, int64_t n) HWY_ATTR AXIL_INLINE {
    for (int64_t row = 0; row < rows; ++row) {
      AXIL_UNROLL for (int v = 0; v < decltype(vectors)::value; ++v) {
        const int64_t i = first + v * kLanes;
        // Not fused, as some CPUs could not.
        Vec x = hn::Add(hn::Mul(sums_at(sums, row, i), load(panel.unit + i)), load(panel.bias + i));
        if constexpr (kHasAddend) x = hn::Add(x, load(addend + start + row * stride + i, n));
        store(clamp(x, low, high), y + row * y_stride + i, n);
      }
    }
  });
}

HWY_INLINE void make_floats(const PanelOutput& panel, const int32_t* sums, int64_t start, int64_t rows,
                            float* y, int64_t y_stride) {
  const IntegerOutput& out = panel.output;
  (out.addend != nullptr ? rescale<true> : rescale<false>)(panel, sums, start, rows, y, y_stride);
  if (out.activation.needs_pass()) activate_rows(out.activation, y, rows, panel.columns, y_stride);
}

/// Step by step, for any activation and any scales.
HWY_NOINLINE HWY_FLATTEN void quantize_by_floats(const PanelOutput& panel, const int32_t* sums, int64_t start,
                                                 int64_t rows) {
  const IntegerOutput& out = panel.output;
  HWY_ALIGN float floats[kRowsOfSums * kPanelWidth];
  make_floats(panel, sums, start, rows, floats, kPanelWidth);

  HWY_ALIGN float factors[kPanelWidth];
  std::fill_n(factors, kPanelWidth, 1.0F);
  if (out.factors != nullptr) std::copy_n(out.factors, panel.columns, factors);
  const auto& [term, of_term, of_sum] = out.residual;
  uint8_t* const y = static_cast<uint8_t*>(out.y) + start;
  uint8_t first_terms[kRowsOfSums * kPanelWidth];
  const Rounder rounder(out.quantization);
  const Vec scale = splat(out.quantization.scale);
  store_codes(rounder, term != nullptr ? first_terms : y, term != nullptr ? kPanelWidth : out.stride, rows,
              panel.columns, [&](int64_t row, int64_t i, int64_t n) HWY_ATTR {
                const Vec x = hn::Mul(load(floats + row * kPanelWidth + i, n), load(factors + i));
                return rounder.code_of_any(hn::Div(x, scale));
              });
  for (int64_t row = 0; row < rows && term != nullptr; ++row) {
    add_quantized(out.quantization, first_terms + row * kPanelWidth, of_term, term + start + row * out.stride,
                  of_sum, y + row * out.stride, panel.columns);
  }
}

void store_panel(const PanelOutput& panel, const int32_t* sums, int64_t first_row, int64_t rows) {
  const IntegerOutput& out = panel.output;
  const int64_t start = first_row * out.stride;
  switch (out.kind) {
    case IntegerOutput::Kind::Sums:
      for (int64_t row = 0; row < rows; ++row) {
        std::copy_n(sums + row * kPanelWidth, panel.columns,
                    static_cast<int32_t*>(out.y) + start + row * out.stride);
      }
      return;
    case IntegerOutput::Kind::Floats:
      return make_floats(panel, sums, start, rows, static_cast<float*>(out.y) + start, out.stride);
    case IntegerOutput::Kind::Quantized:
      return (panel.is_folded ? requantize : quantize_by_floats)(panel, sums, start, rows);
  }
}

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace axil::kernels {
namespace {

int64_t element_size(const IntegerOutput& output) {
  return output.kind == IntegerOutput::Kind::Quantized ? 1 : sizeof(float);
}

template <class T>
void skip_unless_null(const T*& array, int64_t count) {
  if (array != nullptr) array += count;
}

}  // namespace

HWY_EXPORT(prepare_panel);
HWY_EXPORT(store_panel);

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): prepare_panel fills the arrays
PanelOutput::PanelOutput(const IntegerOutput& whole, int64_t first_column, int64_t count)
    : output(whole), columns(count) {
  skip_unless_null(output.integer_bias, first_column);
  skip_unless_null(output.unit, first_column);
  skip_unless_null(output.bias, first_column);
  skip_unless_null(output.addend, first_column);
  skip_unless_null(output.factors, first_column);
  skip_unless_null(output.residual.term, first_column);
  output.y = static_cast<char*>(output.y) + first_column * element_size(output);
  HWY_DYNAMIC_DISPATCH(prepare_panel)(*this);
}

void PanelOutput::prefetch(int64_t first_row, int64_t rows) const {
  const auto fetch = [&](const void* array, int64_t size) {
    constexpr int64_t kLine = 64;
    const char* row = static_cast<const char*>(array) + first_row * output.stride * size;
    for (int64_t i = 0; i < rows; ++i, row += output.stride * size) {
      for (int64_t byte = 0; byte < columns * size; byte += kLine) __builtin_prefetch(row + byte);
    }
  };
  fetch(output.y, element_size(output));
  if (output.addend != nullptr && output.addend != output.y) fetch(output.addend, sizeof(float));
  if (output.residual.term != nullptr && output.residual.term != output.y) fetch(output.residual.term, 1);
}

void PanelOutput::store(const int32_t* sums, int64_t first_row, int64_t rows) const {
  HWY_DYNAMIC_DISPATCH(store_panel)(*this, sums, first_row, rows);
}

}  // namespace axil::kernels
#endif
