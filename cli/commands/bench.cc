#include <algorithm>

#include "axil/samples.h"
#include "axil/timing.h"
#include "base/error.h"
#include "base/output_file.h"
#include "commands/commands.h"
#include "options/input_options.h"
#include "options/model_options.h"
#include "output/json.h"
#include "output/profile.h"
#include "output/terminal.h"
#include "output/text.h"
#include "system/streams.h"

namespace axil::cli {
namespace {

class Bench : public Command {
 public:
  Bench() : Command("bench", "Time a model, on random inputs unless files are given") {}

  void declare(Arguments& arguments) override {
    arguments.flag("--profile", "Show the slowest steps, and totals by layer and kernel", profile_);
    arguments.flag("--all", "Show every step and layer; implies --profile", all_);
    arguments.option(
        "--trace", "FILE", "Save the steps in Chrome's trace format", [this](const std::string& path) {
          check(!is_standard_output(path), "standard output gets the times, so the trace needs a file");
          trace_ = path;
        });
    arguments.option("--seconds", "S", "How long to keep running (default: 2)",
                     [this](const std::string& text) {
                       seconds_ = parse_real(text);
                       check(seconds_ >= 0, "{} is negative", text);
                     });
    inputs_.declare(arguments);
    model_.declare(arguments);
  }

  Status execute() override {
    profile_ |= all_;
    std::optional<Graph> graph;
    std::optional<Model> model;
    const double load = timing::time_once([&] {
      graph = model_.read();
      model = graph->compile(model_.compile_options());
    });
    if (trace_) {
      model_.check_spared_by(*trace_);
      check_spares(*trace_, inputs_.paths(*graph));
    }
    const Inputs inputs = inputs_.gather(*graph, true);
    const auto run = [&] { model->run(inputs); };
    const double first = timing::time_once(run);
    const timing::Latency latency = timing::measure(seconds_, run);

    model_.print_title(*graph);
    if (profile_ || trace_) explain(*model, inputs, latency.runs);
    print_heading("Latency", str("{} runs, {} thread{}, {}", grouped(static_cast<int64_t>(latency.runs)),
                                 model->threads(), model->threads() == 1 ? "" : "s", simd_target()));
    const Dim flops = graph->flops().substitute(sizes_of(graph->inputs(), inputs));
    const std::string speed =
        flops.is_constant() ? speed_text(static_cast<double>(flops.value()), latency.median) : "";
    Table table({{Style::Faint}, {.right = true}, {Style::Faint}});
    table.add({"Median", duration(latency.median), speed.empty() ? "" : speed + " GFLOP/s"});
    table.add({"Fastest", duration(latency.fastest)});
    table.add({"90% within", duration(latency.p90)});
    table.add({"Slowest", duration(latency.slowest)});
    table.print();

    print_heading("Start");
    Table start({{Style::Faint}, {.right = true}});
    start.add({"Loading", duration(load)});
    start.add({"First run", duration(first)});
    start.print();
    if (trace_) print_note(str("Saved the trace to {}.", quote(*trace_)));
    return Status::Done;
  }

 private:
  /// Profiles apart from the timed runs, since reading the clock at every step slows a run down.
  void explain(const Model& model, const Inputs& inputs, size_t affordable_runs) const {
    constexpr size_t kEnoughRuns = 25;
    std::vector<timing::Profile> runs(std::min(affordable_runs, kEnoughRuns));
    for (timing::Profile& run : runs) run = model.profile(inputs);
    if (trace_) write_file(*trace_, trace_json(runs.back()));
    if (profile_) print_profile(timing::median_profile(runs), timing::peak_flops(model.threads()), all_);
  }

  ModelOptions model_;
  InputOptions inputs_;
  bool profile_ = false;
  bool all_ = false;
  std::optional<std::string> trace_;
  double seconds_ = 2;
};

}  // namespace

CommandPtr bench_command() { return std::make_shared<Bench>(); }

}  // namespace axil::cli
