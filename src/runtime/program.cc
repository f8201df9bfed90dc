#include "runtime/program.h"

#include <algorithm>
#include <chrono>
#include <functional>

#include "base/brief_lock.h"
#include "base/budget.h"
#include "base/memory.h"
#include "base/pool.h"
#include "base/spare_blocks.h"
#include "base/watch.h"
#include "cpu/lower.h"
#include "graph/analysis.h"
#include "graph/builder.h"
#include "ops/control/control.h"
#include "runtime/binding.h"
#include "runtime/plan_cache.h"
#include "runtime/specialize.h"
#include "runtime/steady_loop.h"
#include "runtime/weight_slab.h"
#include "runtime/weight_store.h"
#include "simplify/simplify.h"
#include "tensor/convert.h"

namespace axil::runtime {
namespace {

/// Kernels and dynamic operators take dense tensors whose elements are aligned.
bool is_ready_for_kernels(const Tensor& tensor) {
  const size_t alignment = std::min<size_t>(size_of(tensor.dtype()), alignof(int64_t));
  return (reinterpret_cast<uintptr_t>(tensor.bytes()) & (alignment - 1)) == 0 && tensor.is_dense();
}

Tensor ready_for_kernels(const Tensor& tensor) {
  return is_ready_for_kernels(tensor) ? with_canonical_bools(tensor) : with_canonical_bools(tensor.clone());
}

/// A sequence is left as it is, since a loop may pass a long one on in every turn.
bool needs_copy_for_kernels(const Datum& datum) {
  return datum.is_tensor() &&
         (!is_ready_for_kernels(datum.tensor()) || datum.tensor().dtype() == DType::Bool);
}

}  // namespace

ir::Graph optimized(ir::Graph graph, const Options& options) {
  simplify::widen_half_precision(graph);
  if (options.optimize) {
    simplify::Journal journal{options.rewrite_limit, options.rewrite_log, options.strict_rules};
    if (options.simplify) simplify::run(graph, journal);
    cpu::lower(graph, journal, options.simplify);
  }
  return graph;
}

struct Program::Workspace {
  using Clock = std::chrono::steady_clock;

  explicit Workspace(const Program& program)
      : slots(program.schedule_.slot_count), plans(program.schedule_.stages.size()), large_arena(&program) {}
  ~Workspace() {
    if (const BudgetPtr budget = payer.lock()) budget->give_back(paid_bytes);
  }

  std::byte* arena_for(const Plan& plan) {
    if (const BudgetPtr& budget = BudgetScope::current()) pay_for(plan, budget);
    constexpr int64_t kMostKeptBytes = 256 << 10;
    const int64_t bytes = plan.arena_bytes();
    return bytes > kMostKeptBytes ? large_arena.reserve(bytes) : small_arena.reserve<std::byte>(bytes);
  }

  /// The arena outlives a run, but counts against the budget of each that uses it, once and to its end.
  void pay_for(const Plan& plan, const BudgetPtr& budget) {
    const int64_t results = plan.total_bytes() - plan.arena_bytes();
    if (plan.arena_bytes() == 0) return budget->check_room(results);
    if (payer.owner_before(budget) || budget.owner_before(payer)) {
      payer = budget;
      paid_bytes = 0;
    }
    const int64_t unpaid = std::max<int64_t>(plan.arena_bytes() - paid_bytes, 0);
    budget->check_room(unpaid + results);
    if (unpaid > 0) budget->take(unpaid);
    paid_bytes += unpaid;
  }

  void clear() {
    for (Datum& slot : slots) {
      if (!slot.is_absent()) slot = {};
    }
    large_arena.end();
    // Every body gets a copy of the sizes around it, which thousands of bodies must not all keep.
    constexpr ptrdiff_t kMostSizesKept = 64;
    if (sizes.end() - sizes.begin() > kMostSizesKept) sizes = {};
  }

