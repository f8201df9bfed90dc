#include <algorithm>

#include "api/state.h"
#include "base/error.h"
#include "check_options.h"
#include "commands.h"
#include "input_options.h"
#include "model_options.h"
#include "report/verification.h"
#include "terminal.h"
#include "text.h"

namespace axil::cli {
namespace {

constexpr size_t kShownTensors = 10;

void print_culprit(const report::Culprit& culprit) {
  print_heading("First difference", "", Style::Alert);
  Table table({{Style::Faint}, {}});
  table.add({"Tensor", str("{}: {}", escape(culprit.tensor.name), culprit.tensor.difference)});
  table.add({"Made by", culprit.node});
  table.add(
      {"Changed by", culprit.rewrite.empty() ? "no rewrite: it differs from run to run" : culprit.rewrite});
  table.print();
}

void print_tensors(std::vector<report::Comparison> tensors) {
  const size_t count = tensors.size();
  std::erase_if(tensors, [](const report::Comparison& tensor) { return tensor.agrees(); });
  print_heading("Tensors of the same name", str("{} compared, {} differ", count, tensors.size()));
  const size_t hidden = tensors.size() - std::min(tensors.size(), kShownTensors);
  tensors.resize(tensors.size() - hidden);
  print_comparisons(tensors);
  if (hidden > 0) print_line(str("  and {} later ones", hidden), Style::Faint);
}

class Verify : public Command {
 public:
  Verify() : Command("verify", "Compare optimised with plain results, or one model with another") {}

  void declare(Arguments& arguments) override {
    model_.declare(arguments);
    arguments.group("Comparison");
    arguments.positional("OTHER", "A second model, of any format", other_, false);
    check_.declare(arguments);
    inputs_.declare(arguments);
  }

  Status execute() override {
    const Graph graph = model_.read();
    graph.check_supported();
    return (other_.empty() ? against_plain(graph) : against_other(graph)) ? Status::Done : Status::Failed;
  }

 private:
  bool against_plain(const Graph& graph) const {
    const double tolerance = check_.tolerance(graph);
    const auto found = report::verify_optimizer(graph.state().named(), inputs_.gather(graph, true),
                                                model_.threads(), tolerance);
    model_.print_title(graph);
    print_heading("Optimised against plain", str("{} rewrites, tolerance {:g}", found.rewrites, tolerance));
    print_comparisons(found.outputs);
    if (found.culprit) print_culprit(*found.culprit);
    return conclude(found.outputs);
  }

  bool against_other(const Graph& open) const {
    const Graph other = read(
        other_, {.outputs = model_.read_options().outputs, .normalizer = model_.read_options().normalizer});
    other.check_supported();
    const Graph graph = model_.read(report::sizes_fixed_by(other.state().graph, open.state().graph));
    const double tolerance = std::max(check_.tolerance(graph), check_.tolerance(other));
    const auto found = report::verify_pair(graph.state().named(), other.state().named(),
                                           inputs_.gather(graph, true), model_.threads(), tolerance);
    print_heading(str("{} against {}", escape(other_), escape(model_.path())),
                  str("tolerance {:g}", tolerance));
    print_comparisons(found.outputs);
    if (!found.tensors.empty()) print_tensors(found.tensors);
    return conclude(found.outputs);
  }

  static bool conclude(const std::vector<report::Comparison>& outputs) {
    const bool agree = report::first_difference(outputs) == nullptr;
    print_heading(agree ? "The outputs agree." : "The outputs differ.", "",
                  agree ? Style::Strong : Style::Alert);
    return agree;
  }

  ModelOptions model_;
  InputOptions inputs_;
  CheckOptions check_;
  std::string other_;
};

}  // namespace

CommandPtr verify_command() { return std::make_shared<Verify>(); }

}  // namespace axil::cli
