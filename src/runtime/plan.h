#pragma once

#include <deque>

#include "runtime/caches.h"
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
    CacheLoan& loan;
  };

  /// The sizes that a plan is for.
  struct Extent {
    const Bindings& sizes;
    /// For each of the stage's caches, the positions that its memory has room for. Empty for none to spare.
    std::span<const int64_t> capacities;
  };

  /// An elastic plan leaves room around the tensors that depend on the stage's lengths.
  Plan(const ir::Graph& graph, const Schedule& schedule, const Stage& stage, const Extent& extent,
       bool is_elastic = false);

  /// Follows a change of the stage's lengths and capacities, and touches only the tensors that depend on
  /// them. If that would take other steps or more room, it returns false and the plan is of no more use.
  bool stretch(const Extent& extent);

  int64_t arena_bytes() const { return arena_bytes_; }
  /// The arena, and the results that each run allocates.
  int64_t total_bytes() const { return total_bytes_; }

  /// Reads the stage's inputs from their slots, and leaves its results in theirs. A result's slot must be
  /// empty, or hold a tensor of its type that may be overwritten.
  void run(const Frame& frame);

 private:
  class Maker;

  struct Block {
    enum class Home : uint8_t {
      Arena,
      Constant,  ///< `index` is its value.
      Slot,      ///< It waits in slot `index`.
      Fresh,     ///< Allocated for each run, and left in slot `index` if it has one.
      Cache,     ///< The same, unless a session lends the memory.
    };

    Home home;
    int index = -1;
    const Tensor* whole = nullptr;
    int64_t bytes = 0;
    bool is_elastic = false;
    int64_t offset = 0;
    int last_step = -1;
    std::byte* base = nullptr;  ///< For the current run.
  };

  struct Placed {
    Tensor tensor;
    int block;
    bool is_elastic = false;
  };

  /// How the geometry of an elastic tensor follows from the sizes.
  struct Derivation {
    Placed* placed;
    ir::Value value;                 ///< That has its shape.
    const ir::Node* view = nullptr;  ///< If it is a view of `source`.
    const Placed* source = nullptr;
    int cache = -1;                           ///< If it is the result of that one of the stage's caches.
    ir::Access access = ir::Access::Strided;  ///< What its readers rely on.
  };

  struct Step {
    const ir::Node* node;
    bool is_copy;
    std::vector<const Tensor*> inputs;
    std::vector<const Tensor*> outputs;
    int cache_slot =
        -1;  ///< If the first input is a cache, which is read with the strides that it came with.
  };

  std::optional<Geometry> derive(const Derivation& derivation, const Extent& extent) const;
  void count_bytes();
  static void extend_cache(Block& block, const CacheSite& site, const Frame& frame);
  static void run_step(Step& step, const Frame& frame);

  const ir::Graph& graph_;
  const Stage& stage_;
  bool is_elastic_;
  std::vector<Derivation> derivations_;  // each after its source
  std::vector<int> cache_blocks_;
  std::vector<Block> blocks_;
  std::deque<Placed> tensors_;
  std::vector<Step> steps_;
  int64_t arena_bytes_ = 0;
  int64_t total_bytes_ = 0;
};

}  // namespace axil::runtime
