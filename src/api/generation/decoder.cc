#include "api/generation/decoder.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "api/session/pairs.h"
#include "api/state.h"
#include "base/rounding.h"
#include "graph/analysis.h"
#include "graph/folding.h"
#include "ops/compose.h"
#include "ops/control/control.h"

namespace axil::api {
namespace {

/// Positions without a batch axis, as newer exporters want them.
constexpr std::string_view kCachePositions = "cache_position";

/// Pieces of a prompt keep the intermediate results in the cache, and still use each weight many times.
constexpr int64_t kLongestPiece = 264;

/// Cuts an output [B, T, V] down to its last token. The optimiser moves that up, but not into a branch.
void keep_last_token(ir::Graph& graph, size_t output) {
  ir::Value& value = graph.outputs[output].value;
  const int producer = graph[value].producer;
  if (!graph[value].type.shape || graph[value].type.shape->size() != 3) return;
  if (producer < 0 || graph.nodes[producer].op.as<ops::If>() == nullptr) {
    ir::Builder b(graph, ir::folding_budget());
    if (producer >= 0) b.set_origins(graph.nodes[producer].origins);
    value = ops::slice(b, value, 1, b.dim(value, 1) - 1, 1);
    return;
  }

  ir::Node& node = graph.nodes[producer];
  Dim& tokens = (*graph[value].type.shape)[1];
  const bool is_bound_here =
      tokens.as_symbol() != nullptr && std::ranges::count(node.defines, *tokens.as_symbol()) > 0;
  if (is_bound_here || ir::count_uses(graph)[value.id] > 1) return;
  const auto index = static_cast<size_t>(std::ranges::find(node.outputs, value) - node.outputs.begin());
  std::vector<ir::Body> bodies;
  for (const ir::Body& body : node.op->bodies()) {
    ir::Graph copy = *body;
    keep_last_token(copy, index);
    if ((*copy[copy.outputs[index].value].type.shape)[1] != 1) return;
    bodies.push_back(std::make_shared<const ir::Graph>(std::move(copy)));
  }
  node.op = node.op->with_bodies(bodies);
  tokens = 1;
}

Tensor counting(int64_t first, int64_t count) {
  Tensor numbers = Tensor::empty(DType::Int64, {count});
  std::iota(numbers.data<int64_t>(), numbers.data<int64_t>() + count, first);
  return numbers;
}

}  // namespace

void check_decoder(const std::vector<Value>& inputs, const std::vector<Value>& outputs,
                   const DecoderNames& names) {
  check(std::ranges::count(inputs, names.tokens, &Value::name) > 0,
        "the model is no text decoder: it has no input {}", quote(names.tokens));
  check(std::ranges::count(outputs, names.logits, &Value::name) > 0,
        "the model is no text decoder: it has no output {}", quote(names.logits));
  std::set<std::string_view> fed{names.tokens, names.mask, names.positions, kCachePositions, kBranchFlag};
  const StatePairs pairs = pairs_by_name(inputs, outputs);
  check(!pairs.empty(),
        "the model is no decoder with a cache: no output such as present.0.key feeds an input");
  for (const auto& [output, input] : pairs) fed.insert(input);
  for (const Value& input : inputs) {
    check(input.optional || fed.contains(input.name),
          "the decoder does not run on tokens alone: it needs input {}, so drive it with a session",
          quote(input.name));
  }
}

Graph for_generation(const Graph& graph, const DecoderNames& names) {
  auto state = std::make_shared<Graph::State>();
  const Graph::State& whole = graph.state();
  state->importer = whole.importer;
  state->options = whole.options;
  state->options.outputs.clear();
  state->layouts = whole.layouts;
  state->inputs = whole.inputs;
  state->guessed = whole.guessed;
  state->graph = whole.graph;
  state->graph.outputs.clear();
  const StatePairs pairs = graph.state_pairs();
  for (size_t i = 0; i < whole.outputs.size(); ++i) {
    const std::string& name = whole.outputs[i].name;
    if (name != names.logits && !pairs.contains(name)) continue;
    state->options.outputs.push_back(name);
    state->outputs.push_back(whole.outputs[i]);
    state->graph.outputs.push_back(whole.graph.outputs[i]);
    if (name == names.logits) keep_last_token(state->graph, state->outputs.size() - 1);
  }
  state->layouts.resize(state->graph.values.size());
  return Graph(std::move(state));
}

Decoder::Decoder(const Model& model, const DecoderConfig& config)
    : session_(model.session()),
      names_(config.names),
      has_branches_(std::ranges::count(model.inputs(), kBranchFlag, &Value::name) > 0),
      short_context_(config.short_context.value_or(INT64_MAX)) {}

void Decoder::rewind_to(std::span<const int64_t> text) {
  // The last token has to be run in any case, for its logits.
  size_t kept = std::ranges::mismatch(cached_, text.first(text.size() - 1)).in1 - cached_.begin();
  // A token that is run alone costs about as much as this many of a prompt.
  constexpr size_t kCostAlone = 10;
  if (has_branches_ && (text.size() - kept - 1) * kCostAlone > text.size()) kept = 0;
  const bool was_long = std::exchange(is_long_, std::ssize(text) > short_context_);
  if (was_long != is_long_) kept = 0;
  if (kept == cached_.size()) return;
  if (!session_.can_truncate()) kept = 0;
  session_.truncate(static_cast<int64_t>(kept));
  cached_.resize(kept);
}

int64_t Decoder::next_piece(int64_t tokens_left) const {
  // The branch with a past was traced on one token, and may have no causal mask.
  if (has_branches_) return cached_.empty() ? tokens_left : 1;
  const int64_t even_share = divide_up(tokens_left, divide_up(tokens_left, kLongestPiece));
  // The model chooses its angles by the length so far.
  return is_long_ ? std::max(even_share, short_context_ + 1 - std::ssize(cached_)) : even_share;
}

Inputs Decoder::inputs_for(std::span<const int64_t> tokens) const {
  const int64_t past = std::ssize(cached_);
  const int64_t count = std::ssize(tokens);
  Inputs inputs;
  for (const Value& input : session_.inputs()) {
    if (input.name == names_.tokens) {
      inputs[input.name] = Tensor::of({1, count}, std::vector(tokens.begin(), tokens.end()), input.dtype);
    } else if (input.name == names_.mask) {
      inputs[input.name] = Tensor::scalar(int64_t{1}, input.dtype).broadcast_to({1, past + count});
    } else if (input.name == names_.positions) {
      inputs[input.name] = counting(past, count).cast(input.dtype).reshape({1, count});
    } else if (input.name == kCachePositions) {
      inputs[input.name] = counting(past, count).cast(input.dtype);
    }
  }
  return inputs;
}

std::vector<float> Decoder::logits_after(std::span<const int64_t> text) {
  rewind_to(text);
  // Noting a piece must not fail once the session has taken it.
  cached_.reserve(std::bit_ceil(text.size()));
  Tensor logits;
  while (cached_.size() < text.size()) {
    const std::span<const int64_t> rest = text.subspan(cached_.size());
    const std::span<const int64_t> piece = rest.first(next_piece(std::ssize(rest)));
    logits = session_.run(inputs_for(piece))[names_.logits];
    cached_.insert(cached_.end(), piece.begin(), piece.end());
  }
  check(logits.rank() > 0 && logits.size() > 0, "the decoder's logits are {}", logits.shape());
  const Tensor last =
      logits.reshape({logits.size()}).slice(0, logits.size() - logits.dim(-1), logits.dim(-1));
  const Tensor wide = last.cast(DType::Float32);
  return {wide.data<float>(), wide.data<float>() + wide.size()};
}

}  // namespace axil::api
