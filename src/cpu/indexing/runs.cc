// An operator that only moves elements, always the same way, becomes a list of runs to copy. The list comes
// from running its plain kernel once, on the positions of the elements.
#include <algorithm>
#include <cstring>
#include <numeric>

#include "cpu/lowering.h"
#include "graph/folding.h"
#include "ops/movement/append.h"
#include "ops/movement/joining.h"

namespace axil::cpu {
namespace {

constexpr int64_t kMostElements = 1 << 14;

struct CopyRuns {
  static constexpr std::string_view kName = "Copy";
  static bool is_tuned() { return true; }

  struct Run {
    int32_t input;  ///< -1 for zeros.
    int32_t start;
    int32_t length;
  };

  Dims shape;
  std::shared_ptr<const std::vector<Run>> runs;  ///< They fill the output in order.

  Types infer(Inference& /*in*/) const { return float32_of(shape); }
  std::string describe() const { return str("{} runs", runs->size()); }

  void run(const Call& call) const {
    auto* to = call.out().data<float>();
    for (const auto& [input, start, length] : *runs) {
      if (input < 0) {
        std::fill_n(to, length, 0.0F);
      } else if (const float* from = reinterpret_cast<const float*>(call.in(input).bytes()) + start;
                 length == 1) {
        *to = *from;
      } else {
        std::memcpy(to, from, length * sizeof(float));
      }
      to += length;
    }
  }
};

std::optional<Shape> small_shape(const Rewriter& r, ir::Value value) {
  const std::optional<Shape> shape = to_shape(r.shape(value));
  return shape && element_count(*shape) <= kMostElements ? shape : std::nullopt;
}

/// Numbers the elements of the tensors that a node reads through its views. Zero is for padding.
class Positions {
 public:
  explicit Positions(const Rewriter& r) : r_(r) {}

  const ir::Values& sources() const { return sources_; }
  static CopyRuns::Run run_at(int32_t position) { return {position / kSpacing - 1, position % kSpacing, 1}; }

  std::optional<Tensor> of_result(const Node& node) {
    const std::optional<Shape> shape = small_shape(r_, node.outputs[0]);
    if (!shape || !to_shape(node.op->dims())) return std::nullopt;
    std::vector<Tensor> inputs(node.inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!node.inputs[i]) continue;
      const std::optional<Tensor> input = node.op->moves(i) ? of(node.inputs[i])
                                          : r_.is_constant(node.inputs[i])
                                              ? std::optional(r_.load(node.inputs[i]))
                                              : std::nullopt;
      if (!input) return std::nullopt;
      inputs[i] = *input;
    }
    return ir::run_once(node.op, inputs, {{DType::Int32, to_dims(*shape)}})[0];
  }

 private:
  static constexpr int32_t kSpacing = 2 * kMostElements;
  static constexpr size_t kMostSources = 256;

  std::optional<Tensor> of(ir::Value value) {
    const std::optional<Shape> shape = small_shape(r_, value);
    if (!shape || sources_.size() == kMostSources) return std::nullopt;
    const Node* view = r_.producer(value);
    if (view != nullptr && view->op->mode() == ir::Op::Mode::View && small_shape(r_, view->inputs[0]) &&
        ++views_ < kMostSources) {
      return of_result(*view);
    }
    sources_.push_back(value);
    Tensor positions = Tensor::empty(DType::Int32, *shape);
    std::iota(positions.data<int32_t>(), positions.data<int32_t>() + positions.size(),
              static_cast<int32_t>(sources_.size()) * kSpacing);
    return positions;
  }

  const Rewriter& r_;
  ir::Values sources_;
  size_t views_ = 0;
};

Replacement list_runs(Rewriter& r, const Node& node) {
  if (node.op->mode() != ir::Op::Mode::Kernel || !node.op->moves(0) || !is_float32(r, node.outputs[0]))
    return {};
  if (node.op.as<ops::Append>() != nullptr) return {};  // it may have to move next to nothing
  Positions positions(r);
  const std::optional<Tensor> moved = positions.of_result(node);
  if (!moved) return {};

  std::vector<CopyRuns::Run> runs;
  for (const int32_t position : std::span(moved->data<int32_t>(), moved->size())) {
    const CopyRuns::Run next = Positions::run_at(position);
    if (!runs.empty() && runs.back().input == next.input &&
        (next.input < 0 || runs.back().start + runs.back().length == next.start)) {
      ++runs.back().length;
    } else {
      runs.push_back(next);
    }
  }
  // These two copy by strides, which takes longer to set up but less for each run.
  const bool is_strided = node.op.as<ops::Concat>() != nullptr || node.op.as<ops::Pad>() != nullptr;
  if (is_strided && std::ssize(runs) > 100 + moved->size() / 8) return {};
  runs.shrink_to_fit();
  spend(runs.size() * sizeof(CopyRuns::Run));
  return r.add(
      CopyRuns{r.shape(node.outputs[0]), std::make_shared<const std::vector<CopyRuns::Run>>(std::move(runs))},
      positions.sources());
}

}  // namespace

Rules run_rules() { return {{"runs to copy", list_runs}}; }

}  // namespace axil::cpu
