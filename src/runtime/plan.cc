#include "runtime/plan.h"

#include <algorithm>
#include <unordered_map>

#include "base/checked.h"
#include "base/watch.h"
#include "cpu/copy.h"
#include "graph/builder.h"
#include "runtime/arena.h"

namespace axil::runtime {
namespace {

bool allows(ir::Access access, const Geometry& geometry) {
  if (access == ir::Access::Strided || geometry.is_dense()) return true;
  return access == ir::Access::DenseRows && (geometry.strides.back() == 1 || geometry.shape.back() == 1);
}

}  // namespace

class Plan::Maker {
 public:
  Maker(Plan& plan, const Schedule& schedule, const Bindings& sizes)
      : plan_(plan), graph_(plan.graph_), schedule_(schedule), sizes_(sizes) {}

  void add(const ir::Node& node) {
    if (node.op->mode() == ir::Op::Mode::View) {
      add_view(node);
    } else {
      add_kernel(node);
    }
    for (const ir::Value output : node.outputs) {
      if (schedule_.slot[output.id] >= 0) export_result(node, output);
    }
  }

  /// Gives each block of the arena an offset, reusing the memory of those that are spent.
  void lay_out() {
    ArenaLayout arena;
    for (int index = 0; index < std::ssize(uses_); ++index) {
      const Uses& uses = uses_[index];
      const int donor = overwritable_block(index);
      for (const Placed* output : uses.outputs) {
        Block& block = plan_.blocks_[output->block];
        if (block.home != Block::Home::Arena) continue;
        const bool inherits = donor >= 0 && output == uses.outputs[0];
        block.offset = inherits ? plan_.blocks_[donor].offset : arena.take(block.bytes);
      }
      if (donor >= 0) plan_.blocks_[donor].last_step = -1;
      for (const auto* list : {&uses.inputs, &uses.outputs}) {
        for (const Placed* used : *list) {
          if (used == nullptr) continue;
          Block& block = plan_.blocks_[used->block];
          if (block.home != Block::Home::Arena || block.last_step != index) continue;
          arena.give_back(block.offset, block.bytes);
          block.last_step = -1;
        }
      }
    }
    plan_.arena_bytes_ = plan_.total_bytes_ = arena.size();
    for (const Block& block : plan_.blocks_) {
      if (block.home == Block::Home::Fresh) plan_.total_bytes_ = checked_add(plan_.total_bytes_, block.bytes);
    }
  }

 private:
  struct Uses {
    std::vector<const Placed*> inputs;
    std::vector<const Placed*> outputs;
  };

  Shape shape_of(ir::Value value) const { return evaluate(*graph_[value].type.shape, sizes_); }

  const Placed* place(DType dtype, Geometry geometry, int block) {
    return &plan_.tensors_.emplace_back(Placed{Tensor(dtype, std::move(geometry), nullptr), block});
  }

  const Placed* new_block(DType dtype, Shape shape, Block::Home home = Block::Home::Arena, int index = -1) {
    // Strings have to be constructed and destroyed, which an arena does not do.
    if (home == Block::Home::Arena && dtype == DType::String) home = Block::Home::Fresh;
    const Placed* whole =
        place(dtype, Geometry::dense(std::move(shape)), static_cast<int>(plan_.blocks_.size()));
    const int64_t bytes = checked_mul(whole->tensor.size(), static_cast<int64_t>(size_of(dtype)));
    plan_.blocks_.push_back({.home = home, .index = index, .whole = &whole->tensor, .bytes = bytes});
    return whole;
  }

  const Placed* find(ir::Value value) {
    if (!value) return nullptr;
    const Placed*& placed = placed_[value.id];
    if (placed != nullptr) return placed;
    const int slot = schedule_.slot[value.id];
    const DType dtype = graph_[value].type.dtype;
    return placed = slot >= 0 ? new_block(dtype, shape_of(value), Block::Home::Slot, slot)
                              : new_block(dtype, shape_of(value), Block::Home::Constant, value.id);
  }

  void add_step(const ir::Node& node, bool is_copy, Uses uses) {
    if (std::ranges::all_of(uses.outputs, [](const Placed* output) { return output->tensor.size() == 0; }))
      return;
    const auto tensors_of = [&](const std::vector<const Placed*>& list) {
      std::vector<const Tensor*> tensors;
      tensors.reserve(list.size());
      for (const Placed* placed : list) {
        tensors.push_back(placed != nullptr ? &placed->tensor : nullptr);
        if (placed != nullptr) plan_.blocks_[placed->block].last_step = static_cast<int>(uses_.size());
      }
      return tensors;
    };
    plan_.steps_.push_back({&node, is_copy, tensors_of(uses.inputs), tensors_of(uses.outputs)});
    uses_.push_back(std::move(uses));
  }

  const Placed* dense_copy(const ir::Node& node, const Placed* source) {
    const Placed* copy = new_block(source->tensor.dtype(), source->tensor.shape());
    add_step(node, true, {{source}, {copy}});
    return copy;
  }

