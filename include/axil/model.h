#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "axil/interrupt.h"
#include "axil/tensor.h"
#include "axil/value.h"

#pragma GCC visibility push(default)
namespace axil {

struct CompileOptions {
  /// By default, one for each physical core that the process may use. Results are the same bits at any count.
  std::optional<int> threads;
  /// If false: plain kernels and no rewrites. Slow, and the reference for the rest.
  bool optimize = true;
  /// Bytes that a run may take for intermediate results and outputs. By default, what the machine or the
  /// cgroup has.
  std::optional<size_t> memory_limit;
};

using Inputs = std::map<std::string, Datum, std::less<>>;
/// The texts that a model's author has stored with it, by key.
using Metadata = std::map<std::string, std::string>;
/// For each output that is state, the input that it feeds in the next run.
using StatePairs = std::map<std::string, std::string>;

class Session;

/// The results of a run, in the model's order. They share no memory with the model or the inputs.
class Outputs {
 public:
  using Entry = std::pair<std::string, Datum>;

  explicit Outputs(std::vector<Entry> entries) : entries_(std::move(entries)) {}

  /// These throw if there is no such output, or if it is not a tensor.
  const Tensor& operator[](std::string_view name) const;
  const Tensor& operator[](size_t index) const;

  size_t size() const { return entries_.size(); }
  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }

 private:
  std::vector<Entry> entries_;
};

/// One step of one run, as Axil executed it.
struct StepTiming {
  std::string op;                    ///< The kernel's name.
  std::string detail;                ///< Its attributes and what was fused into it.
  std::vector<std::string> origins;  ///< The file's nodes that it stands for, as in `Conv "stem"`.
  Shape shape;                       ///< Of its first output.
  int64_t flops = 0;
  double start = 0;  ///< Seconds since the run began.
  double seconds = 0;
  bool is_plain = false;  ///< It ran the slow reference kernel, since there is no tuned one for its types.
};

/// Where the samples of a batch lie.
struct BatchAxes {
  std::string symbol;        ///< The batch size.
  std::vector<int> inputs;   ///< An axis for each, or -1 for one that all samples share.
  std::vector<int> outputs;  ///< An axis for each.
};

/// A graph that is ready to run. Copies share their weights, and any number of threads may run it at once.
class Model {
 public:
  struct State;
  explicit Model(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  const std::vector<Value>& inputs() const;
  const std::vector<Value>& outputs() const;
  const Metadata& metadata() const;
  int threads() const;
  /// See Graph::independent_samples().
  bool independent_samples() const { return batch_axes().has_value(); }
  /// Nothing unless the samples are independent.
  const std::optional<BatchAxes>& batch_axes() const;

  /// Inputs may have any strides and are only read. One whose layout has the input's letters in another
  /// order is rearranged.
  Outputs run(const Inputs& inputs, const Interrupt& interrupt = {}) const;
  /// A model that gives only these of the outputs, and leaves out the steps that they do not need. It has
  /// the same inputs, and shares the weights.
  Model with_outputs(const std::vector<std::string>& names) const;
  /// The pairs that the names show, as `present.0.key` and `past_key_values.0.key`, or `h_out` and `h`.
  StatePairs state_pairs() const;
  /// Keeps state between runs: by default, state_pairs(). See axil/session.h.
  Session session(const std::optional<StatePairs>& state = {}) const;
  /// Runs once, and tells where the time went.
  std::vector<StepTiming> profile(const Inputs& inputs, const Interrupt& interrupt = {}) const;

 private:
  std::shared_ptr<const State> state_;
};

/// The SIMD instruction set that kernels use on this machine, as in "AVX2".
std::string simd_target();

}  // namespace axil
#pragma GCC visibility pop
