// The CPU that the kernels run on.
#pragma once

#include <cstdint>
#include <string>

namespace axil::kernels {

/// Holds dispatch to the instruction set that AXIL_MAX_SIMD names, if that is set. Call it before packing
/// weights.
void apply_target_limit();
/// False if AXIL_MAX_SIMD is AVX2, which then means what any CPU with AVX2 has. AVX_VNNI adds that extension.
bool allows_avx_vnni();
/// The instruction set that dispatch has chosen, as in "AVX2".
std::string target_name();
/// Floats in one of its vectors.
int64_t lanes();
/// Whether it adds vectors in units of their own, which work beside the multipliers.
bool has_separate_adders();
/// Bytes in one core's L2 cache. Blocking follows it, but never the order of a sum.
int64_t cache_size();

/// The float32 operations that this many threads do in a second when they wait for no memory.
double measure_peak(int threads);

/// The cycles that this many multiply-adds take at the peak.
inline double cycles_for(double multiply_adds) { return multiply_adds / static_cast<double>(2 * lanes()); }

}  // namespace axil::kernels
