// usage: random_graphs FIRST_SEED COUNT [--threads T | --write FOLDER]
//
// For each seed, checks optimised against plain, the exported file against the original, and the formulas
// against the shapes that the exported file has for fixed inputs. The seeds take turns with the instruction
// sets that the CPU has. Each graph also gets a NaN, an infinity, a huge number or flat rows, and one whose
// samples are proved independent must give each the result that it has alone. With a COUNT of 1, it prints
// the graph.
//
// --threads  also checks that T threads give the same bits as one, for the large graphs
// --write    only saves each graph as SEED.onnx, and inputs and plain results as SEED.N.npz
#include <hwy/targets.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <iostream>
#include <map>

#include "axil/arrays.h"
#include "base/output_file.h"
#include "formats/onnx/export/export.h"
#include "formats/onnx/onnx.h"
#include "graph/analysis.h"
#include "kernels/target.h"
#include "ops/analysis/batching.h"
#include "ops/analysis/layouts.h"
#include "random_graphs/generator.h"
#include "random_graphs/hostile.h"
#include "random_graphs/noise.h"
#include "report/bisection.h"
#include "report/comparison.h"
#include "runtime/program.h"
#include "simplify/simplify.h"
#include "support/instruction_sets.h"

namespace axil::random_graphs {
namespace {

struct Tally {
  int64_t nodes = 0;
  int64_t runs = 0;
  int64_t rewrites = 0;
  int64_t ill_conditioned = 0;
  int64_t independent = 0;
  std::map<std::string, int64_t> steps;  ///< Of the optimised programs, to show what has been covered.

  void count_steps(const ir::Graph& graph) {
    for (const ir::Node& node : graph.nodes) {
      std::string kind(node.op->name());
      const std::string detail = node.op->describe();
      for (const char* trait : {"Winograd 2x2", "Winograd 4x4", "depthwise", "groups", "residual"}) {
        if (detail.find(trait) != std::string::npos) kind += str(" {}", trait);
      }
      ++steps[kind];
    }
  }
};

struct Trial {
  Bindings sizes;
  Inputs named;
  std::vector<Datum> inputs;
  std::vector<Datum> plain;
  std::string oddity;           ///< What is unusual about the inputs.
  std::vector<Tensor> excuses;  ///< For each output, NaN where it may differ. Empty if nothing may.
};

class Check {
 public:
  Check(uint64_t seed, Tally& tally)
      : seed_(seed), case_(generate(seed)), graph_(case_.graph), tally_(tally) {
    plain_ = runtime::Program::compile(graph_, {.optimize = false});
    for (const Bindings& sizes : case_.sizes) {
      if (std::optional<Trial> trial = run_plain(sizes, make_inputs(graph_, sizes, seed)))
        trials_.push_back(*std::move(trial));
    }
    if (!trials_.empty()) add_hostile_trial(Trial(trials_[0]));
    tally.nodes += std::ssize(graph_.nodes);
    tally.runs += std::ssize(trials_);
  }

  void optimized(int threads) const {
    std::vector<std::string> log;
    const auto program = runtime::Program::compile(graph_, {.rewrite_log = &log, .strict_rules = true});
    check(log.size() < 500 + 50 * graph_.nodes.size(), "the rewrites go round in circles");
    tally_.rewrites += std::ssize(log);
    tally_.count_steps(program->graph());
    if (threads > 1 && case_.is_large) check_threads(*program, threads);
    for (const Trial& trial : trials_) {
      const std::string difference = differs(program->run(trial.inputs), trial);
      if (difference.empty()) continue;
      const auto culprit = report::find_culprit(graph_, trial.inputs, 1, tolerance());
      fail("optimised: {}; first in {}, from {}", difference, culprit ? culprit->tensor.name : "none",
           culprit ? culprit->rewrite : "none");
    }
    if (seed_ % 7 != 0) return;
    const auto reference = runtime::Program::compile(graph_, {.simplify = false});
    for (const Trial& trial : trials_) {
      const std::string difference = differs(reference->run(trial.inputs), trial);
      check(difference.empty(), "fast kernels without rewrites: {}", difference);
    }
  }

  void exported() const {
    const auto importer = onnx::open(Source::from_memory(export_bytes(), "the exported model"));
    const auto program = runtime::Program::compile(importer->import({}), {.optimize = case_.is_large});
    for (const Trial& trial : trials_) {
      const std::string difference = differs(program->run(trial.inputs), trial);
      check(difference.empty(), "exported: {}", difference);
      check_formulas(*importer, trial);
    }
  }