  Bindings sizes;
  std::vector<Datum> slots;
  std::vector<PlanCache> plans;  // by stage
  Buffer small_arena;
  SpareBlocks::Loan large_arena;
  std::weak_ptr<Budget> payer;
  int64_t paid_bytes = 0;
  Clock::time_point passed_over_at;  // since when a later one has been on top of it
};

/// Borrows an idle workspace, or makes one.
class Program::Lease {
 public:
  explicit Lease(const Program& program) : program_(program) {
    if (const auto lock = brief_lock(&program); program.idle_.empty()) {
      program.idle_.reserve(program.idle_.capacity() + 1);  // so that giving it back cannot fail
    } else {
      workspace_ = std::move(program.idle_.back());
      program.idle_.pop_back();
    }
    if (!workspace_) workspace_ = std::make_unique<Workspace>(program);
  }
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() {
    workspace_->clear();
    std::unique_ptr<Workspace> surplus;  // freed outside the lock
    const auto lock = brief_lock(&program_);
    if (!program_.idle_.empty()) surplus = take_surplus();
    workspace_->passed_over_at = Workspace::Clock::time_point::max();
    program_.idle_.push_back(std::move(workspace_));
  }

  Workspace& operator*() const { return *workspace_; }

 private:
  /// One that a burst of callers has left behind, if there is one.
  std::unique_ptr<Workspace> take_surplus() const {
    constexpr std::chrono::seconds kLongestWait{10};
    auto& idle = program_.idle_;
    const Workspace::Clock::time_point now = Workspace::Clock::now();
    idle.back()->passed_over_at = std::min(idle.back()->passed_over_at, now);
    if (idle.front()->passed_over_at > now - kLongestWait) return nullptr;
    std::unique_ptr<Workspace> oldest = std::move(idle.front());
    idle.erase(idle.begin());
    return oldest;
  }

  const Program& program_;
  std::unique_ptr<Workspace> workspace_;
};

Program::Program(ir::Graph graph, const Options& options) : graph_(std::move(graph)), options_(options) {
  options_.rewrite_log = nullptr;
  options_.weights = nullptr;
  ir::remove_dead_nodes(graph_);
  graph_.names.clear();
  schedule_ = schedule(graph_);
}

Program::~Program() {
  if (!idle_.empty()) SpareBlocks::of_process().forget(this);
}

std::unique_ptr<const Program> Program::compile(ir::Graph graph, const Options& options) {
  const BudgetScope weights_outlive_a_run(BudgetScope::kNone);
  std::unique_ptr<Program> program(new Program(optimized(std::move(graph), options), options));
  ir::check_folded_size(program->graph_);
  // The branches of a merged decoder pack the same weights.
  WeightStore own;
  const bool has_bodies = program->schedule_.stages.size() > 1;
  program->load(options.weights == nullptr && has_bodies ? &own : options.weights);
  return program;
}

std::optional<size_t> Program::peak_memory(ir::Graph graph, const Bindings& sizes) {
  const Program program(optimized(std::move(graph), {}), {});
  const Stage& stage = program.schedule_.stages.front();
  const auto is_bound = [&](const std::string& symbol) { return sizes.find(symbol).has_value(); };
  for (const ir::Constraint* constraint : stage.constraints) {
    if (std::ranges::all_of(constraint->condition.symbols(), is_bound))
      enforce(program.graph_, *constraint, sizes);
  }
  const bool has_sizes =
      std::ranges::all_of(stage.symbols, is_bound) && std::ranges::all_of(stage.lengths, is_bound);
  if (stage.dynamic != nullptr || !has_sizes) return std::nullopt;
  return Plan(program.graph_, program.schedule_, stage, {sizes}).total_bytes();
}

std::unique_ptr<const Program> Program::with_outputs(const std::vector<size_t>& positions) const {
  ir::Graph graph = graph_;
  graph.outputs.clear();
  for (const size_t position : positions) graph.outputs.push_back(graph_.outputs[position]);
  std::unique_ptr<Program> part(new Program(std::move(graph), options_));

  part->constants_.resize(constants_.size());
  for (size_t id = 0; id < constants_.size(); ++id) {
    if (part->graph_.values[id].constant) part->constants_[id] = constants_[id];
  }
  for (const ir::Node& node : part->graph_.nodes) {
    if (node.op.as<ops::Deferred>() != nullptr)
      part->deferred_[&node] = std::make_unique<Specializations>(part->graph_, node, options_);
    if (!node.op->bodies().empty()) part->bodies_[&node] = bodies_.at(graph_.producer(node.outputs[0]));
  }
  return part;
}

void Program::load(WeightStore* store) {
  std::vector<ir::ConstantPtr> distinct;
  std::unordered_map<const ir::Constant*, size_t> positions;
  for (const ir::ValueInfo& value : graph_.values) {
    if (value.constant && positions.emplace(value.constant.get(), distinct.size()).second)
      distinct.push_back(value.constant);
  }
  const std::vector<Tensor> loaded = load_together(distinct, store, options_.threads);
  for (size_t i = 0; store != nullptr && i < distinct.size(); ++i) store->add(distinct[i], loaded[i]);

  constants_.resize(graph_.values.size());
  for (size_t id = 0; id < graph_.values.size(); ++id) {
    ir::ConstantPtr& constant = graph_.values[id].constant;
    if (!constant) continue;
    constants_[id] = loaded[positions.at(constant.get())];
    constant = ir::Constant::of(constants_[id]);  // lets go of the file
  }

  for (const ir::Node& node : graph_.nodes) {
    if (const auto* deferred = node.op.as<ops::Deferred>()) {
      for (const ir::ConstantPtr& constant : deferred->constants) constant->keep();
      deferred_[&node] = std::make_unique<Specializations>(graph_, node, options_);
    }
    for (const ir::Body& body : node.op->bodies()) {
      bodies_[&node].push_back(std::unique_ptr<Program>(new Program(*body, options_)));
      bodies_[&node].back()->load(store);
    }
    if (const auto* loop = node.op.as<ops::Loop>(); loop != nullptr && options_.optimize) {
      Program& body = *bodies_[&node][0];
      body.is_steady_body_ = is_steady(body.graph_, body.schedule_, loop->carried);
    }
  }
}

void Program::put(ir::Value value, Datum&& datum, Workspace& workspace) const {
  const int slot = schedule_.slot[value.id];
  if (slot < 0) return;
  const bool is_as_needed = schedule_.is_cache[value.id] || !needs_copy_for_kernels(datum);
  workspace.slots[slot] = std::move(datum);
  if (!is_as_needed) workspace.slots[slot] = ready_for_kernels(workspace.slots[slot].tensor());
}

Datum Program::fetch(ir::Value value, const Workspace& workspace) const {
  if (!value) return {};
  const int slot = schedule_.slot[value.id];
  return slot >= 0 ? workspace.slots[slot] : constants_[value.id];
}

void Program::take_inputs(std::vector<Datum> inputs, const Bindings& outer_sizes, Workspace& workspace,
                          CacheLoan& loan) const {
  check(inputs.size() == graph_.inputs.size(), "expected {} inputs, but got {}", graph_.inputs.size(),
        inputs.size());
  workspace.sizes = outer_sizes;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const auto& [name, value, layout] = graph_.inputs[i];
    const Type& type = graph_[value].type;
    if (!bind(type, inputs[i], workspace.sizes))
      fail("input {} is {}, but the model takes {}", quote(name), type_of(inputs[i]), type);
    if (!schedule_.is_cache[value.id]) loan.withhold(inputs[i]);
    put(value, std::move(inputs[i]), workspace);
  }
}

