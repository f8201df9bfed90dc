// The operators of com.microsoft that scikit-learn's converter writes.
#include "formats/onnx/operators.h"
#include "ops/text/hash.h"
#include "ops/text/tokenize.h"

namespace axil::onnx {
namespace {

Values distances(OnnxNode& node) {
  // Between near points the three terms cancel, which would leave float32 no digits.
  const Expr a = node.in().of_rank(2, "A").cast(DType::Float64);
  const Expr b = node.in(1).of_rank(2, "B").cast(DType::Float64).swapaxes(0, 1);
  const Expr squares = maximum((a * a).sum({1}) + (b * b).sum({0}) - 2 * matmul(a, b), 0);
  const bool takes_root = node.choice<bool>("metric", {{"sqeuclidean", false}, {"euclidean", true}});
  return {(takes_root ? squares.apply(UnaryKind::Sqrt) : squares).cast(node.in().dtype())};
}

Values murmur_hash(OnnxNode& node) {
  const auto seed = static_cast<uint32_t>(node.integer("seed", 0));
  return {node.in().apply(ops::MurmurHash{seed, !node.flag("positive", true)})};
}

Values tokenizer(OnnxNode& node) {
  using enum ops::Tokenize::Mode;
  ops::Tokenize::Rules rules{Separators, node.texts("separators"), node.count("mincharnum"),
                             node.text("pad_value"), node.flag("mark")};
  node.ignore({"tokenexp"});  // Separators come first.
  if (rules.patterns.empty()) {
    rules.mode = Matches;
    rules.patterns = {node.text("tokenexp")};
  }
  if (rules.patterns == std::vector<std::string>{rules.mode == Matches ? "." : ""}) {
    rules.mode = Characters;
    rules.patterns.clear();
  }
  return {node.in().apply(ops::Tokenize(std::move(rules)))};
}

}  // namespace

void add_microsoft_classical_operators(Operators& operators) {
  operators.add({
      {"CDist", distances, Keeps::Rank},
      {"MurmurHash3", murmur_hash},
      {"Tokenizer", tokenizer, Keeps::DType},
  });
}

}  // namespace axil::onnx
