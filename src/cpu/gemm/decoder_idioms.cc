// How Hugging Face's models spell two steps of a decoder, which have kernels of their own.
#include "cpu/lowering.h"
#include "ops/attention_steps.h"
#include "ops/movement/joining.h"
#include "ops/movement/views.h"

namespace axil::cpu {
namespace {

using namespace ops;

/// [B, G, 1, S, D], if `value` is that with each head repeated in place, as [B, H, S, D].
ir::Value find_repeated_heads(const Rewriter& r, ir::Value value) {
  const auto joined = r.find<Reshape>(value);
  const auto repeated = joined ? r.find<Expand>(joined.input()) : simplify::Found<Expand>{};
  if (!repeated || repeated->shape.size() != 5) return {};
  const Dims& all = repeated->shape;
  const bool repeats_heads_alone = r.shape(repeated.input()) == Dims{all[0], all[1], 1, all[3], all[4]};
  const bool joins_heads_alone = joined->shape == Dims{all[0], all[1] * all[2], all[3], all[4]};
  return repeats_heads_alone && joins_heads_alone ? repeated.input() : ir::Value{};
}

/// Repeating would copy the whole cache for each token.
Replacement share_heads(Rewriter& r, const Node& node, const Attention& op) {
  ir::Values inputs = node.inputs;
  for (const Attention::Input input : {Attention::K, Attention::V}) {
    inputs[input] = find_repeated_heads(r, inputs[input]);
    if (!inputs[input]) return {};
  }
  const ir::Value q = inputs[Attention::Q];
  if (r.rank(q) != 4 || r.rank(node.outputs[0]) != 4 || r.dim(q, 1) != r.dim(node.inputs[Attention::K], 1))
    return {};
  if (r.dim(inputs[Attention::K], 1) != r.dim(inputs[Attention::V], 1)) return {};
  return ir::Value(expr::in_groups(op, r, inputs));
}

/// x, if `value` is concat(-second half of x, first half of x) on the last axis.
ir::Value find_rotated_halves(const Rewriter& r, ir::Value value) {
  const auto joined = r.find<Concat>(value);
  if (!joined || joined.node->inputs.size() != 2 || joined->axis != r.rank(value) - 1) return {};
  const auto negated = r.find<Unary>(joined.input(0));
  if (!negated || negated->kind != UnaryKind::Neg) return {};
  const auto first = r.find<Slice>(joined.input(1));
  const auto second = r.find<Slice>(negated.input());
  if (!first || !second || first.input() != second.input()) return {};
  const Dim half = first->count;
  const bool are_halves =
      *first.op == Slice{joined->axis, 0, half} && *second.op == Slice{joined->axis, half, half};
  return are_halves && r.dim(first.input(), -1) == 2 * half ? first.input() : ir::Value{};
}

simplify::Found<Binary> find_factors(const Rewriter& r, ir::Value value) {
  const auto found = r.find_unshared<Binary>(value);
  return found && found->kind == BinaryKind::Mul ? found : simplify::Found<Binary>{};
}

/// x * cos + rotate_half(x) * sin
Replacement recognize_rotary(Rewriter& r, const Node& node, const Binary& op) {
  if (op.kind != BinaryKind::Add || !is_float32(r, node.outputs[0])) return {};
  for (size_t term = 0; term < 2; ++term) {
    const auto straight = find_factors(r, node.inputs[term]);
    const auto turned = find_factors(r, node.inputs[1 - term]);
    for (size_t factor = 0; straight && turned && factor < 2; ++factor) {
      const ir::Value x = find_rotated_halves(r, turned.input(factor));
      if (!x || (straight.input(0) != x && straight.input(1) != x)) continue;
      const ir::Value cosines = straight.input(straight.input(0) == x ? 1 : 0);
      const ir::Value sines = turned.input(1 - factor);
      const auto is_table = [&](ir::Value table) {
        return r.rank(table) >= 2 && r.dim(table, -1) == r.dim(x, -1);
      };
      if (!is_table(cosines) || !is_table(sines)) continue;
      const ir::Value whole = expand(r, x, r.shape(node.outputs[0]));
      return r.add(Rotary{floor_div(r.dim(x, -1), 2)}, {whole, cosines, sines});
    }
  }
  return {};
}

}  // namespace

Rules decoder_idiom_rules() {
  return {rule<share_heads>("shared heads"), rule<recognize_rotary>("rotary embedding")};
}

}  // namespace axil::cpu
