#include "formats/mxnet/weights.h"

#include <algorithm>

#include "base/error.h"
#include "formats/mxnet/gate_weights.h"
#include "formats/mxnet/text.h"

namespace axil::mxnet {
namespace {

bool has_prefix(const std::string& name) { return name.starts_with("arg:") || name.starts_with("aux:"); }

}  // namespace

StoredWeights read_weights(const SourcePtr& params, const Symbol& symbol) {
  if (!params) return {};
  std::set<std::string> variables;
  for (const SymbolNode& node : symbol.nodes) {
    if (node.is_variable()) variables.insert(node.name);
  }

  StoredWeights weights{params->label()};
  const std::vector<StoredArray> arrays = index_list(params);
  ArraysByName by_name;
  for (const StoredArray& array : arrays) {
    const std::string name = array.name.substr(has_prefix(array.name) ? 4 : 0);
    by_name[name] = &array;
    if (!variables.contains(name)) {
      weights.unused.push_back(name);
    } else if (element_count(array.shape) > 0) {
      weights.by_name[name] = ir::Constant::computed(array.dtype, array.shape, array.load);
    }
  }
  weights.by_name.merge(joined_gates(symbol, by_name));
  if (weights.by_name.empty()) refuse_gluon_parameters(*params, arrays);
  return weights;
}

void refuse_gluon_parameters(const Source& params, const std::vector<StoredArray>& arrays) {
  const auto is_path = [](const StoredArray& array) {
    const bool of_one_layer = array.name == "weight" || array.name == "gamma";
    return !has_prefix(array.name) && (array.name.find('.') != std::string::npos || of_one_layer);
  };
  if (std::ranges::none_of(arrays, is_path)) return;
  std::vector<std::string> lines;
  for (const StoredArray& array : arrays)
    lines.push_back(str("{} {}{}", quote(array.name), array.dtype, array.shape));
  fail(
      "{} comes from Gluon's save_parameters, which keeps no graph and names arrays after a Python class. "
      "Load "
      "it into that class, call hybridize(), run it once, and call export() to get a graph and its weights. "
      "It "
      "holds:{}",
      params.label(), listing(lines));
}

void report_bad_weights(const StoredWeights& weights, const std::vector<std::string>& missing,
                        const std::vector<std::string>& misfits) {
  if (missing.empty() && misfits.empty()) return;
  std::vector<std::string> lines;
  for (const std::string& name : missing) {
    const std::string* near = lines.size() < kListed ? nearest(name, weights.unused) : nullptr;
    lines.push_back(quote(name) + (near ? str(" (the file has {})", quote(*near)) : ""));
  }
  std::string message =
      weights.label.empty() ? "the graph contradicts itself." : weights.label + " does not fit the graph.";
  if (!missing.empty()) message += str("\nMissing weights ({}):{}", missing.size(), listing(lines));
  if (!misfits.empty())
    message += str("\nWeights of the wrong shape ({}):{}", misfits.size(), listing(misfits));
  throw Error(message);
}

}  // namespace axil::mxnet