  void independent_samples() const {
    const std::optional<BatchAxes> axes = ops::prove_independent_samples(graph_, ops::infer_layouts(graph_));
    if (!axes || trials_.empty()) return;
    const Trial& batch = trials_[0];
    const int64_t count = batch.sizes.find(axes->symbol).value();
    for (size_t i = 0; i < batch.inputs.size(); ++i) {
      if (axes->inputs[i] >= 0 && batch.inputs[i].tensor().dim(axes->inputs[i]) != count) return;
    }
    ++tally_.independent;
    for (int64_t sample = 0; sample < count; ++sample) {
      std::vector<Datum> inputs = batch.inputs;
      for (size_t i = 0; i < inputs.size(); ++i) {
        if (axes->inputs[i] >= 0) inputs[i] = inputs[i].tensor().slice(axes->inputs[i], sample, 1);
      }
      const std::vector<Datum> alone = plain_->run(inputs);
      for (size_t i = 0; i < alone.size(); ++i) {
        const Tensor together = batch.plain[i].tensor().slice(axes->outputs[i], sample, 1);
        const Comparison found = report::compare({}, together, alone[i], 0);
        check(found.agrees(), "sample {} has another result in its batch: {}", sample, found.mismatch);
      }
    }
  }

  void write(const std::filesystem::path& folder) const;

 private:
  bool is_float16() const { return case_.dtype == DType::Float16; }
  double tolerance() const { return is_float16() ? 1e-2 : 1e-4; }

  std::optional<Trial> run_plain(const Bindings& sizes, const Inputs& named) const try {
    Trial trial{sizes, named};
    for (const ir::NamedValue& input : graph_.inputs) trial.inputs.push_back(named.at(input.name));
    trial.plain = plain_->run(trial.inputs);
    return trial;
  } catch (const Error&) {
    // Only a size that depends on data can break a constraint that the generator has not seen.
    if (graph_.own_symbols.empty()) throw;
    return std::nullopt;
  }

  /// A NaN must reach the same outputs as in the plain kernels. Where another marker arrives, float32 may
  /// overflow or cancel while they do not, so it is held to leaving all other outputs alone.
  void add_hostile_trial(const Trial& usual) {
    Dice dice(seed_ + 1);
    const double huge = is_float16() ? 6e4 : dice.one_of<double>({1e9, -FLT_MAX, -9999});
    const double marker = dice.one_of<double>({0, NAN, HUGE_VAL, -HUGE_VAL, huge, huge});
    const bool is_flat = marker == 0;
    std::optional<Trial> trial = run_plain(
        usual.sizes, is_flat ? with_flat_rows(usual.named, seed_) : with_marker(usual.named, marker, seed_));
    if (!trial) return;
    trial->oddity = is_flat ? " and flat rows" : str(" and {}", marker);
    if (!is_flat && !std::isnan(marker)) {
      const std::optional<Trial> poisoned = run_plain(usual.sizes, with_marker(usual.named, NAN, seed_));
      // An infinity may turn into NaN, and a TopK passes over that, though it reads it.
      const std::optional<Trial> finite =
          run_plain(usual.sizes, with_marker(usual.named, std::copysign(99, marker), seed_));
      if (!poisoned || !finite || !graph_.own_symbols.empty()) return;
      for (size_t i = 0; i < usual.plain.size(); ++i) {
        const std::array marked{poisoned->plain[i].tensor(), finite->plain[i].tensor(),
                                trial->plain[i].tensor()};
        trial->excuses.push_back(reached_by_marker(marked, usual.plain[i].tensor()));
      }
      trial->plain = usual.plain;
    }
    trials_.push_back(*std::move(trial));
  }

  /// In opset 13, a Reshape cannot be told that a size is 0.
  bool may_be_empty() const {
    return std::ranges::any_of(trials_, [&](const Trial& trial) {
      return std::ranges::any_of(graph_.nodes, [&](const ir::Node& node) {
        const Dim size = product(graph_[node.outputs[0]].type.shape.value()).substitute(trial.sizes);
        return !size.is_constant() || size == 0;
      });
    });
  }

  void check_threads(const runtime::Program& single, int threads) const {
    const auto several = runtime::Program::compile(graph_, {.threads = threads});
    for (const Trial& trial : trials_) {
      const std::vector<Datum> expected = single.run(trial.inputs);
      const std::vector<Datum> results = several->run(trial.inputs);
      for (size_t i = 0; i < results.size(); ++i) {
        const Comparison found = report::compare({}, results[i], expected[i], 0);
        check(found.agrees(), "with {} threads: {}", threads, found.mismatch);
      }
    }
  }

  /// Half are simplified first, and some are written in the oldest opset or a recent one.
  std::string export_bytes() const {
    ir::Graph graph = graph_;
    if (seed_ / 6 % 2 == 0) simplify::run(graph);
    ir::verify(graph);
    if (seed_ % 5 == 1 || (seed_ % 5 == 0 && !may_be_empty())) {
      try {
        return onnx::export_bytes(graph, {.opset = seed_ % 5 == 0 ? 13 : 23});
      } catch (const Error& error) {
        if (std::string_view(error.what()).find("needs opset") == std::string_view::npos) throw;
      }
    }
    return onnx::export_bytes(graph);
  }

