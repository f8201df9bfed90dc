// Attention, and the other operators that language models mix tokens with.
#include "formats/onnx/operators/attention.h"

#include <cmath>

#include "formats/onnx/operators.h"
#include "formats/onnx/operators/control.h"
#include "ops/attention_steps.h"
#include "ops/layers/conv.h"
#include "ops/layers/matmul.h"
#include "ops/layers/normalize.h"
#include "ops/layers/rotary.h"

namespace axil::onnx {

Expr split_heads(const Expr& x, const Dim& heads) {
  const Dims shape = x.of_rank(3, "an input with joined heads").shape();
  return x.reshape({shape[0], shape[1], heads, floor_div(shape[2], heads)}).swapaxes(1, 2);
}

double default_scale(const Expr& q) { return 1 / std::sqrt(static_cast<double>(q.fixed_dim(-1))); }

Expr merge_heads(const Expr& x) {
  return x.swapaxes(1, 2).reshape({x.dim(0), x.dim(2), x.dim(1) * x.dim(3)});
}

Expr attend(const Expr& q, const Expr& k, const Expr& v, const Masking& masking, double scale) {
  const auto& [bias, first, end, sink, softcap] = masking;
  const ops::Attention op{
      .scale = scale, .zero_nan_rows = bias || first || end, .softcap = std::max(softcap, 0.0)};
  if (q.dim(1) == k.dim(1)) return q.apply(op, {k, v, bias, {}, first, end, sink});
  return in_groups(op, q.builder(), {q, k.unsqueeze({2}), v.unsqueeze({2}), bias, {}, first, end, sink});
}

Expr rotate_pairs(const Expr& x, const Expr& cosines, const Expr& sines, bool interleaved) {
  return x.apply(ops::Rotary{cosines.dim(-1), interleaved}, {cosines, sines});
}

namespace {

/// Repeats each head of [B, H, ...] in place, until there are `heads`.
Expr repeat_heads(const Expr& x, const Dim& heads) {
  if (x.dim(1) == heads) return x;
  const Dims rest = sizes_between(x.shape(), 2, x.rank());
  return x.unsqueeze({2})
      .expand(joined({x.dim(0), x.dim(1), floor_div(heads, x.dim(1))}, rest))
      .reshape(joined({x.dim(0), heads}, rest));
}

double read_scale(OnnxNode& node, const Expr& q) {
  return node.has("scale") ? node.real("scale") : default_scale(q);
}

/// Sets the keys that each query may see, by their positions.
void bound_keys(OnnxNode& node, const Dim& queries, Masking& masking) {
  const Expr lengths = node.optional(6) ? node.in(6).cast(DType::Int64).along_axis(0, 4) : Expr();
  const int64_t left = node.integer("left_window_size", -1);
  const int64_t right = node.flag("is_causal") ? 0 : node.integer("right_window_size", -1);
  node.ignore({"right_window_size"});
  masking.end = lengths;
  if (left < 0 && right < 0) return;

  Expr positions = node.iota(queries).unsqueeze({1});
  if (node.optional(4)) {
    positions = positions + node.in(4).dim(2);
  } else if (lengths) {
    positions = positions + (lengths - queries);
  }
  if (left >= 0) masking.first = positions - Dim(std::min(left, Dim::kMaxSymbol));
  if (right < 0) return;
  const Expr end = positions + Dim(std::min(right, Dim::kMaxSymbol) + 1);
  masking.end = lengths ? minimum(end, lengths) : end;
}

Masking read_masking(OnnxNode& node, const Expr& q, const Dim& keys) {
  const Expr hidden = node.scalar(-kInfinity, q.dtype());
  Masking masking{.softcap = node.real("softcap", 0)};
  if (const Expr mask = node.optional(3)) {
    masking.bias = mask.dtype() == DType::Bool ? where(mask, 0, hidden) : mask.cast(q.dtype());
    if (node.opset() >= 24) masking.bias = masking.bias.pad(-1, 0, keys - mask.dim(-1), hidden);
  }
  bound_keys(node, q.dim(2), masking);
  return masking;
}

/// All of the masking as one tensor to add to the scores. Left out if there is none.
Expr as_bias(OnnxNode& node, const Masking& masking, const Dim& keys, DType dtype) {
  if (!masking.first && !masking.end) return masking.bias;
  Expr bias = masking.bias ? masking.bias : node.scalar(0, dtype);
  if (masking.first) bias = where(node.iota(keys) >= masking.first, bias, -kInfinity);
  return masking.end ? where(node.iota(keys) < masking.end, bias, -kInfinity) : bias;
}

/// Attention step by step, for when a step is an output or has a type of its own. Returns the result and that
/// step.
std::pair<Expr, Expr> attend_in_steps(OnnxNode& node, const Expr& q, const Expr& k, const Expr& v,
                                      const Masking& masking) {
  // Scaling both sides first keeps the product within the range of a narrow type.
  const double scale = read_scale(node, q);
  const double root = std::sqrt(std::abs(scale));
  const Expr scores =
      matmul(q * std::copysign(root, scale), (repeat_heads(k, q.dim(1)) * root).swapaxes(2, 3));
  const double cap = masking.softcap;
  const Expr capped = cap > 0 ? (scores / cap).apply(UnaryKind::Tanh) * cap : scores;
  const Expr bias = as_bias(node, masking, k.dim(2), q.dtype());
  const Expr biased = bias ? capped + bias : capped;
  Expr weights =
      biased.cast(node.dtype("softmax_precision", q.dtype())).apply(ops::Softmax{3}).cast(q.dtype());
  if (bias) weights = where(equal(bias.reduce(ReduceKind::Max, {-1}), -kInfinity), 0, weights);

  const std::array steps{scores, capped, biased, weights};
  const int64_t shown = node.integer("qk_matmul_output_mode", 0);
  if (shown < 0 || shown >= std::ssize(steps)) refuse("qk_matmul_output_mode {}", shown);
  return {matmul(weights, repeat_heads(v, q.dim(1)).cast(q.dtype())), steps[shown]};
}

Values attention(OnnxNode& node) {
  const bool has_joined_heads = node.in().rank() == 3;
  const auto with_heads = [&](size_t index, std::string_view count) {
    node.ignore({count});
    return has_joined_heads ? split_heads(node.in(index), node.count(count))
                            : node.in(index).of_rank(4, "an input");
  };
  const Expr q = with_heads(0, "q_num_heads");
  Expr k = with_heads(1, "kv_num_heads");
  Expr v = with_heads(2, "kv_num_heads");
  if (node.optional(4) || node.optional(5)) {
    k = concat({node.in(4), k}, 2);
    v = concat({node.in(5), v}, 2);
  }
  const Masking masking = read_masking(node, q, k.dim(2));

  // The fused kernel works in float32 or more.
  const DType precision = node.dtype("softmax_precision", q.dtype());
  const bool is_fused =
      !node.wants(3) && (precision == q.dtype() || (precision == DType::Float32 && bits_of(q.dtype()) < 32));
  node.ignore({"qk_matmul_output_mode"});
  const auto [y, step] =
      is_fused ? std::pair(attend(q, k, v.cast(q.dtype()), masking, read_scale(node, q)), Expr())
               : attend_in_steps(node, q, k, v, masking);
  return {has_joined_heads ? merge_heads(y) : y, k, v, step};
}

Values flex_attention(OnnxNode& node) {
  const DType dtype = node.in().dtype();
  const DType precision = node.dtype("softmax_precision", dtype == DType::Float64 ? dtype : DType::Float32);
  const Expr q = node.in().of_rank(4, "Q").cast(precision);
  const auto shared = [&](size_t index) {
    return repeat_heads(node.in(index).of_rank(4, "an input"), q.dim(1)).cast(precision);
  };
  const auto modified = [&](std::string_view name, const Expr& x) {
    if (!node.has(name)) return x;
    const Values results = node.build(node.graph(name), node.builder(), {x});
    check(results.size() == 1, "{} must have one output", name);
    return node.wrap(results[0]);
  };
  const Expr scores = modified("score_mod", matmul(q, shared(1).swapaxes(2, 3)) * read_scale(node, q));
  return {matmul(modified("prob_mod", scores.apply(ops::Softmax{3})), shared(2)).cast(dtype)};
}

Values rotary_embedding(OnnxNode& node) {
  const bool has_joined_heads = node.in().rank() == 3;
  node.ignore({"num_heads"});
  const Expr x =
      has_joined_heads ? split_heads(node.in(), node.count("num_heads")) : node.in().of_rank(4, "X");
  const Dim rotated =
      node.integer("rotary_embedding_dim", 0) == 0 ? x.dim(3) : node.count("rotary_embedding_dim");
  const auto table = [&](size_t index) {
    const Expr values = node.optional(3) ? node.in(index).gather(node.in(3), 0) : node.in(index);
    node.builder().require(Condition::equal(values.dim(-1), floor_div(rotated, 2)),
                           "an angle for each pair of {} elements", rotated);
    return values.of_rank(3, "the table of each position").unsqueeze({1});
  };
  const Expr y = rotate_pairs(x, table(1), table(2), node.flag("interleaved"));
  return {has_joined_heads ? merge_heads(y) : y};
}

Values linear_attention(OnnxNode& node) {
  node.ignore({"chunk_size"});
  const auto [is_gated, is_delta] =
      node.choice<std::pair<bool, bool>>("update_rule", {{"gated_delta", {true, true}},
                                                         {"gated", {true, false}},
                                                         {"delta", {false, true}},
                                                         {"linear", {false, false}}});
  const Dim key_heads = node.count("kv_num_heads");
  const Dim heads = node.integer("v_num_heads", 0) == 0 ? key_heads : node.count("v_num_heads");
  const Dim output_heads = max(heads, node.count("q_num_heads"));
  const auto split = [&](size_t index, const Dim& count) {
    return split_heads(node.in(index).cast(DType::Float32), count);
  };
  const Expr q = repeat_heads(split(0, node.count("q_num_heads")), output_heads);
  const Expr k = repeat_heads(split(1, key_heads), heads);
  const Expr v = split(2, heads);

  // With time first and a matrix for each head, [T, B, H, rows, columns], a step is a few matrix products.
  const auto as_rows = [](const Expr& x) { return x.move_axis(2, 0).unsqueeze({3}); };
  const Expr queries =
      q.move_axis(2, 0).reshape({q.dim(2), q.dim(0), heads, floor_div(output_heads, heads), q.dim(3)});
  Exprs scanned{queries, as_rows(k), as_rows(v)};
  if (is_gated) scanned.push_back(as_rows(split(4, heads)).swapaxes(3, 4).apply(UnaryKind::Exp));
  if (is_delta) scanned.push_back(as_rows(split(5, node.in(5).dim(-1))));

  const Expr past = node.optional(3);
  const Dims state_shape{k.dim(0), heads, k.dim(3), v.dim(3)};
  const Expr initial = past ? past.cast(DType::Float32).reshape(state_shape)
                            : node.scalar(0, DType::Float32).expand(state_shape);
  const auto step = [&, gated = is_gated, delta = is_delta](Builder& /*body*/, const Exprs& now) {
    const Expr decayed = gated ? now[0] * now[4] : now[0];
    const Expr update = delta ? (now[3] - matmul(now[2], decayed)) * now.back() : now[3];
    const Expr state = decayed + now[2].swapaxes(2, 3) * update;
    return node.wants(2) ? Values{state, matmul(now[1], state), state} : Values{state, matmul(now[1], state)};
  };
  const Values results = scan_first_axes({initial}, scanned, step);

  const double scale = node.real("scale", 0) == 0 ? default_scale(q) : node.real("scale");
  const Expr y =
      node.wrap(results[1]).swapaxes(0, 1).reshape({q.dim(0), q.dim(2), output_heads * v.dim(3)}) * scale;
  const DType state_dtype = (past ? past : node.in()).dtype();
  return {y.cast(node.in().dtype()), node.wrap(results[0]).cast(state_dtype),
          node.wants(2) ? node.wrap(results[2]).swapaxes(0, 1).cast(state_dtype) : Expr()};
}

Values causal_conv(OnnxNode& node) {
  const Expr x = node.in().of_rank(3, "the input");
  const Expr weights = node.in(1).of_rank(3, "the weight").widened();
  ops::Conv conv{ops::Window::of({weights.fixed_dim(2)}), weights.fixed_dim(0)};
  conv.window.dilations = {node.count("dilation", 1)};
  conv.window.validate(1);
  const Dim history = conv.window.span(0) - 1;
  const Expr samples = node.optional(3) ? concat({node.in(3), x}, 2) : x.pad(2, history, 0);
  node.builder().require(Condition::equal(samples.dim(2), history + x.dim(2)), "a past state of {} samples",
                         history);
  // Without new samples there is no window to slide, so one zero is added and its result is dropped.
  const Expr slid = samples.pad(2, 0, 1 - min(x.dim(2), 1)).widened();
  Expr y =
      slid.apply(conv, {weights, node.optional(2) ? node.in(2).widened() : Expr()}).slice(2, 0, x.dim(2));
  if (node.choice<bool>("activation", {{"none", false}, {"silu", true}, {"swish", true}}))
    y = y.apply(UnaryKind::Silu);
  return {y.cast(x.dtype()), samples.slice(2, x.dim(2), history)};
}

}  // namespace

void add_attention_operators(Operators& operators) {
  operators.add({
      {"Attention", attention, Keeps::Rank},
      {"CausalConvWithState", causal_conv, Keeps::Shape},
      {"LinearAttention", linear_attention, Keeps::Rank},
      {"RotaryEmbedding", rotary_embedding, Keeps::Shape},
  });
}

void add_preview_operators(Operators& operators) {
  operators.add({{"FlexAttention", flex_attention, Keeps::Rank}});
}

}  // namespace axil::onnx
