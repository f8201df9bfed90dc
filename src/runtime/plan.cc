#include "runtime/plan.h"

#include <algorithm>
#include <unordered_map>

#include "base/checked.h"
#include "base/spare_blocks.h"
#include "base/task_log.h"
#include "base/watch.h"
#include "cpu/copy.h"
#include "graph/builder.h"
#include "ops/movement/append.h"
#include "runtime/arena.h"

namespace axil::runtime {
namespace {

bool allows(ir::Access access, const Geometry& geometry) {
  if (access == ir::Access::Strided || geometry.is_dense()) return true;
  return access == ir::Access::DenseRows && (geometry.strides.back() == 1 || geometry.shape.back() == 1);
}

int64_t bytes_of(const Tensor& tensor) {
  return checked_mul(tensor.size(), static_cast<int64_t>(size_of(tensor.dtype())));
}

Tensor fresh_like(const Tensor& tensor) {
  const auto bytes = static_cast<size_t>(bytes_of(tensor));
  if (bytes < kLargeResultBytes || tensor.dtype() == DType::String)
    return Tensor::empty(tensor.dtype(), tensor.shape());
  const std::shared_ptr<void> memory = allocate_large_result(bytes);
  return {tensor.dtype(), Geometry::dense(tensor.shape()), memory.get(), memory};
}

int axis_of(const CacheSite& site) { return site.node->op.as<ops::Append>()->axis; }

}  // namespace

class Plan::Maker {
 public:
  Maker(Plan& plan, const Schedule& schedule, const Extent& extent)
      : plan_(plan), graph_(plan.graph_), schedule_(schedule), extent_(extent) {}

  void add(const ir::Node& node) {
    const size_t next_cache = plan_.cache_blocks_.size();
    if (next_cache < plan_.stage_.caches.size() && plan_.stage_.caches[next_cache].node == &node)
      return add_cache(static_cast<int>(next_cache));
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
    plan_.arena_bytes_ = arena.size();
    plan_.count_bytes();
  }

 private:
  struct Uses {
    std::vector<const Placed*> inputs;
    std::vector<const Placed*> outputs;
  };

  bool has_lengths(const Dims& sizes) const {
    const auto is_length = [&](const std::string& symbol) { return plan_.stage_.lengths.contains(symbol); };
    return std::ranges::any_of(
        sizes, [&](const Dim& size) { return std::ranges::any_of(size.symbols(), is_length); });
  }

  bool is_elastic(const Derivation& derivation) const {
    if (!plan_.is_elastic_) return false;
    if (derivation.view != nullptr &&
        (derivation.source->is_elastic || has_lengths(derivation.view->op->dims())))
      return true;
    return derivation.cache >= 0 || has_lengths(*graph_[derivation.value].type.shape);
  }

  Placed* place(Derivation derivation, Geometry geometry, int block) {
    const Tensor tensor(graph_[derivation.value].type.dtype, std::move(geometry), nullptr);
    derivation.placed = &plan_.tensors_.emplace_back(Placed{tensor, block, is_elastic(derivation)});
    if (derivation.placed->is_elastic) plan_.derivations_.push_back(derivation);
    return derivation.placed;
  }

  const Placed* new_block(const Derivation& derivation, Block::Home home = Block::Home::Arena,
                          int index = -1) {
    const int number = static_cast<int>(plan_.blocks_.size());
    const Placed* whole = place(derivation, *plan_.derive(derivation, extent_), number);
    // Strings have to be constructed and destroyed, which an arena does not do.
    if (home == Block::Home::Arena && whole->tensor.dtype() == DType::String) home = Block::Home::Fresh;
    Block block{.home = home, .index = index, .whole = &whole->tensor, .bytes = bytes_of(whole->tensor)};
    block.is_elastic = whole->is_elastic;
    constexpr int64_t kLeastSlack = 1024;
    if (block.is_elastic) block.bytes = checked_add(block.bytes, block.bytes / 4 + kLeastSlack);
    plan_.blocks_.push_back(block);
    return whole;
  }

  const Placed* find(ir::Value value) {
    if (!value) return nullptr;
    const Placed*& placed = placed_[value.id];
    if (placed != nullptr) return placed;
    const int slot = schedule_.slot[value.id];
    return placed = slot >= 0 ? new_block({.value = value}, Block::Home::Slot, slot)
                              : new_block({.value = value}, Block::Home::Constant, value.id);
  }