std::vector<Datum> Program::run(std::vector<Datum> inputs, const Bindings& outer_sizes, Profile* profile,
                                CacheLoan* loan) const {
  CacheLoan nothing;
  if (loan == nullptr) loan = &nothing;
  const CallerScope caller(options_.threads);
  const Lease lease(*this);
  Workspace& workspace = *lease;
  take_inputs(std::move(inputs), outer_sizes, workspace, *loan);
  for (size_t i = 0; i < schedule_.stages.size(); ++i) run_stage(i, workspace, profile, *loan);

  std::vector<Datum> outputs;
  outputs.reserve(graph_.outputs.size());
  for (size_t i = 0; i < graph_.outputs.size(); ++i) {
    const ir::Value value = graph_.outputs[i].value;
    const int slot = schedule_.slot[value.id];
    outputs.push_back(slot >= 0 && schedule_.last_output[slot] == i ? std::move(workspace.slots[slot])
                                                                    : fetch(value, workspace));
  }
  return outputs;
}

std::vector<Datum> Program::repeat(size_t carried, std::vector<Datum> inputs, const Bindings& outer_sizes,
                                   Profile* profile, CacheLoan& loan) const {
  const int64_t trips = most_trips(inputs);
  // The number of the iteration takes the place of the count and the condition.
  inputs.resize(graph_.inputs.size() + 1);
  inputs.erase(inputs.begin());
  inputs[0] = Tensor::empty(DType::Int64, {});

  const Lease lease(*this);
  Workspace& workspace = *lease;
  take_inputs(std::move(inputs), outer_sizes, workspace, loan);
  Plan& plan = workspace.plans[0].plan_for(graph_, schedule_, schedule_.stages[0], workspace.sizes,
                                           workspace.slots, loan);
  std::byte* arena = workspace.arena_for(plan);
  const Plan::Frame frame{constants_,       workspace.slots, arena, workspace.sizes,
                          options_.threads, profile,         loan};
  return SteadyLoop(graph_, schedule_, carried, workspace.slots, constants_).run(trips, [&] {
    plan.run(frame);
  });
}

