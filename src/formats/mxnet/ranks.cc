#include "formats/mxnet/ranks.h"

#include <algorithm>
#include <numeric>

#include "formats/mxnet/roles.h"
#include "formats/mxnet/table.h"

namespace axil::mxnet {
namespace {

/// Equations of the form rank(a) = rank(b) + difference, in a union-find structure. One that contradicts
/// earlier ones is ignored.
class RankEquations {
 public:
  explicit RankEquations(size_t count) : zero_(count), parents_(count + 1), above_parent_(count + 1) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }

  void relate(size_t a, size_t b, int64_t difference) {
    const auto [root_a, above_a] = find(a);
    const auto [root_b, above_b] = find(b);
    if (root_a == root_b) return;
    // The highest member is the root, so the rank 0 always is one.
    const int64_t between_roots = above_b + difference - above_a;
    parents_[std::min(root_a, root_b)] = std::max(root_a, root_b);
    above_parent_[std::min(root_a, root_b)] = root_a < root_b ? between_roots : -between_roots;
  }
  void fix(size_t a, int64_t rank) { relate(a, zero_, rank); }
  void at_least(size_t a, int64_t rank) { bounds_.emplace_back(a, rank); }

  /// The lowest ranks that satisfy the equations, and the bounds where those leave a choice.
  std::vector<int64_t> solve() {
    std::vector<int64_t> of_root(parents_.size());
    for (const auto& [member, rank] : bounds_) {
      const auto [root, above] = find(member);
      if (root != zero_) of_root[root] = std::max(of_root[root], rank - above);
    }
    std::vector<int64_t> ranks;
    for (size_t member = 0; member < zero_; ++member) {
      const auto [root, above] = find(member);
      ranks.push_back(of_root[root] + above);
    }
    return ranks;
  }

 private:
  /// The root, and how far the member's rank lies above that of the root.
  std::pair<size_t, int64_t> find(size_t member) {
    int64_t above = 0;
    while (parents_[member] != member) {
      above_parent_[member] += above_parent_[parents_[member]];
      parents_[member] = parents_[parents_[member]];
      above += above_parent_[member];
      member = parents_[member];
    }
    return {member, above};
  }

