// Attention for a few queries over many keys, as when a decoder takes one token. The keys are cut into parts
// that threads can share, and the parts' softmaxes are merged afterwards.
#pragma once

#include "kernels/attention.h"

namespace axil::kernels {

/// It follows from the count alone, so the sums are the same bits at any thread count.
int64_t keys_per_part(int64_t keys);

/// The floats that one part leaves for one query.
int64_t partial_size(int64_t width);

/// Reads the keys and values of one part once, for all the head's queries.
void attend_to_part(const AttentionHead& head, int64_t part, float* partials);

/// Stores one query's result. `partials` has those of all the head's parts, one after the other.
void merge_parts(const AttentionHead& head, int64_t query, const float* partials);

}  // namespace axil::kernels