  /// With numbers for the inputs' sizes, the importer works out every shape without any algebra.
  void check_formulas(const ir::Importer& importer, const Trial& trial) const {
    ir::ImportOptions options;
    for (const auto& [name, input] : trial.named) options.shapes[name] = to_dims(input.tensor().shape());
    const ir::Graph fixed = importer.import(options);
    for (const ir::NamedValue& named : graph_.names) {
      const auto same = std::ranges::find(fixed.names, named.name, &ir::NamedValue::name);
      if (same == fixed.names.end()) continue;
      const Type& type = graph_[named.value].type;
      const Type& real = fixed[same->value].type;
      check(real.shape && real.shape->size() == type.shape.value().size(), "{} is {}, but really {}",
            named.name, type, real);
      for (size_t axis = 0; axis < real.shape->size(); ++axis) {
        const Dim size = (*type.shape)[axis].substitute(trial.sizes);
        check(size == (*real.shape)[axis] || !size.is_constant() || !(*real.shape)[axis].is_constant(),
              "{} is {}, but really {}", named.name, type, real);
      }
    }
  }

  static Datum excused(const Datum& result, const Trial& trial, size_t output) {
    if (trial.excuses.empty()) return result;
    return excusing(result.tensor(), trial.plain[output].tensor(), trial.excuses[output]);
  }

  /// Empty if the results are those of the plain kernels.
  std::string differs(const std::vector<Datum>& results, const Trial& trial) const {
    for (size_t i = 0; i < results.size(); ++i) {
      const Comparison found =
          report::compare(graph_.outputs[i].name, excused(results[i], trial, i), trial.plain[i], tolerance());
      if (found.agrees()) continue;
      if (is_rounding(found, trial, i)) {
        ++tally_.ill_conditioned;
        continue;
      }
      std::string sizes;
      for (const auto& [symbol, size] : trial.sizes) sizes += str(" {}={}", symbol, size);
      return str("with{}{}, {}: {}", sizes, trial.oddity, found.name, found.mismatch);
    }
    return {};
  }

  /// Some graphs magnify rounding. This tells them by how far the plain result moves when each tensor on the
  /// way is off by a few units in the last place.
  bool is_rounding(const Comparison& found, const Trial& trial, size_t output) const {
    if (!std::isfinite(found.difference)) return false;
    const auto noisy =
        runtime::Program::compile(with_noise(graph_, is_float16() ? 1e-3 : 1e-6), {.optimize = false});
    const Datum result = excused(noisy->run(trial.inputs)[output], trial, output);
    const double moved = report::compare({}, result, trial.plain[output], 0).difference;
    return std::isfinite(moved) && found.difference <= 4 * moved;
  }

  uint64_t seed_;
  Case case_;
  const ir::Graph& graph_;
  Tally& tally_;
  std::unique_ptr<const runtime::Program> plain_;
  std::vector<Trial> trials_;
};

void Check::write(const std::filesystem::path& folder) const {
  write_file(folder / str("{}.onnx", seed_), export_bytes());
  for (size_t i = 0; i < trials_.size() && trials_[i].oddity.empty(); ++i) {
    std::vector<NamedArray> arrays;
    for (const auto& [name, input] : trials_[i].named) arrays.push_back({name, input.tensor()});
    for (size_t k = 0; k < graph_.outputs.size(); ++k)
      arrays.push_back({graph_.outputs[k].name, trials_[i].plain[k].tensor()});
    write_npz(folder / str("{}.{}.npz", seed_, i), arrays);
  }
}

}  // namespace
}  // namespace axil::random_graphs

int main(int argc, char** argv) {
  using namespace axil::random_graphs;
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const std::string option = arguments.size() == 4 ? arguments[2] : "";
  if (arguments.size() != 2 && option != "--threads" && option != "--write") {
    std::cerr << "usage: random_graphs FIRST_SEED COUNT [--threads T | --write FOLDER]\n";
    return 2;
  }
  std::vector<int64_t> masks;
  for (const auto& [name, mask] : axil::instruction_sets()) masks.push_back(mask);
  const uint64_t first = std::stoull(arguments[0]);
  const uint64_t count = std::stoull(arguments[1]);
  Tally tally;
  int failures = 0;
  for (uint64_t seed = first; seed < first + count; ++seed) {
    hwy::SetSupportedTargetsForTest(masks[seed % masks.size()]);
    if (count == 1) std::cout << to_string(generate(seed).graph) << std::flush;
    try {
      const Check check(seed, tally);
      if (option == "--write") {
        check.write(arguments[3]);
        continue;
      }
      check.optimized(option == "--threads" ? std::stoi(arguments[3]) : 1);
      check.exported();
      check.independent_samples();
    } catch (const std::exception& error) {
      ++failures;
      std::cout << axil::str("seed {} on {}: {}\n", seed, axil::kernels::target_name(), error.what())
                << std::flush;
    }
  }
  for (const auto& [kind, steps] : tally.steps) std::cout << axil::str("{:>9}  {}\n", steps, kind);
  std::cout << axil::str(
      "{} graphs, {} nodes, {} rewrites, {} sets of sizes; {} results magnify rounding; {} batches were "
      "split; {} failed\n",
      count, tally.nodes, tally.rewrites, tally.runs, tally.ill_conditioned, tally.independent, failures);
  return failures == 0 ? 0 : 1;
}
