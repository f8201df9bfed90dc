#include "report/trials.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <deque>

#include "base/error.h"
#include "base/watch.h"
#include "graph/builder.h"
#include "report/comparison.h"
#include "report/coverage.h"
#include "report/execution.h"
#include "report/mutations.h"
#include "report/samples.h"

namespace axil::report {
namespace {

using Clock = std::chrono::steady_clock;

/// How to make up the inputs.
struct Recipe {
  Bindings sizes;
  std::map<size_t, Mutation::Fill> fills;  ///< By input.
  bool unit_interval = false;  ///< Random floats lie between 0 and 1, where roots and logs are real.
};

Tensor mapped(const Tensor& tensor, FunctionRef<double(double)> function) {
  std::vector<double> values = tensor.to_vector<double>();
  std::ranges::transform(values, values.begin(), function);
  return Tensor::of(tensor.shape(), values, tensor.dtype());
}

Tensor filled(const Tensor& random, const Mutation::Fill& fill) {
  if (const auto* text = std::get_if<std::string>(&fill))
    return Tensor::of(random.shape(), std::vector(random.size(), *text));
  // An array of equal floats would hide a mix-up of its elements.
  const double spread = is_float(random.dtype()) && random.size() > 1 ? 0.05 : 0;
  return mapped(random, [&](double normal) { return std::get<double>(fill) * (1 + spread * normal); });
}

std::string describe(const std::string& name, const Tensor& tensor, bool is_filled) {
  if (tensor.size() == 0 || (tensor.size() > 1 && !is_filled))
    return str("{} {}", quote(name), tensor.shape());
  const std::string value = tensor.dtype() == DType::String ? quote(tensor.to_vector<std::string>()[0])
                                                            : str("{:g}", tensor.to_vector<double>()[0]);
  return tensor.size() == 1 ? str("{} = {}", quote(name), value)
                            : str("{} {} like {}", quote(name), tensor.shape(), value);
}

class Search {
 public:
  Search(const Reference& reference, const ir::Graph* other, const Inputs& given, const Bindings& fixed)
      : reference_(reference), other_(other), given_(given), fixed_(fixed) {
    traced_ = coverage_.instrument(reference.graph);
    const size_t own_ways = coverage_.way_count();
    if (other != nullptr) traced_other_ = coverage_.instrument(*other);
    if (coverage_.way_count() == own_ways) other_ = nullptr;
  }

  Trials run() && {
    const Recipe usual{sample_sizes(reference_.graph, reference_.inputs, fixed_)};
    const Clock::time_point start = Clock::now();
    attempt(usual);
    // A changed input may make a loop endless, or a tensor huge.
    const Clock::duration patience = std::chrono::seconds(2) + 10 * (Clock::now() - start);
    if (!is_done()) explore(usual, patience);

    if (found_.empty() && !void_trial_) std::rethrow_exception(first_error_);
    if (found_.empty()) found_.push_back(std::move(*void_trial_));
    return {std::move(found_), coverage_.bodies_missing_from(checked_)};
  }

 private:
  bool is_done() const {
    return checked_.size() == coverage_.way_count() && (!found_.empty() || void_trial_);
  }
  size_t progress() const { return entered_.size() + checked_.size() + objectors_.size() + found_.size(); }

  void explore(const Recipe& usual, Clock::duration patience) {
    const std::vector<Datum> inputs = make(usual).inputs;
    std::vector<Mutation> mutations;
    add_mutations(reference_.graph, inputs, mutations);
    if (other_ != nullptr) add_mutations(*other_, inputs, mutations);

    const Clock::time_point deadline = Clock::now() + 5 * patience;
    for (std::deque<Recipe> seeds{usual}; !seeds.empty(); seeds.pop_front()) {
      for (const Mutation& mutation : mutations) {
        if (is_done() || Clock::now() > deadline) return;
        const std::optional<Recipe> recipe = mutated(seeds.front(), mutation);
        if (!recipe) continue;
        const size_t before = progress();
        attempt(*recipe, {.timeout = patience});
        if (progress() > before) seeds.push_back(*recipe);
      }
    }
  }

