#include "formats/mxnet/gate_weights.h"

#include "base/checked.h"
#include "base/error.h"

namespace axil::mxnet {
namespace {

using Parts = std::vector<StoredArray>;

/// The arrays for STEM_ENDING, such as "lstm_i2h" and "weight": those of an LSTM's gates or a GRU's, in
/// MXNet's order, or else the whole. Empty if there are none.
Parts gates_of(const ArraysByName& arrays, std::string_view stem, std::string_view ending) {
  for (const std::string_view gates : {"ifco", "rzo"}) {
    Parts parts;
    for (const char gate : gates) {
      const auto found = arrays.find(str("{}_{}_{}", stem, gate, ending));
      if (found != arrays.end()) parts.push_back(*found->second);
    }
    if (parts.size() == gates.size()) return parts;
  }
  const auto whole = arrays.find(str("{}_{}", stem, ending));
  return whole == arrays.end() ? Parts{} : Parts{*whole->second};
}

/// The vector of a fused cell has all matrices and then all biases, by layer and direction.
Parts parts_of_fused(const ArraysByName& arrays, std::string_view prefix) {
  Parts parts;
  for (const char* ending : {"weight", "bias"}) {
    for (int layer = 0; !gates_of(arrays, str("{}l{}_i2h", prefix, layer), ending).empty(); ++layer) {
      for (const char direction : {'l', 'r'}) {
        for (const char* source : {"i2h", "h2h"}) {
          const Parts gates = gates_of(arrays, str("{}{}{}_{}", prefix, direction, layer, source), ending);
          parts.insert(parts.end(), gates.begin(), gates.end());
        }
      }
    }
  }
  return parts;
}

/// The elements of the parts, one after another, in rows of `row_shape`.
ir::ConstantPtr end_to_end(const Parts& parts, Shape row_shape) {
  int64_t total = 0;
  for (const StoredArray& part : parts) total = checked_add(total, element_count(part.shape));
  Shape shape = std::move(row_shape);
  shape.insert(shape.begin(), total / std::max<int64_t>(element_count(shape), 1));
  check(element_count(shape) == total, "the gates beside {} differ in shape", quote(parts[0].name));
  return ir::Constant::computed(parts[0].dtype, shape, [parts, shape, total] {
    const Tensor whole = Tensor::empty(parts[0].dtype, {total});
    int64_t start = 0;
    for (const StoredArray& part : parts) {
      const int64_t count = element_count(part.shape);
      whole.slice(0, start, count).copy_from(part.load().cast(whole.dtype()).reshape({count}));
      start += count;
    }
    return whole.reshape(shape);
  });
}

ir::ConstantPtr from_gates(std::string_view name, const ArraysByName& arrays) {
  if (constexpr std::string_view kFused = "parameters"; name.ends_with(kFused)) {
    const Parts parts = parts_of_fused(arrays, name.substr(0, name.size() - kFused.size()));
    return parts.empty() ? nullptr : end_to_end(parts, {});
  }
  const size_t cut = name.rfind('_');
  if (cut == std::string_view::npos) return nullptr;
  const Parts parts = gates_of(arrays, name.substr(0, cut), name.substr(cut + 1));
  if (parts.empty() || parts[0].shape.empty()) return nullptr;
  return end_to_end(parts, {parts[0].shape.begin() + 1, parts[0].shape.end()});
}

}  // namespace

std::map<std::string, ir::ConstantPtr> joined_gates(const Symbol& symbol, const ArraysByName& arrays) {
  std::map<std::string, ir::ConstantPtr> weights;
  for (const SymbolNode& node : symbol.nodes) {
    if (!node.is_variable() || arrays.contains(node.name) || weights.contains(node.name)) continue;
    if (ir::ConstantPtr whole = from_gates(node.name, arrays)) weights[node.name] = std::move(whole);
  }
  return weights;
}

}  // namespace axil::mxnet
