// What a file leaves unsaid: which variables are weights or labels, which outputs are predictions, and what
// each tensor is called.
#pragma once

#include <set>

#include "base/function_ref.h"
#include "formats/mxnet/symbol.h"
#include "formats/mxnet/weights.h"

namespace axil::mxnet {

/// The inputs that a node reads when it predicts, which leaves out the label of a loss.
std::vector<Entry> inputs_read(const SymbolNode& node);
/// For each node, whether computing `heads` needs it.
std::vector<bool> needed_for(const Symbol& symbol, const std::vector<Entry>& heads);
/// For each node, whether it reads a variable that is `marked`, however indirectly.
std::vector<bool> depending_on(const Symbol& symbol, FunctionRef<bool(size_t)> marked);

/// The variables that are stored, or that by their use, notes or name ought to be.
std::set<std::string> weight_names(const Symbol& symbol, const StoredWeights& stored);

/// The graph's outputs, less those that only compute a loss. If that leaves none, what the loss is computed
/// from.
std::vector<Entry> predictions(const Symbol& symbol, const std::set<std::string>& weights);

size_t output_count(const SymbolNode& node);
/// Throws if there are so many outputs that their names alone would be out of proportion to the file.
void check_output_counts(const Symbol& symbol, const Source& file);
/// What MXNet calls each of a node's outputs, as in "fc1_output".
std::vector<std::string> output_names(const SymbolNode& node);
/// The same for every node, with a number after a name that is taken, since Gluon repeats names. What `heads`
/// need is served first, and variables of one name are one variable.
std::vector<std::vector<std::string>> tensor_names(const Symbol& symbol, const std::vector<Entry>& heads);
/// By the name of an output or of its node. Throws if there is none.
Entry find_tensor(const Symbol& symbol, const std::string& name);

}  // namespace axil::mxnet
