// save_rnn_checkpoint stores an array for each gate of each cell, where the graph has one for several.
#pragma once

#include <map>

#include "arrays/mxnet_list.h"
#include "formats/mxnet/symbol.h"
#include "graph/constant.h"

namespace axil::mxnet {

using ArraysByName = std::map<std::string, const StoredArray*>;

/// The weights that can be put together from such arrays, by the name of their variable.
std::map<std::string, ir::ConstantPtr> joined_gates(const Symbol& symbol, const ArraysByName& arrays);

}  // namespace axil::mxnet
