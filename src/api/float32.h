// Writing a model of other floats in float32.
#pragma once

#include "graph/graph.h"

namespace axil::api {

/// Makes every float64 tensor float32. Throws if an operator cannot do without float64.
void narrow_to_float32(ir::Graph& graph);
/// The same for float16 and bfloat16 too.
void convert_to_float32(ir::Graph& graph);

/// Puts casts around a narrowed graph, so that it takes and gives the types that `original` does.
ir::Graph with_types_of(const ir::Graph& original, ir::Graph narrowed);

}  // namespace axil::api
