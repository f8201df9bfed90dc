#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "formats/onnx/operators.h"
#include "ops/layers/rnn.h"

namespace axil::onnx {
namespace {

using ops::Rnn;
using ops::Unary;

/// Each function that has a parameter takes the next one of the node's list, or its default if none is left.
std::vector<Unary> read_activations(OnnxNode& node) {
  static const std::map<std::string, Unary> kFunctions{
      {"relu", {UnaryKind::Relu}},
      {"tanh", {UnaryKind::Tanh}},
      {"sigmoid", {UnaryKind::Sigmoid}},
      {"softsign", {UnaryKind::Softsign}},
      {"softplus", {UnaryKind::Softplus}},
      {"elu", {UnaryKind::Elu, 1}},
      {"leakyrelu", {UnaryKind::LeakyRelu, 0.01F}},
      {"hardsigmoid", {UnaryKind::HardSigmoid, 0.2F, 0.5F}},
  };
  const std::vector<float> alphas = node.reals("activation_alpha");
  const std::vector<float> betas = node.reals("activation_beta");
  auto alpha = alphas.begin();
  auto beta = betas.begin();
  std::vector<Unary> functions;
  for (const std::string& name : node.texts("activations")) {
    const auto known = kFunctions.find(lower_case(name));
    if (known == kFunctions.end()) refuse("activation {}", quote(name));
    Unary& function = functions.emplace_back(known->second);
    if (function.alpha != 0 && alpha != alphas.end()) function.alpha = *alpha++;
    if (function.beta != 0 && beta != betas.end()) function.beta = *beta++;
  }
  return functions;
}

/// Nothing if they are the usual ones, for which there are fast kernels.
std::vector<Unary> unusual_activations(OnnxNode& node, const Rnn& op) {
  std::vector<Unary> usual;
  for (int64_t direction = 0; direction < op.directions(); ++direction) {
    if (op.cell != Rnn::Cell::Simple) usual.push_back({UnaryKind::Sigmoid});
    usual.insert(usual.end(), op.cell == Rnn::Cell::Lstm ? 2 : 1, {UnaryKind::Tanh});
  }
  std::vector<Unary> given = read_activations(node);
  // The default of a simple cell names two functions, whatever its direction.
  if (op.cell == Rnn::Cell::Simple && given.size() == 2) given.resize(usual.size());
  return given == usual ? std::vector<Unary>() : given;
}

Values recur(OnnxNode& node, Rnn::Cell cell) {
  using enum Rnn::Direction;
  node.ignore({"output_sequence"});
  Rnn op{cell};
  op.direction = node.choice<Rnn::Direction>(
      "direction", {{"forward", Forward}, {"reverse", Reverse}, {"bidirectional", Both}});
  op.activations = unusual_activations(node, op);
  op.clip = node.real("clip", 0);
  if (cell == Rnn::Cell::Gru) op.reset_after_product = node.flag("linear_before_reset");
  if (cell == Rnn::Cell::Lstm) op.coupled_gates = node.flag("input_forget");

  const bool is_batch_first = node.flag("layout");
  const auto relaid = [&](const Expr& x) { return x && is_batch_first ? x.swapaxes(0, 1) : x; };
  const Dim hidden = node.in(2).of_rank(3, "R").dim(2);
  if (node.has("hidden_size")) {
    node.builder().require(Condition::equal(hidden, node.count("hidden_size")), "R to match its hidden_size");
  }
  Values inputs{relaid(node.in()),
                node.in(1),
                node.in(2),
                {},
                {},
                node.optional(4),
                relaid(node.optional(5)),
                relaid(node.optional(6)),
                node.optional(7)};
  if (const Expr bias = node.optional(3)) {
    const Exprs halves = bias.of_rank(2, "B").split(1, Dims(2, hidden * op.gates()));
    inputs[Rnn::WBias] = halves[0];
    inputs[Rnn::RBias] = halves[1];
  }
  Values outputs = node.builder().add_multi(op, inputs);
  outputs[0] = is_batch_first ? node.wrap(outputs[0]).swapaxes(0, 1) : node.wrap(outputs[0]).swapaxes(1, 2);
  for (size_t i = 1; i < outputs.size(); ++i) outputs[i] = relaid(node.wrap(outputs[i]));
  return outputs;
}

}  // namespace

void add_recurrent_operators(Operators& operators) {
  operators.add({
      {"GRU", [](OnnxNode& node) { return recur(node, Rnn::Cell::Gru); }, Keeps::DType},
      {"LSTM", [](OnnxNode& node) { return recur(node, Rnn::Cell::Lstm); }, Keeps::DType},
      {"RNN", [](OnnxNode& node) { return recur(node, Rnn::Cell::Simple); }, Keeps::DType},
  });
}

}  // namespace axil::onnx