void Program::run_stage(size_t index, Workspace& workspace, Profile* profile, CacheLoan& loan) const {
  const Stage& stage = schedule_.stages[index];
  if (!stage.nodes.empty() || !stage.constraints.empty()) {
    Plan& plan =
        workspace.plans[index].plan_for(graph_, schedule_, stage, workspace.sizes, workspace.slots, loan);
    std::byte* arena = workspace.arena_for(plan);
    plan.run({constants_, workspace.slots, arena, workspace.sizes, options_.threads, profile, loan});
  }
  if (stage.dynamic != nullptr) {
    ir::blaming(stage.dynamic->origins, [&] { run_dynamic(stage, workspace, profile, loan); });
  }
  for (const int slot : stage.spent_slots) workspace.slots[slot] = {};
}

std::vector<Datum> Program::evaluate(const ir::Node& node, std::vector<Datum> inputs, const Bindings& sizes,
                                     Profile* profile, CacheLoan& loan) const {
  if (node.op.as<ops::Deferred>() != nullptr) return deferred_.at(&node)->run(std::move(inputs), profile);

  if (node.op->bodies().empty()) {
    const auto start = profile != nullptr ? Profile::Clock::now() : Profile::Clock::time_point();
    ir::DynamicCall call{std::move(inputs), sizes};
    std::vector<Datum> results = node.op->evaluate(call);
    const bool has_shape = !results.empty() && results[0].is_tensor();
    if (profile != nullptr)
      profile->record(graph_, node, sizes, has_shape ? results[0].tensor().shape() : Shape{}, start);
    return results;
  }

  const std::vector<std::shared_ptr<Program>>& bodies = bodies_.at(&node);
  if (bodies[0]->is_steady_body_ && most_trips(inputs) > 0)
    return bodies[0]->repeat(node.op.as<ops::Loop>()->carried, std::move(inputs), sizes, profile, loan);
  const auto run_body = [&](size_t body, std::vector<Datum> arguments) {
    return bodies[body]->run(std::move(arguments), sizes, profile, &loan);
  };
  ir::DynamicCall call{std::move(inputs), sizes, std::cref(run_body)};
  return node.op->evaluate(call);
}

void Program::run_dynamic(const Stage& stage, Workspace& workspace, Profile* profile, CacheLoan& loan) const {
  const ir::Node& node = *stage.dynamic;
  checkpoint();
  std::vector<Datum> inputs;
  inputs.reserve(node.inputs.size());
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const ir::Value input = node.inputs[i];
    inputs.push_back(stage.is_last_use[i] ? std::move(workspace.slots[schedule_.slot[input.id]])
                                          : fetch(input, workspace));
  }
  // The node then holds the last reference to what it alone needs, and may reuse that.
  for (const int slot : stage.spent_slots) workspace.slots[slot] = {};

  std::vector<Datum> results = evaluate(node, std::move(inputs), workspace.sizes, profile, loan);
  check(results.size() >= node.outputs.size(), "gave {} results, not {}", results.size(),
        node.outputs.size());

  const Dims named = node.op->defines();
  if (!named.empty()) {
    const Shape values = results[0].tensor().to_vector<int64_t>();
    for (size_t i = 0; i < named.size(); ++i) {
      workspace.sizes.set(*named[i].as_symbol(), values[i]);
      named[i].evaluate(workspace.sizes);  // refuses a value outside the symbol's range
    }
  }
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    const Type& type = graph_[node.outputs[i]].type;
    if (!bind(type, results[i], workspace.sizes))
      fail("result {} is {}, not {}", i, type_of(results[i]), type);
    put(node.outputs[i], std::move(results[i]), workspace);
  }
}

}  // namespace axil::runtime
