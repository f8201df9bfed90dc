#pragma once

#include <deque>

#include "runtime/profile.h"
#include "runtime/stages.h"

namespace axil::runtime {

/// One stage at particular sizes: where each tensor lies, and the kernels to call. A view costs no step
/// unless one of its readers cannot take its strides. Only one thread may run a plan at a time.
class Plan {
 public:
  /// What a plan runs on.
  struct Frame {
    std::span<const Tensor> constants;  ///< By value.
    std::span<Datum> slots;
    std::byte* arena;
    const Bindings& sizes;
    int threads;
    Profile* profile;
  };

  Plan(const ir::Graph& graph, const Schedule& schedule, const Stage& stage, const Bindings& sizes);

  int64_t arena_bytes() const { return arena_bytes_; }
  /// The arena, and the results that each run allocates.
  int64_t total_bytes() const { return total_bytes_; }

  /// Reads the stage's inputs from their slots, and leaves its results in theirs.
  void run(const Frame& frame);

 private:
  class Maker;

  struct Block {
    enum class Home : uint8_t {
      Arena,
      Constant,  ///< `index` is its value.
      Slot,      ///< It waits in slot `index`.
      Fresh,     ///< Allocated for each run, and left in slot `index` if it has one.
    };

    Home home;
    int index = -1;
    const Tensor* whole = nullptr;
    int64_t bytes = 0;
    int64_t offset = 0;
    int last_step = -1;
    std::byte* base = nullptr;  ///< For the current run.
  };

  struct Placed {
    Tensor tensor;
    int block;
  };

  struct Step {
    const ir::Node* node;
    bool is_copy;
    std::vector<const Tensor*> inputs;
    std::vector<const Tensor*> outputs;
  };

  static void run_step(const Step& step, const Frame& frame);

  const ir::Graph& graph_;
  std::vector<Block> blocks_;
  std::deque<Placed> tensors_;
  std::vector<Step> steps_;
  int64_t arena_bytes_ = 0;
  int64_t total_bytes_ = 0;
};

}  // namespace axil::runtime