  void add_step(const ir::Node& node, bool is_copy, Uses uses, int cache_slot = -1) {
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
    plan_.steps_.push_back({&node, is_copy, tensors_of(uses.inputs), tensors_of(uses.outputs), cache_slot});
    uses_.push_back(std::move(uses));
  }

  const Placed* dense_copy(const ir::Node& node, ir::Value value, const Placed* source) {
    const Placed* copy = new_block({.value = value});
    add_step(node, true, {{source}, {copy}});
    return copy;
  }

  /// A tensor that has just been placed, or a copy if its readers cannot take its strides.
  const Placed* for_readers(const ir::Node& node, ir::Value value, const Placed* placed) {
    const ir::Access access = schedule_.access[value.id];
    if (!allows(access, placed->tensor.geometry())) return dense_copy(node, value, placed);
    if (placed->is_elastic) plan_.derivations_.back().access = access;
    return placed;
  }

  void add_kernel(const ir::Node& node) {
    Uses uses;
    for (const ir::Value input : node.inputs) uses.inputs.push_back(find(input));
    for (const ir::Value output : node.outputs)
      uses.outputs.push_back(placed_[output.id] = new_block({.value = output}));
    add_step(node, false, std::move(uses));
  }

  void add_cache(int index) {
    const auto& [node, slot] = plan_.stage_.caches[index];
    const ir::Value output = node->outputs[0];
    Uses uses{.inputs = {nullptr}};
    for (const ir::Value input : std::span(node->inputs).subspan(1)) uses.inputs.push_back(find(input));
    const Placed* result =
        new_block({.value = output, .cache = index}, Block::Home::Cache, schedule_.slot[output.id]);
    plan_.cache_blocks_.push_back(result->block);
    uses.outputs = {result};
    add_step(*node, false, std::move(uses), slot);
    placed_[output.id] = for_readers(*node, output, result);
  }

  void add_view(const ir::Node& node) {
    const ir::Value output = node.outputs[0];
    Derivation view{.value = output, .view = &node, .source = find(node.inputs[0])};
    std::optional<Geometry> geometry = plan_.derive(view, extent_);
    if (!geometry) {
      view.source = dense_copy(node, node.inputs[0], view.source);
      geometry = plan_.derive(view, extent_);
    }
    placed_[output.id] = for_readers(node, output, place(view, *std::move(geometry), view.source->block));
  }

