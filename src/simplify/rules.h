// The portable rules, by subject. Each list is in the order in which its rules are tried.
#pragma once

#include "simplify/rewriter.h"

namespace axil::simplify {

/// Steps that do nothing, views in a row, and shape arithmetic.
Rules cleanup_rules();
/// GELU, SiLU and the like, from their spelled-out forms.
Rules activation_rules();
/// Layer and RMS norms, from their spelled-out forms.
Rules norm_rules();
Rules attention_rules();
Rules lookup_rules();
/// Scales, shifts and padding that a convolution or a product can take into its weights.
Rules weight_rules();
/// Takes one row before the work on each row, and not after.
Rules slice_rules();

enum class Sinking : uint8_t {
  Cautious,  ///< Only where that cannot add a transpose.
  /// Also any transpose out of channels-last, in the hope of meeting the next convolution's.
  ChannelsLast,
};

/// Moves transposes down the graph, until they cancel or can go no further.
Rules transpose_rules(Sinking sinking);

Rules joined(std::initializer_list<Rules> lists);

}  // namespace axil::simplify