  void add_kernel(const ir::Node& node) {
    Uses uses;
    for (const ir::Value input : node.inputs) uses.inputs.push_back(find(input));
    for (const ir::Value output : node.outputs) {
      uses.outputs.push_back(placed_[output.id] = new_block(graph_[output].type.dtype, shape_of(output)));
    }
    add_step(node, false, std::move(uses));
  }

  void add_view(const ir::Node& node) {
    const ir::Value output = node.outputs[0];
    const Shape shape = shape_of(output);
    const Placed* source = find(node.inputs[0]);
    std::optional<Geometry> geometry = node.op->view(source->tensor.geometry(), shape, sizes_);
    if (!geometry) {
      source = dense_copy(node, source);
      geometry = node.op->view(source->tensor.geometry(), shape, sizes_);
    }
    const Placed* view = place(source->tensor.dtype(), *std::move(geometry), source->block);
    placed_[output.id] =
        allows(schedule_.access[output.id], view->tensor.geometry()) ? view : dense_copy(node, view);
  }

  /// A result that outlives the stage needs a block to itself. Where it can, it takes over the one that it is
  /// in.
  void export_result(const ir::Node& node, ir::Value value) {
    const Placed*& result = placed_[value.id];
    const Block& current = plan_.blocks_[result->block];
    const bool is_free =
        current.home == Block::Home::Arena || (current.home == Block::Home::Fresh && current.index < 0);
    if (!is_free || !result->tensor.is_dense() || result->tensor.size() != current.whole->size()) {
      result = dense_copy(node, result);
    }
    Block& block = plan_.blocks_[result->block];
    block.home = Block::Home::Fresh;
    block.index = schedule_.slot[value.id];
    block.whole = &result->tensor;
  }

  /// The block of an input that this step's first output may replace, or -1.
  int overwritable_block(int index) const {
    const Uses& uses = uses_[index];
    const Step& step = plan_.steps_[index];
    const Tensor& output = uses.outputs[0]->tensor;
    const Block& target = plan_.blocks_[uses.outputs[0]->block];
    if (step.is_copy || target.home != Block::Home::Arena) return -1;

    const auto in_step_with_output = [&](size_t i) {
      const Tensor& input = uses.inputs[i]->tensor;
      return step.node->op->may_overwrite(i) && input.is_dense() && input.size() == output.size();
    };
    for (const Placed* candidate : uses.inputs) {
      if (candidate == nullptr) continue;
      const Block& block = plan_.blocks_[candidate->block];
      bool usable = block.home == Block::Home::Arena && block.last_step == index &&
                    block.bytes == target.bytes && block.whole->size() == output.size();
      for (size_t i = 0; usable && i < uses.inputs.size(); ++i) {
        usable =
            uses.inputs[i] == nullptr || uses.inputs[i]->block != candidate->block || in_step_with_output(i);
      }
      if (usable) return candidate->block;
    }
    return -1;
  }

  Plan& plan_;
  const ir::Graph& graph_;
  const Schedule& schedule_;
  const Bindings& sizes_;
  std::unordered_map<int, const Placed*> placed_;  // by value
  std::vector<Uses> uses_;                         // by step
};

Plan::Plan(const ir::Graph& graph, const Schedule& schedule, const Stage& stage, const Bindings& sizes)
    : graph_(graph) {
  Maker maker(*this, schedule, sizes);
  for (const ir::Node& node : stage.nodes) ir::blaming(node.origins, [&] { maker.add(node); });
  maker.lay_out();
}

void Plan::run(const Frame& frame) {
  Sequence temporaries;
  for (Block& block : blocks_) {
    switch (block.home) {
      case Block::Home::Arena: block.base = frame.arena + block.offset; break;
      case Block::Home::Constant: block.base = frame.constants[block.index].bytes(); break;
      case Block::Home::Slot: block.base = frame.slots[block.index].tensor().bytes(); break;
      case Block::Home::Fresh: {
        Tensor fresh = Tensor::empty(block.whole->dtype(), block.whole->shape());
        block.base = fresh.bytes();
        if (block.index >= 0) {
          frame.slots[block.index] = std::move(fresh);
        } else {
          temporaries.push_back(std::move(fresh));
        }
      }
    }
  }
  for (Placed& placed : tensors_) placed.tensor.rebase(blocks_[placed.block].base);

  for (const Step& step : steps_) {
    checkpoint();
    const auto start = frame.profile != nullptr ? Profile::Clock::now() : Profile::Clock::time_point();
    ir::blaming(step.node->origins, [&] { run_step(step, frame); });
    if (frame.profile != nullptr)
      frame.profile->record(graph_, *step.node, frame.sizes, step.outputs[0]->shape(), start);
  }
}

void Plan::run_step(const Step& step, const Frame& frame) {
  if (step.is_copy) return cpu::copy(*step.inputs[0], *step.outputs[0], frame.threads);
  step.node->op->run({step.inputs, step.outputs, frame.sizes, frame.threads});
}

}  // namespace axil::runtime