  /// A result that outlives the stage needs a block to itself. Where it can, it takes over the one that it is
  /// in.
  void export_result(const ir::Node& node, ir::Value value) {
    const Placed*& result = placed_[value.id];
    const Block& current = plan_.blocks_[result->block];
    const bool is_free =
        current.home == Block::Home::Arena || (current.home == Block::Home::Fresh && current.index < 0);
    // An elastic view may fill its block at these lengths only.
    const bool fills_block =
        &result->tensor == current.whole ||
        (!result->is_elastic && result->tensor.is_dense() && result->tensor.size() == current.whole->size());
    if (!is_free || !fills_block) result = dense_copy(node, value, result);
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
    if (step.is_copy || target.home != Block::Home::Arena || target.is_elastic) return -1;

    const auto in_step_with_output = [&](size_t i) {
      const Tensor& input = uses.inputs[i]->tensor;
      return step.node->op->may_overwrite(i) && !uses.inputs[i]->is_elastic && input.is_dense() &&
             input.size() == output.size();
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
  const Extent& extent_;
  std::unordered_map<int, const Placed*> placed_;  // by value
  std::vector<Uses> uses_;                         // by step
};

Plan::Plan(const ir::Graph& graph, const Schedule& schedule, const Stage& stage, const Extent& extent,
           bool is_elastic)
    : graph_(graph), stage_(stage), is_elastic_(is_elastic) {
  Maker maker(*this, schedule, extent);
  for (const ir::Node& node : stage.nodes) ir::blaming(node.origins, [&] { maker.add(node); });
  maker.lay_out();
}

std::optional<Geometry> Plan::derive(const Derivation& derivation, const Extent& extent) const {
  Shape shape = evaluate(*graph_[derivation.value].type.shape, extent.sizes);
  if (derivation.view != nullptr)
    return derivation.view->op->view(derivation.source->tensor.geometry(), shape, extent.sizes);
  if (derivation.cache < 0 || extent.capacities.empty()) return Geometry::dense(std::move(shape));

  const int axis = axis_of(stage_.caches[derivation.cache]);
  const int64_t length = std::exchange(shape[axis], extent.capacities[derivation.cache]);
  Geometry geometry = Geometry::dense(std::move(shape));
  geometry.shape[axis] = length;
  return geometry;
}

bool Plan::stretch(const Extent& extent) try {
  if (!is_elastic_) return false;
  for (const Derivation& derivation : derivations_) {
    Tensor& tensor = derivation.placed->tensor;
    std::optional<Geometry> geometry = derive(derivation, extent);
    // Steps with empty results were left out.
    const bool keeps_steps = geometry && (geometry->size() == 0) == (tensor.size() == 0);
    if (!keeps_steps || !allows(derivation.access, *geometry)) return false;
    tensor = Tensor(tensor.dtype(), *std::move(geometry), nullptr);
    const Block& block = blocks_[derivation.placed->block];
    if (block.home == Block::Home::Arena && block.whole == &tensor && bytes_of(tensor) > block.bytes)
      return false;
  }
  count_bytes();
  return true;
} catch (const Error&) {
  return false;  // a new plan will fail too, and name the node
}

void Plan::count_bytes() {
  total_bytes_ = arena_bytes_;
  for (const Block& block : blocks_) {
    if (block.home == Block::Home::Fresh || block.home == Block::Home::Cache)
      total_bytes_ = checked_add(total_bytes_, bytes_of(*block.whole));
  }
}

void Plan::extend_cache(Block& block, const CacheSite& site, const Frame& frame) {
  const int axis = axis_of(site);
  Tensor result = frame.loan.extend(frame.slots[site.slot], axis, block.whole->dim(axis), frame.threads);
  block.base = result.bytes();
  frame.slots[block.index] = std::move(result);
}

void Plan::run(const Frame& frame) {
  std::vector<Datum> temporaries;
  for (Block& block : blocks_) {
    switch (block.home) {
      case Block::Home::Arena: block.base = frame.arena + block.offset; break;
      case Block::Home::Constant: block.base = frame.constants[block.index].bytes(); break;
      case Block::Home::Slot: block.base = frame.slots[block.index].tensor().bytes(); break;
      case Block::Home::Cache: break;
      case Block::Home::Fresh: {
        Datum& result = block.index >= 0 ? frame.slots[block.index] : temporaries.emplace_back();
        if (result.is_absent()) result = fresh_like(*block.whole);
        block.base = result.tensor().bytes();
      }
    }
  }
  for (size_t i = 0; i < cache_blocks_.size(); ++i)
    extend_cache(blocks_[cache_blocks_[i]], stage_.caches[i], frame);
  for (Placed& placed : tensors_) placed.tensor.rebase(blocks_[placed.block].base);

  TaskLog* const log = TaskLog::current();
  for (Step& step : steps_) {
    checkpoint();
    const auto start = frame.profile != nullptr ? Profile::Clock::now() : Profile::Clock::time_point();
    ir::blaming(step.node->origins, [&] { run_step(step, frame); });
    if (frame.profile != nullptr)
      frame.profile->record(graph_, *step.node, frame.sizes, step.outputs[0]->shape(), start);
    if (log != nullptr) {
      const ir::Op& op = step.node->op;
      log->end_step([&] { return str("{} {} {}", op->name(), step.outputs[0]->shape(), op->describe()); });
    }
  }
}

void Plan::run_step(Step& step, const Frame& frame) {
  if (step.is_copy) return cpu::copy(*step.inputs[0], *step.outputs[0], frame.threads);
  const ir::Call call{step.inputs, step.outputs, frame.sizes, frame.threads};
  if (step.cache_slot >= 0) {
    step.inputs[0] = &frame.slots[step.cache_slot].tensor();
    if (call.in().bytes() == call.out().bytes()) {
      for (const Tensor& part : step.node->op.as<ops::Append>()->overwritten(call)) frame.loan.preserve(part);
    }
  }
  step.node->op->run(call);
}

}  // namespace axil::runtime
