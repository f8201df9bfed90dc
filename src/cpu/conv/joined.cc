// A 1×1 convolution of images that were joined or split along their channels reads them where they lie. Its
// indirect GEMM takes pieces of the channels as it would take the taps of a window.
#include <numeric>

#include "cpu/conv/channels.h"
#include "cpu/conv/windows.h"
#include "cpu/gemm/operators.h"
#include "ops/movement/joining.h"

namespace axil::cpu {
namespace {

using namespace ops;

constexpr int64_t kShortestPiece = 16;

/// (first part, weights, bias?, addend?, other parts...) -> y.
struct ConvolveParts {
  static constexpr std::string_view kName = "ConvolveParts";
  static bool is_tuned() { return true; }

  static constexpr size_t kSecondPart = kAddend + 1;

  Convolve convolution;
  int64_t channels;  ///< Of all the parts.
  int64_t piece;     ///< A number of channels that divides those of each part.

  static bool is_part(size_t input) { return input == kData || input >= kSecondPart; }

  Types infer(Inference& in) const { return convolution.infer(in); }
  std::string describe() const { return convolution.describe(); }
  Dim flops(const Signature& /*in*/, const Dims& output) const { return 2 * product(output) * channels; }
  static Access access(size_t input) { return is_part(input) ? Access::DenseRows : Access::Dense; }
  static bool may_overwrite(size_t input) { return input == kAddend; }

  void run(const Call& call) const {
    std::vector<kernels::ImagePart> parts;
    parts.reserve(call.inputs.size());
    for (size_t i = 0; i < call.inputs.size(); ++i) {
      if (is_part(i)) parts.push_back({floats(call, i), call.in(i).dim(-1), strides_of(call.in(i))});
    }
    kernels::Windows windows = windows_of(convolution.window, call.in().shape(), call.out().shape());
    windows.channels = piece;
    windows.x.kernel = channels / piece;
    convolution.apply({.windows = windows,
                       .filters = call.out().dim(-1),
                       .parts = parts,
                       .weights = weights_of(call, kWeights),
                       .bias = floats(call, kBias),
                       .addend = floats(call, kAddend),
                       .y = call.out().data<float>()},
                      call.threads);
  }
};

/// Empty unless `x` is a copy of channels that only the current node needs.
ir::Values parts_of(Rewriter& r, ir::Value x) {
  const int last = r.rank(x) - 1;
  if (const auto joined = r.find_unshared<Concat>(x); joined && joined->axis == last)
    return joined.node->inputs;
  if (const auto slice = r.find_unshared<Slice>(x); slice && slice->axis == last && slice->step == 1)
    return {x};
  return parts_of_mix(r, x, kShortestPiece);
}

Replacement read_parts_in_place(Rewriter& r, const Node& node, const Convolve& op) {
  if (op.algorithm != Convolve::Algorithm::Indirect || op.groups != 1 || !op.is_pointwise()) return {};
  const ir::Values parts = parts_of(r, node.inputs[kData]);
  int64_t piece = 0;
  for (const ir::Value part : parts) {
    if (!r.dim(part, -1).is_constant()) return {};
    piece = std::gcd(piece, r.dim(part, -1).value());
  }
  // Each piece costs about as much as one more channel for every filter, where the copy is made only once.
  constexpr int64_t kMostFiltersForEachChannel = 12;
  if (piece < kShortestPiece || op.shape.back().value() > kMostFiltersForEachChannel * piece) return {};

  ir::Values inputs = node.inputs;
  inputs.resize(ConvolveParts::kSecondPart);
  inputs[kData] = parts[0];
  inputs.insert(inputs.end(), parts.begin() + 1, parts.end());
  return r.add(ConvolveParts{op, r.dim(node.inputs[kData], -1).value(), piece}, inputs);
}

}  // namespace

Rules joined_channel_rules() { return {rule<read_parts_in_place>("channels in place")}; }

}  // namespace axil::cpu
