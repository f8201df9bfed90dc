#include "axil/quantize.h"

#include <algorithm>

#include "base/error.h"
#include "commands/commands.h"
#include "options/input_options.h"
#include "options/model_options.h"
#include "output/terminal.h"
#include "output/text.h"
#include "system/signals.h"

namespace axil::cli {
namespace {

void print_costs(const QuantizeReport& report) {
  Table costs({{Style::Faint},
               {.right = true, .title = "before"},
               {.right = true, .title = "after"},
               {Style::Faint}});
  costs.add({"Bytes", report.bytes_before ? scaled(static_cast<double>(*report.bytes_before), "B") : "",
             scaled(static_cast<double>(report.bytes_after), "B")});
  if (report.seconds_before && report.seconds_after) {
    costs.add({"Time", duration(*report.seconds_before), duration(*report.seconds_after),
               str("{:.2f} times as fast", *report.seconds_before / *report.seconds_after)});
  }
  costs.print();
}

void print_fidelity(const QuantizeReport& report) {
  if (!report.cosine) return;
  print_heading("Result against original", report.held_out_samples == 0
                                               ? "on a made-up input"
                                               : str("on {} samples, held out from the {} that calibrated it",
                                                     report.held_out_samples, report.calibration_samples));
  Table figures({{Style::Faint}, {.right = true}});
  figures.add({"Cosine", str("{:.6f}", *report.cosine)});
  if (report.top1_agreement) figures.add({"Top-1 agreement", percent(*report.top1_agreement)});
  figures.print();
}

void print_float_layers(const QuantizeReport& report) {
  if (report.float_layers.empty()) return;
  print_heading("Left in float", str("{} of {} layers", report.float_layers.size(),
                                     report.float_layers.size() + report.narrowed_layers));
  Table layers({{Style::Plain}, {Style::Faint}});
  for (const FloatLayer& layer : report.float_layers) layers.add({escape(layer.name), layer.reason});
  layers.print();
}

class Quantize : public Command {
 public:
  Quantize() : Command("quantize", "Write a model in narrower numbers, and measure what that loses") {}

  void declare(Arguments& arguments) override {
    model_.declare(arguments);
    arguments.group("Result");
    arguments.positional("OUT", "The ONNX file to write", out_);
    arguments.option("--to", "TYPE", "int8 (the default), int4, float16 or float32",
                     [this](const std::string& name) { options_.to = quantization_target(name); });
    arguments.list("--samples", "PATH...", "Real inputs: files of arrays, pictures, or folders of them",
                   samples_);
    arguments.option("--min-cosine", "X",
                     "Leave layers in float until this holds (default: 0.99; int4: 0.95)",
                     [this](const std::string& text) { options_.min_cosine = parse_real(text); });
    inputs_.declare(arguments);
  }

  Status execute() override {
    if (out_ == "-") out_ = "/dev/stdout";
    const Graph graph = model_.read();
    graph.check_supported();
    if (!samples_.empty() || inputs_.has_folder(graph)) {
      options_.samples = read_samples(graph);
    } else {
      check(inputs_.paths(graph).empty(),
            "-i gives an input that all samples share; name the samples with --samples");
    }
    options_.threads = model_.threads();

    std::optional<Progress> bar;
    std::string stage;
    options_.progress = [&](std::string_view name, size_t done, size_t total) {
      if (name != stage) {
        stage = name;
        bar.emplace(total, stage);
      }
      bar->show(done);
    };
    QuantizeReport report;
    unwinding_on_signals([&] { report = quantize(graph, out_, options_); });
    bar.reset();

    if (std::error_code missing; std::filesystem::is_regular_file(out_, missing)) {
      print_heading(escape(out_), to_string(options_.to));
      print_costs(report);
      print_fidelity(report);
      print_float_layers(report);
    }
    std::ranges::for_each(report.notes, print_note);
    return Status::Done;
  }

 private:
  std::vector<Inputs> read_samples(const Graph& graph) const {
    const ManyFiles many = inputs_.samples(graph, samples_);
    check_spares(out_, many.files);
    check_spares(out_, inputs_.paths(graph));
    std::vector<Inputs> samples;
    for (const std::string& file : many.files) {
      const Gathered gathered = many.gather(file);
      // One file shows how pictures are prepared.
      if (samples.empty()) std::ranges::for_each(gathered.notes, print_note);
      std::ranges::move(for_each_run(graph, gathered), std::back_inserter(samples));
    }
    return samples;
  }

  ModelOptions model_;
  InputOptions inputs_;
  std::string out_;
  std::vector<std::string> samples_;
  QuantizeOptions options_;
};

}  // namespace

CommandPtr quantize_command() { return std::make_shared<Quantize>(); }

}  // namespace axil::cli
