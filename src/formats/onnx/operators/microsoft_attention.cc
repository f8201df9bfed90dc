// The attention operators of com.microsoft, and its rotary embedding.
#include <cmath>

#include "formats/onnx/operators.h"
#include "formats/onnx/operators/attention.h"
#include "formats/onnx/operators/quantization.h"
#include "ops/movement/append.h"

namespace axil::onnx {
namespace {

void refuse_if_set(OnnxNode& node, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    if (node.real(name, 0) != 0) refuse("{}", name);
  }
}

double scale_or_default(OnnxNode& node, const Expr& q) {
  const double scale = node.real("scale", 0);
  return scale != 0 ? scale : default_scale(q);
}

/// Which keys a padding mask lets each query see. The mask has a flag for each key, or each sequence's end
/// and then perhaps its start.
Expr unpadded_keys(OnnxNode& node, const Expr& mask, const Dim& batch, const Dim& keys) {
  if (mask.rank() == 2) return (mask > 0).unsqueeze({1, 2});
  if (mask.rank() == 3) return (mask > 0).unsqueeze({1});
  if (mask.rank() != 1) refuse("a mask of rank {}", mask.rank());
  const Dim lists = mask.dim(0) == batch ? 1 : floor_div(mask.dim(0), max(batch, 1));
  node.builder().require(Condition::equal_or_one(lists, 2),
                         "one or two bounds for each sequence in its mask");
  const Expr bounds = mask.cast(DType::Int64).reshape({lists, batch, 1, 1, 1}).pad(0, 0, 2 - lists);
  return (node.iota(keys) < bounds.pick(0, 0)) & (node.iota(keys) >= bounds.pick(0, 1));
}

/// The last key that each query sees, as a column. Where the keys outnumber the past and the queries, ONNX
/// Runtime still hides none from the last query.
Expr last_visible_keys(OnnxNode& node, const Dim& queries, const Dim& keys, const Dim& past) {
  const Expr query = node.iota(queries).unsqueeze({1});
  return keys == past + queries ? query + past : where(query < queries - 1, query + past, keys);
}

/// Attention over [B, H, T, D], where `past` of the keys come before the first query.
Expr attend_masked(OnnxNode& node, const Expr& q, const Expr& k, const Expr& v, const Dim& past,
                   const Expr& mask, Expr bias) {
  const double filter = node.real("mask_filter_value", -10000);
  if (mask) {
    const Expr padding =
        where(unpadded_keys(node, mask, q.dim(0), k.dim(2)), node.scalar(0, q.dtype()), filter);
    bias = bias ? bias + padding : padding;
  }
  const Expr end =
      node.flag("unidirectional") ? last_visible_keys(node, q.dim(2), k.dim(2), past) + 1 : Expr();
  return merge_heads(attend(q, k, v, {.bias = bias, .end = end}, scale_or_default(node, q)));
}

/// `projected` holds queries, keys and values side by side, and `past` is [2, B, H, T, D].
Values self_attention(OnnxNode& node, const Expr& projected, const Expr& mask, const Expr& past,
                      const Expr& bias) {
  refuse_if_set(node, {"do_rotary", "past_present_share_buffer"});
  node.ignore({"rotary_embedding_dim"});
  Dims widths = to_dims(node.integers("qkv_hidden_sizes"));
  if (widths.empty()) widths.assign(3, floor_div(projected.dim(-1), 3));
  check(widths.size() == 3, "qkv_hidden_sizes must have 3 entries");
  const Exprs parts = projected.of_rank(3, "the input").split(2, widths);
  const auto with_heads = [&](int index) {
    const Expr x = split_heads(parts[index], node.count("num_heads"));
    return past && index > 0 ? concat({past.of_rank(5, "the past").pick(0, index - 1), x}, 2) : x;
  };
  const Expr k = with_heads(1);
  const Expr v = with_heads(2);
  return {attend_masked(node, with_heads(0), k, v, past ? past.dim(3) : 0, mask, bias),
          node.wants(1) ? stack({k, v}, 0) : Expr()};
}

Values microsoft_attention(OnnxNode& node) {
  const Expr product = matmul(node.in(), node.in(1));
  return self_attention(node, node.optional(2) ? product + node.in(2) : product, node.optional(3),
                        node.optional(4), node.optional(5));
}

Values quantized_attention(OnnxNode& node) {
  const Expr product =
      scaled_matmul({node.in(0), node.in(3), node.optional(6)}, {node.in(1), node.in(4), node.optional(7)});
  return self_attention(node, product + node.in(2), node.optional(5), node.optional(8), {});
}

Values multi_head_attention(OnnxNode& node) {
  if (!node.optional(2)) refuse("queries, keys or values packed into one input");
  const Dim width = node.in().dim(-1);
  const auto with_heads = [&](size_t index) {
    Expr x = node.in(index);
    // Keys and values that have their heads already have their bias too.
    if (x.rank() == 4) return x;
    if (node.optional(3)) x = x + node.in(3).slice(0, width * static_cast<int64_t>(index), x.dim(-1));
    return split_heads(x, node.count("num_heads"));
  };
  const bool has_past = node.optional(6) || node.optional(7);
  const Expr k = has_past ? concat({node.in(6), with_heads(1)}, 2) : with_heads(1);
  const Expr v = has_past ? concat({node.in(7), with_heads(2)}, 2) : with_heads(2);
  const Dim past = has_past ? node.in(6).dim(2) : 0;
  return {attend_masked(node, with_heads(0), k, v, past, node.optional(4), node.optional(5)), k, v};
}

/// Rotates [B, H, T, D] by the angles of `positions` [B, T], whose tables are the inputs from `tables` on.
Expr rotate_at(OnnxNode& node, const Expr& x, const Expr& positions, size_t tables, bool interleaved) {
  const auto at_positions = [&](size_t index) { return node.in(index).gather(positions, 0).unsqueeze({1}); };
  return rotate_pairs(x, at_positions(tables), at_positions(tables + 1), interleaved);
}

Values microsoft_rotary_embedding(OnnxNode& node) {
  refuse_if_set(node, {"is_packed_batching"});
  if (node.real("scale", 1) != 1) refuse("a scale");
  const Dim rotated = 2 * node.in(2).of_rank(2, "cos_cache").dim(1);
  const int64_t stated = node.integer("rotary_embedding_dim", 0);
  if (stated != 0) node.builder().require(Condition::equal(rotated, stated), "an angle for each pair");
  const Dim heads =
      node.integer("num_heads", 0) != 0 ? node.count("num_heads") : floor_div(node.in().dim(-1), rotated);
  const bool has_joined_heads = node.in().rank() == 3;
  const Expr x = has_joined_heads ? split_heads(node.in(), heads) : node.in().of_rank(4, "the input");

  // One position alone is that of the first token.
  Expr positions = node.in(1);
  if (positions.rank() < 2) positions = positions.reshape({1, 1}) + node.iota(x.dim(2));
  node.builder().require(Condition::equal(positions.dim(1), x.dim(2)), "a position for each token");
  const Expr y = rotate_at(node, x, positions, 2, node.flag("interleaved"));
  return {has_joined_heads ? merge_heads(y) : y};
}

/// Writes `news` [B, H, T, D] from `starts` [B, 1] on in a cache, which grows to `length` if it is shorter.
Expr updated_cache(OnnxNode& node, const Expr& cache, const Expr& news, const Expr& starts,
                   const Dim& length) {
  node.builder().require(Condition::at_most(length, cache.dim(2) + news.dim(2)),
                         "all earlier tokens in its cache, which must be fed back from the run before");
  if (news.dim(2) == 0) return cache;
  return cache.apply(ops::Append{2, max(length, cache.dim(2))}, {news, starts.flat()});
}

/// The tokens of each sequence, past and new, as a column. Looking them up refuses those beyond the total.
Expr sequence_lengths(OnnxNode& node, const Dim& batch, const Dim& total) {
  const Expr last = node.in(5).cast(DType::Int64).reshape({batch, 1});
  return node.iota(total).gather(where(last < 0, total, last), 0) + 1;
}

/// The positions by which tokens are rotated. A first prompt counts on from the very first of position_ids.
Expr rotary_positions(OnnxNode& node, const Expr& positions, const Dim& total) {
  if (!node.optional(9)) return positions;
  const Dim tokens = positions.dim(1);
  const Expr given = node.in(9).of_rank(2, "position_ids").slice(1, 0, tokens);
  const Expr counted = given.slice(0, 0, 1).slice(1, 0, 1) + node.iota(tokens);
  return where(equal(node.sizes({total}), tokens), counted, given);
}

/// For each head, a score that takes a share of the softmax and has no value. Left out if there is none.
Expr sink_scores(OnnxNode& node, const Expr& q) {
  const bool is_smooth = node.integer("smooth_softmax", 0) == 1;
  if (node.optional(11)) return node.in(11).reshape({1, q.dim(1), 1, 1});
  return is_smooth ? node.scalar(0, q.dtype()).reshape({1, 1, 1, 1}) : Expr();
}

/// For queries at `positions` [B, T], in sequences of `lengths` [B, 1].
Masking cache_masking(OnnxNode& node, const Expr& q, const Expr& positions, const Expr& lengths) {
  Masking masking{.bias = node.optional(10),
                  .end = lengths.unsqueeze({1, 2}),
                  .sink = sink_scores(node, q),
                  .softcap = node.real("softcap", 0)};
  const int64_t window = node.integer("local_window_size", -1);
  if (!node.flag("causal", true)) {
    check(window < 0, "a local window needs causal attention");
    return masking;
  }
  const Expr next = positions.unsqueeze({1, 3}) + 1;
  masking.end = minimum(masking.end, next);
  if (window >= 0) masking.first = next - Dim(window);
  return masking;
}

Values group_query_attention(OnnxNode& node) {
  refuse_if_set(node, {"qk_output", "sliding_window_cache"});
  for (const std::string_view name : {"k_quant_type", "v_quant_type"}) {
    if (node.text(name, "NONE") != "NONE") refuse("a quantised cache");
  }
  // These belong to a quantised cache and to norms, whose inputs are refused.
  node.ignore({"kv_cache_bit_width", "qk_norm_epsilon", "q_norm_epsilon", "k_norm_epsilon"});
  const Dim heads = node.count("num_heads");
  const Dim groups = node.count("kv_num_heads");
  const Exprs parts = node.optional(1)
                          ? Exprs{split_heads(node.in(), heads), split_heads(node.in(1), groups),
                                  split_heads(node.in(2), groups)}
                          : split_heads(node.in(), heads + 2 * groups).split(1, {heads, groups, groups});
  Expr q = parts[0];
  Expr k = parts[1];
  Expr v = parts[2];
  // A layer that shares the cache of another adds no keys to it.
  const Dim added = k.dim(2);
  node.builder().require(Condition::equal(added * (q.dim(2) - added), 0), "a key for each query, or none");
  const auto of_keys = [&](const Expr& of_queries) { return of_queries.slice(1, 0, added); };

  // Each sequence has a length of its own. One that is shorter than the queries is a padded prompt.
  const Dim total = node.in(6).only_dim();
  const Expr lengths = sequence_lengths(node, q.dim(0), total);
  const Expr starts = maximum(lengths - q.dim(2), 0);
  const Expr positions = starts + node.iota(q.dim(2));
  const bool is_interleaved = node.flag("rotary_interleaved");
  const Expr angles = rotary_positions(node, positions, total);
  const bool has_tables = node.optional(7) && node.optional(8);
  if (node.flag("do_rotary")) {
    check(has_tables, "do_rotary needs cos_cache and sin_cache");
    q = rotate_at(node, q, angles, 7, is_interleaved);
    k = rotate_at(node, k, of_keys(angles), 7, is_interleaved);
  }
  k = updated_cache(node, node.optional(3) ? node.in(3) : k.slice(2, 0, 0), k, starts, total);
  v = updated_cache(node, node.optional(4) ? node.in(4) : v.slice(2, 0, 0), v, starts, total);
  const Expr y = attend(q, k.slice(2, 0, total), v.slice(2, 0, total),
                        cache_masking(node, q, positions, lengths), scale_or_default(node, q));
  return {merge_heads(y), k, v};
}

}  // namespace

void add_microsoft_attention_operators(Operators& operators) {
  operators.add({
      {"Attention", microsoft_attention, Keeps::Rank},
      {"GroupQueryAttention", group_query_attention, Keeps::Rank},
      {"MultiHeadAttention", multi_head_attention, Keeps::DType},
      {"QAttention", quantized_attention},
      {"RotaryEmbedding", microsoft_rotary_embedding, Keeps::Shape},
  });
}

}  // namespace axil::onnx