  /// Nothing if the mutation would touch what the caller has chosen.
  std::optional<Recipe> mutated(Recipe recipe, const Mutation& mutation) const {
    const Value& input = reference_.inputs[mutation.input];
    if (given_.contains(input.name) || input.optional || input.sequence) return std::nullopt;
    if (const auto* fill = std::get_if<Mutation::Fill>(&mutation.change)) {
      if (std::holds_alternative<std::string>(*fill) != (input.dtype == DType::String)) return std::nullopt;
      recipe.fills[mutation.input] = *fill;
      return recipe;
    }
    const auto [axis, size] = std::get<Mutation::Resize>(mutation.change);
    const std::string* symbol = axis < input.shape->size() ? (*input.shape)[axis].as_symbol() : nullptr;
    if (symbol == nullptr || fixed_.find(*symbol)) return std::nullopt;
    recipe.sizes.set(*symbol, size);
    return recipe;
  }

  Datum make_input(const Recipe& recipe, size_t index) const {
    const Value& input = reference_.inputs[index];
    if (const auto given = given_.find(input.name); given != given_.end()) return given->second;
    if (input.optional) return {};
    Datum random = random_input(input, recipe.sizes, static_cast<uint32_t>(index));
    if (!random.is_tensor()) return random;
    if (recipe.fills.contains(index)) return filled(random.tensor(), recipe.fills.at(index));
    if (!recipe.unit_interval || !is_float(input.dtype)) return random;
    return mapped(random.tensor(), [](double normal) { return std::tanh(std::abs(normal)); });
  }

  Trial make(const Recipe& recipe) const {
    Trial trial;
    for (size_t i = 0; i < reference_.inputs.size(); ++i) {
      trial.inputs.push_back(make_input(recipe, i));
      if (!trial.inputs[i].is_tensor()) continue;
      if (!trial.description.empty()) trial.description += ", ";
      trial.description +=
          describe(reference_.inputs[i].name, trial.inputs[i].tensor(), recipe.fills.contains(i));
    }
    if (recipe.unit_interval) trial.description += ", with floats from 0 to 1";
    return trial;
  }

  /// Nothing if the run fails or takes too long.
  std::optional<std::vector<Datum>> try_run(const ir::Graph& graph, const std::vector<Datum>& inputs,
                                            const Interrupt& limit) try {
    return watched(limit, [&] { return compute(graph, graph.outputs, inputs, reference_.options); });
  } catch (const Error& error) {
    if (const auto* blame = dynamic_cast<const ir::NodeError*>(&error))
      objectors_.insert(blame->origin.get());
    if (!first_error_) first_error_ = std::current_exception();
    return std::nullopt;
  }

  /// Keeps the inputs as a trial if the reference gives numbers for them, in a way that no trial has taken.
  void attempt(Recipe recipe, const Interrupt& limit = {}) {
    Trial trial = make(recipe);
    std::optional<std::vector<Datum>> results = try_run(traced_, trial.inputs, limit);
    if (results && other_ != nullptr) try_run(traced_other_, trial.inputs, limit);
    const Coverage::Ways ways = coverage_.take();
    entered_.insert(ways.begin(), ways.end());
    if (!results) return;

    trial.expected = std::move(*results);
    if (std::ranges::any_of(trial.expected, is_void)) {
      if (!void_trial_) void_trial_ = std::move(trial);
      if (recipe.unit_interval) return;
      recipe.unit_interval = true;
      return attempt(std::move(recipe), limit);
    }
    if (!found_.empty() && std::ranges::includes(checked_, ways)) return;
    checked_.insert(ways.begin(), ways.end());
    found_.push_back(std::move(trial));
  }

  const Reference& reference_;
  const ir::Graph* other_;  // null also if it has no branches
  const Inputs& given_;
  const Bindings& fixed_;
  Coverage coverage_;
  ir::Graph traced_;
  ir::Graph traced_other_;

  Coverage::Ways entered_;                 // by any run, even one that then failed
  Coverage::Ways checked_;                 // by the trials
  std::set<const ir::Origin*> objectors_;  // the nodes at which runs have failed
  std::vector<Trial> found_;
  std::optional<Trial> void_trial_;
  std::exception_ptr first_error_;
};

}  // namespace

Trials find_trials(const Reference& reference, const ir::Graph* other, const Inputs& given,
                   const Bindings& fixed) {
  return Search(reference, other, given, fixed).run();
}

}  // namespace axil::report