  size_t zero_;
  std::vector<size_t> parents_;
  std::vector<int64_t> above_parent_;
  std::vector<std::pair<size_t, int64_t>> bounds_;
};

/// `names` has a space around each.
bool is_among(const Attributes& op, std::string_view names) {
  return names.find(str(" {} ", op.op().name)) != std::string_view::npos;
}

int64_t length_of(const Attributes& op, std::string_view name) { return std::ssize(op.bounds(name)); }

/// Operators whose inputs must all have one rank.
bool joins_inputs(const Attributes& op) {
  return op.op().name.starts_with("elemwise_") ||
         is_among(op, " concat stack add_n batch_dot linalg_gemm2 _npi_concatenate ") ||
         (op.op().name == "broadcast_like" && length_of(op, "lhs_axes") == 0);
}

/// Operators without parameters work on each element, but for these.
bool is_pointwise(const Attributes& op) {
  return op.op().parameters.empty() &&
         !is_among(
             op, " flatten shape_array size_array argmax_channel batch_take gather_nd _np_dot _npx_nonzero ");
}

/// How many more axes the result has than the first input. Nothing if that is not the same at every rank.
std::optional<int64_t> added_axes(const Attributes& op) {
  const std::string& name = op.op().name;
  if (is_among(op, " expand_dims stack Embedding one_hot ")) return 1;
  if (name == "SequenceLast") return -1;
  if (name == "FullyConnected") return op.flag("flatten") ? std::nullopt : std::optional(0);
  if (op.takes("squeeze_axis")) return op.flag("squeeze_axis") ? -1 : 0;
  if (op.takes("keepdims") && op.flag("keepdims")) return 0;
  if (op.takes("keepdims") || is_among(op, " squeeze _np_squeeze ")) {
    const bool is_plain = length_of(op, "axis") > 0 && !(op.takes("exclude") && op.flag("exclude"));
    return is_plain ? std::optional(-length_of(op, "axis")) : std::nullopt;
  }
  if (name.starts_with("sample_")) return length_of(op, "shape") - (name == "sample_multinomial" ? 1 : 0);
  const bool keeps_rank = is_pointwise(op) || joins_inputs(op) || name.ends_with("_scalar") ||
                          op.takes("kernel") || op.takes("eps") ||
                          (is_among(op, " repeat cumsum sort argsort topk ") && op.has("axis")) ||
                          is_among(op,
                                   " Activation LeakyReLU Dropout softmax log_softmax cast clip slice "
                                   "slice_axis slice_like reverse pad"
                                   " swapaxes transpose tile broadcast_to broadcast_axis broadcast_like "
                                   "SequenceMask SequenceReverse RNN ");
  return keeps_rank ? std::optional(0) : std::nullopt;
}

/// The rank of the result, if the parameters alone tell it.
std::optional<int64_t> result_rank(const Attributes& op) {
  const std::string& name = op.op().name;
  if (name == "RNN") return 3;
  if (name == "flatten" || (name == "FullyConnected" && op.flag("flatten"))) return 2;
  if (name.ends_with("onvolution")) return length_of(op, "kernel") + 2;
  if (name == "transpose" && length_of(op, "axes") > 0) return length_of(op, "axes");
  if (name == "_np_reshape") return length_of(op, "newshape");
  if (is_among(op, " broadcast_to _zeros _ones _full ")) return length_of(op, "shape");
  return {};
}

/// The lowest rank of the first input that has all the axes that the parameters speak of.
int64_t least_input_rank(const Attributes& op) {
  int64_t least = op.op().name == "batch_dot" ? 3 : 1;
  if (op.op().name == "slice") least = length_of(op, "begin");
  if (op.op().name == "tile") least = length_of(op, "reps");
  const int64_t new_axes = is_among(op, " expand_dims stack ") ? 1 : 0;
  for (const char* name : {"axis", "axes", "dim", "dim1", "dim2"}) {
    for (const int64_t axis : op.takes(name) ? op.ints(name) : Shape{})
      least = std::max(least, (axis < 0 ? -axis : axis + 1) - new_axes);
  }
  return least;
}

/// Follows the special sizes: 0 copies an axis, -2 all the rest, -3 merges two and -4 splits one.
void relate_reshape(RankEquations& ranks, size_t result, size_t input, const Shape& codes) {
  const auto count = [&](int64_t code) { return std::ranges::count(codes, code); };
  if (codes.empty()) return;
  if (count(-2) > 0) {
    ranks.relate(result, input, count(-4) - count(-3));
  } else {
    ranks.fix(result, std::ssize(codes) - count(-4));
  }
  // (0, 0, -1) is written for three axes or more, although it takes two.
  const auto copied = std::ranges::find_if(codes, [](int64_t code) { return code != 0; }) - codes.begin();
  ranks.at_least(input,
                 copied + 2 * count(-3) + (copied + 1 == std::ssize(codes) && codes.back() == -1 ? 1 : 0));
}

void relate_node(RankEquations& ranks, size_t index, const std::vector<Entry>& inputs, const Attributes& op) {
  if (const auto rank = result_rank(op)) ranks.fix(index, *rank);
  if (inputs.empty()) return;
  const size_t first = inputs[0].node;
  ranks.at_least(first, least_input_rank(op));
  if (op.op().name == "reshape") relate_reshape(ranks, index, first, op.ints("shape"));
  if (is_pointwise(op) && inputs.size() > 1 && !joins_inputs(op)) return;
  if (const auto added = added_axes(op)) ranks.relate(index, first, *added);
  for (size_t i = 1; i < inputs.size(); ++i) {
    if (joins_inputs(op)) ranks.relate(inputs[i].node, first, 0);
    if (i >= op.op().inputs.size()) continue;
    if (op.op().inputs[i].name.starts_with("state")) ranks.fix(inputs[i].node, 3);
    if (op.op().inputs[i].name == "sequence_length") ranks.fix(inputs[i].node, 1);
  }
}

}  // namespace

Ranks likely_ranks(const Symbol& symbol, const Ranks& known, const Ranks& least) {
  RankEquations equations(symbol.nodes.size());
  std::map<std::string, size_t> variables;
  std::vector<size_t> broadcasts;
  for (size_t index = 0; index < symbol.nodes.size(); ++index) {
    const SymbolNode& node = symbol.nodes[index];
    if (node.is_variable()) {
      equations.relate(index, variables.emplace(node.name, index).first->second, 0);
      if (known.contains(node.name)) equations.fix(index, known.at(node.name));
      if (least.contains(node.name)) equations.at_least(index, least.at(node.name));
    } else if (const nd::Operator* op = find_operator(node.op)) {
      try {
        const Attributes attributes(*op, node.parameters);
        relate_node(equations, index, inputs_read(node), attributes);
        if (is_pointwise(attributes)) broadcasts.push_back(index);
      } catch (const ir::Refusal&) {  // NOLINT(bugprone-empty-catch): the translation reports these
      } catch (const Error&) {        // NOLINT(bugprone-empty-catch)
      }
    }
  }
  // Broadcasting takes any ranks, but what comes from the inputs usually has that of the result.
  const std::vector<bool> varies =
      depending_on(symbol, [&](size_t index) { return least.contains(symbol.nodes[index].name); });
  for (const size_t index : broadcasts) {
    for (const Entry& input : symbol.nodes[index].inputs) {
      if (varies[input.node]) equations.relate(index, input.node, 0);
    }
  }

  const std::vector<int64_t> solution = equations.solve();
  Ranks ranks;
  for (const auto& [name, rank] : least)
    ranks[name] = static_cast<int>(std::clamp<int64_t>(solution[variables.at(name)], 1, kMaxRank));
  return ranks;
}

}  // namespace axil::mxnet
