// Which outputs of a model are fed back as which inputs.
#pragma once

#include "axil/model.h"

namespace axil::api {

/// The input by which Optimum's merged decoders are told whether there is a past.
inline constexpr std::string_view kBranchFlag = "use_cache_branch";

/// The pairs that the names show, as `present.0.key` and `past_key_values.0.key`.
StatePairs pairs_by_name(const std::vector<Value>& inputs, const std::vector<Value>& outputs);

/// Throws unless each pair names an output and an input of its own that can hold it.
void check_pairs(const StatePairs& pairs, const std::vector<Value>& inputs,
                 const std::vector<Value>& outputs);

}  // namespace axil::api
