// SameDiff's Assert. The core computes only what an output needs, so the outputs are made to need it.
#pragma once

#include "formats/nd4j/samediff/network.h"
#include "graph/builder.h"

namespace axil::nd4j::samediff {

/// Names the node, and quotes the texts that the file stores for it.
std::string failure_message(const Network& network, const Node& node);

/// True, or an error at run time if the first element of `condition` is 0.
ir::Value assertion(ir::Builder& b, ir::Value condition, const std::string& message);

/// The same results, but they cannot be had until all of `earlier` have been computed.
ir::Values after(ir::Builder& b, const ir::Values& earlier, const ir::Values& results);

}  // namespace axil::nd4j::samediff
