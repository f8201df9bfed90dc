// The operators of com.microsoft that ONNX Runtime's quantiser writes.
#include "formats/onnx/operators.h"
#include "formats/onnx/operators/quantization.h"
#include "formats/onnx/operators/windows.h"
#include "ops/control/control.h"
#include "ops/elementwise/quantize.h"
#include "ops/layers/normalize.h"
#include "ops/layers/packed_matmul.h"
#include "ops/movement/indexing.h"
#include "ops/movement/sizes.h"

namespace axil::onnx {
namespace {

Expr single(const Expr& parameter) { return parameter ? parameter.reshape({}) : parameter; }

/// An input whose scale and zero point follow it.
Expr real_input(OnnxNode& node, size_t index) {
  return node.in(index).apply(ops::Dequantize{},
                              {single(node.in(index + 1)), single(node.optional(index + 2))});
}

/// `scale` is the index of the result's scale, which its zero point follows.
Expr quantized(OnnxNode& node, const Expr& y, size_t scale, DType to) {
  return y.apply(ops::Quantize{to}, {single(node.in(scale)), single(node.optional(scale + 1))});
}

/// A standard operator of one input, between a Dequantize and a Quantize.
template <Expr (*kCompute)(OnnxNode&, const Expr&)>
Values quantized_unary(OnnxNode& node) {
  const bool is_last = node.flag("channels_last");
  const Expr y = kCompute(node, is_last ? real_input(node, 0).move_axis(-1, 1) : real_input(node, 0));
  return {quantized(node, is_last ? y.move_axis(1, -1) : y, 3, node.in().dtype())};
}

Expr quantized_leaky_relu(OnnxNode& node, const Expr& x) {
  return x.apply(UnaryKind::LeakyRelu, node.real("alpha", 0.01F));
}
Expr sigmoid(OnnxNode& /*node*/, const Expr& x) { return x.apply(UnaryKind::Sigmoid); }
Expr global_average(OnnxNode& /*node*/, const Expr& x) { return x.mean(axes_between(2, x.rank())); }

Expr quantized_average_pool(OnnxNode& node, const Expr& x) {
  using enum ops::Pool::Kind;
  return x.apply(ops::Pool{node.flag("count_include_pad") ? AverageWithPadding : Average,
                           read_pool_window(node, x.rank())});
}

Values channels_last_max_pool(OnnxNode& node) {
  const Expr x = node.in().move_axis(-1, 1);
  return {x.apply(ops::Pool{ops::Pool::Kind::Max, read_pool_window(node, x.rank())}).move_axis(1, -1)};
}

Expr quantized_softmax(OnnxNode& node, const Expr& x) {
  const int axis = node.axis(x.rank(), -1);
  if (node.integer("opset") >= 13) return x.apply(ops::Softmax{axis});
  return x.flatten(axis).apply(ops::Softmax{1}).reshape(x.shape());
}

template <BinaryKind kKind>
Values quantized_binary(OnnxNode& node) {
  return {
      quantized(node, Expr::combine(kKind, real_input(node, 0), real_input(node, 3)), 6, node.in().dtype())};
}

Values quantized_join(OnnxNode& node) {
  Exprs parts;
  for (size_t index = 2; index < node.input_count(); index += 3) parts.push_back(real_input(node, index));
  return {quantized(node, concat(parts, node.axis(node.in(2).rank())), 0, node.in(2).dtype())};
}

Values quantized_select(OnnxNode& node) {
  return {quantized(node, where(node.in(), real_input(node, 1), real_input(node, 4)), 7, node.in(1).dtype())};
}

Values quantized_gemm(OnnxNode& node) {
  const auto operand = [&](size_t index, std::string_view transposed) {
    const Expr x = node.in(index).of_rank(2, "an operand");
    return node.flag(transposed) ? x.swapaxes(0, 1) : x;
  };
  Expr sums = integer_matmul(operand(0, "transA"), node.optional(2), operand(3, "transB"), node.optional(5));
  if (node.optional(6)) sums = (sums + node.in(6)).reshape(sums.shape());
  const Expr unit = single(node.in(1)) * node.real("alpha", 1) * quantization_parameter(node.in(4), 0, 1);
  const Expr y = sums.apply(ops::Dequantize{}, {unit});
  return {node.optional(8) ? quantized(node, y, 7, node.in(8).dtype()) : y};
}

Values matmul_to_float(OnnxNode& node) {
  const Expr y =
      scaled_matmul({node.in(0), node.in(2), node.optional(4)}, {node.in(1), node.in(3), node.optional(5)});
  return {node.optional(6) ? y + node.in(6) : y};
}

Values dynamic_matmul(OnnxNode& node) {
  const Expr y = scaled_matmul(quantize_dynamically(node.in()), {node.in(1), node.in(2), node.optional(3)});
  return {node.optional(4) ? y + node.in(4) : y};
}

/// One direction of a DynamicQuantizeLSTM, over `x` in the order given: (y [T, N, H], h, c). The hidden state
/// is quantised anew at each step.
Exprs lstm_pass(OnnxNode& node, const Expr& x, const Expr& lengths, int64_t direction) {
  const auto own = [&](size_t index) { return node.in(index).pick(0, direction); };
  const Dim hidden = node.in(2).of_rank(3, "R").dim(1);
  const auto initial = [&](size_t index) {
    return node.optional(index) ? own(index) : node.scalar(0, x.dtype()).expand({x.dim(1), hidden});
  };
  Expr drive = scaled_matmul(quantize_dynamically(x), {own(1), own(8), own(9)});
  if (node.optional(3)) drive = drive + own(3).reshape({2, 4 * hidden}).sum({0});
  const Quantized recurrence{own(2), own(10), own(11)};

  const auto step = [&](const Expr& time, const Exprs& states) {
    const auto inner = [&](const Expr& outer) { return outer.captured_by(time.builder()); };
    const Expr& before = states[0];
    const Expr& memory = states[1];
    const Expr is_live = time < inner(lengths);
    // All rows share one scale, which is that of the last step's output.
    const Expr last_output = where(time <= inner(lengths), before, 0);
    const Expr gates =
        inner(drive).gather(time, 0) +
        scaled_matmul(quantize_dynamically(last_output),
                      {inner(recurrence.codes), inner(recurrence.scale), inner(recurrence.zero)});
    const auto gate = [&](int index, UnaryKind kind = UnaryKind::Sigmoid) {
      return gates.slice(1, hidden * index, hidden).apply(kind);
    };
    const Expr c = gate(2) * memory + gate(0) * gate(3, UnaryKind::Tanh);
    const Expr h = gate(1) * c.apply(UnaryKind::Tanh);
    return Exprs{where(is_live, h, before), where(is_live, c, memory), where(is_live, h, 0)};
  };
  const Exprs results = for_loop(node.builder(), x.dim(0), {initial(5), initial(6)}, step);
  return {results[2], results[0], results[1]};
}

Values dynamic_lstm(OnnxNode& node) {
  node.ignore({"hidden_size"});
  if (node.flag("input_forget")) refuse("input_forget");
  const std::vector<std::string> activations = node.texts("activations");
  for (size_t i = 0; i < activations.size(); ++i) {
    if (activations[i] != (i % 3 == 0 ? "Sigmoid" : "Tanh")) refuse("activation {}", quote(activations[i]));
  }
  const auto reversals = node.choice<std::vector<bool>>(
      "direction", {{"forward", {false}}, {"reverse", {true}}, {"bidirectional", {false, true}}});
  const Expr x = node.in().of_rank(3, "X");
  const Expr lengths =
      node.optional(4) ? node.in(4).cast(DType::Int64).unsqueeze({1}) : node.sizes({x.dim(0)});
  const auto backwards = [&](const Expr& sequence) {
    return node.optional(4) ? expr::reverse_sequence(sequence, lengths, 0, 1) : sequence.reversed(0);
  };
  std::array<Exprs, 3> outputs;
  for (int64_t direction = 0; direction < std::ssize(reversals); ++direction) {
    const bool is_reversed = reversals[direction];
    Exprs results = lstm_pass(node, is_reversed ? backwards(x) : x, lengths, direction);
    if (is_reversed) results[0] = backwards(results[0]);
    for (size_t i = 0; i < outputs.size(); ++i) outputs[i].push_back(results[i]);
  }
  return {stack(outputs[0], 1), stack(outputs[1], 0), stack(outputs[2], 0)};
}

int read_bits(OnnxNode& node) {
  const int64_t bits = node.integer("bits", 4);
  if (bits != 2 && bits != 4 && bits != 8) refuse("{} bits", bits);
  return static_cast<int>(bits);
}

Values packed_matmul(OnnxNode& node) {
  if (node.flag("weight_prepacked")) refuse("weight_prepacked");
  ops::PackedMatMul op{read_bits(node), node.count("block_size")};
  // The other levels allow 16-bit floats, which no CPU multiplies faster.
  constexpr int64_t kInt8Level = 4;
  if (node.integer("accuracy_level", 0) == kInt8Level && op.bits >= 4 && op.block % 16 == 0)
    op.rounded_group = op.block % 32 == 0 ? 32 : 16;
  const Dim columns = node.count("N");
  const Dim depth = node.count("K");
  node.builder().require(Condition::equal(node.in().dim(-1), depth), "{} elements on the last axis", depth);
  const Expr a =
      node.in().reshape(joined(sizes_between(node.in().shape(), 0, node.in().rank() - 1), {depth}));
  const auto by_column = [&](const Expr& x) {
    return x ? x.reshape({columns, floor_div(x.size(), columns)}) : x;
  };
  const Expr codes = node.in(1).reshape({columns, ceil_div(depth, op.block), op.block * op.bits / 8});
  const Expr y = a.apply(op, {codes, by_column(node.in(2)), by_column(node.optional(3))});
  return {node.optional(5) ? y + node.in(5) : y};
}

/// What each code of bitsandbytes stands for, as a fraction of its block's largest magnitude.
std::array<float, 16> bnb4_levels(int64_t type) {
  constexpr std::array<float, 16> kFloat4{0,         1.0F / 192, 2.0F / 3,  1,           1.0F / 3,  1.0F / 2,
                                          1.0F / 6,  1.0F / 4,   0,         -1.0F / 192, -2.0F / 3, -1,
                                          -1.0F / 3, -1.0F / 2,  -1.0F / 6, -1.0F / 4};
  constexpr std::array<float, 16> kNormalFloat4{
      -1,         -0.6961928F, -0.52507305F, -0.3949175F, -0.28444138F, -0.18477343F, -0.091050036F, 0,
      0.0795803F, 0.1609302F,  0.2461123F,   0.33791524F, 0.44070983F,  0.562617F,    0.72295684F,   1};
  if (type != 0 && type != 1) refuse("quant_type {}", type);
  return type == 0 ? kFloat4 : kNormalFloat4;
}

/// Blocks run on from one row of the weights to the next, and a byte's high bits come first.
Values bnb4_matmul(OnnxNode& node) {
  node.ignore({"training_mode"});
  if (!node.flag("transB", true)) refuse("transB 0, which is for training");
  const std::array levels = bnb4_levels(node.integer("quant_type"));
  std::vector<float> pairs;
  for (const float high : levels) {
    for (const float low : levels) pairs.insert(pairs.end(), {high, low});
  }
  const Dims shape{node.count("N"), node.count("K")};
  const Dim count = product(shape);
  const Dim block = node.count("block_size");
  const Dim blocks = ceil_div(count, block);
  check(node.in(1).dtype() == DType::UInt8, "its codes must be uint8, not {}", node.in(1).dtype());
  const Expr bytes = node.in(1).reshape({ceil_div(count, 2)}).cast(DType::Int32);
  const Expr fractions = node.vector(pairs).reshape({256, 2}).gather(bytes, 0).flat().slice(0, 0, count);
  const Expr scaled = fractions.pad(0, 0, blocks * block - count).reshape({blocks, block}) *
                      node.in(2).cast(DType::Float32).reshape({blocks, 1});
  const Expr weights = scaled.flat().slice(0, 0, count).reshape(shape).cast(node.in().dtype());
  return {matmul(node.in(), weights.swapaxes(0, 1))};
}

/// Spreads the codes that each byte holds along the last axis.
Expr unpacked(OnnxNode& node, const Expr& bytes, int bits) {
  Integers places;
  for (int shift = 0; shift < 8; shift += bits) places.push_back(1 << shift);
  Dims shape = bytes.shape();
  shape.back() = shape.back() * std::ssize(places);
  const Expr numbers = bytes.cast(DType::Int32).unsqueeze({-1});
  return (numbers / node.vector(places).cast(DType::Int32) % (1 << bits)).reshape(shape);
}

Values gather_blocks(OnnxNode& node) {
  const int rank = node.in().rank();
  const int axis = normalize_axis(node.integer("gather_axis", 0), rank);
  const int blocked = normalize_axis(node.integer("quantize_axis", 1), rank);
  if (axis == blocked) refuse("blocks along the axis that it gathers from");
  if (!is_integer(node.in().dtype())) refuse("{} data", node.in().dtype());
  const bool is_packed = node.in().dtype() == DType::UInt8;
  const int bits = read_bits(node);
  const auto codes_of = [&](size_t index) {
    const Expr codes = node.in(index).gather(node.in(1), axis);
    return (is_packed ? unpacked(node, codes, bits) : codes).cast(DType::Float32);
  };
  const Expr codes = codes_of(0);
  const int along = blocked < axis ? blocked : blocked - rank;
  const Expr blocks = node.iota(codes.dim(along)) / Dim(node.count("block_size", 128));
  const Expr centered = node.optional(3) ? codes - codes_of(3).gather(blocks, along)
                                         : codes - (is_packed ? 1 << (bits - 1) : 0);
  const Expr scales = node.in(2).gather(node.in(1), axis).gather(blocks, along);
  return {(centered * scales.cast(DType::Float32)).cast(scales.dtype())};
}

}  // namespace

void add_microsoft_quantized_operators(Operators& operators) {
  operators.add({
      {"DequantizeLinear", [](OnnxNode& node) { return as_standard(node, "DequantizeLinear"); }},
      {"DynamicQuantizeLSTM", dynamic_lstm, Keeps::DType},
      {"DynamicQuantizeMatMul", dynamic_matmul, Keeps::DType},
      {"GatherBlockQuantized", gather_blocks},
      {"MatMulBnb4", bnb4_matmul, Keeps::Rank},
      {"MatMulIntegerToFloat", matmul_to_float},
      {"MatMulNBits", packed_matmul, Keeps::Rank},
      {"NhwcMaxPool", channels_last_max_pool, Keeps::Rank},
      {"QGemm", quantized_gemm},
      {"QLinearAdd", quantized_binary<BinaryKind::Add>, Keeps::DType},
      {"QLinearAveragePool", quantized_unary<quantized_average_pool>, Keeps::Rank},
      {"QLinearConcat", quantized_join},
      {"QLinearConv", [](OnnxNode& node) { return as_standard(node, "QLinearConv"); }},
      {"QLinearGlobalAveragePool", quantized_unary<global_average>, Keeps::Rank},
      {"QLinearLeakyRelu", quantized_unary<quantized_leaky_relu>, Keeps::Shape},
      {"QLinearMul", quantized_binary<BinaryKind::Mul>, Keeps::DType},
      {"QLinearSigmoid", quantized_unary<sigmoid>, Keeps::Shape},
      {"QLinearSoftmax", quantized_unary<quantized_softmax>, Keeps::Shape},
      {"QLinearWhere", quantized_select},
      {"QuantizeLinear", [](OnnxNode& node) { return as_standard(node, "QuantizeLinear"); }},
  });
}

}  // namespace axil::onnx
