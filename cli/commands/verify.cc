#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "commands/commands.h"
#include "options/check_options.h"
#include "options/input_options.h"
#include "options/model_options.h"
#include "output/terminal.h"
#include "output/text.h"

namespace axil::cli {
namespace {

constexpr size_t kShownTensors = 10;

void print_culprit(const Culprit& culprit) {
  print_heading("First difference", "", Style::Alert);
  Table table({{Style::Faint}, {}});
  table.add({"Tensor", str("{}: {}", escape(culprit.tensor.name), culprit.tensor.mismatch)});
  table.add({"Made by", culprit.node});
  table.add(
      {"Changed by", culprit.rewrite.empty() ? "no rewrite: it differs from run to run" : culprit.rewrite});
  table.print();
}

void print_tensors(std::vector<Comparison> tensors) {
  const size_t count = tensors.size();
  std::erase_if(tensors, [](const Comparison& tensor) { return tensor.agrees(); });
  print_heading("Tensors of the same name", str("{} compared, {} differ", count, tensors.size()));
  const size_t hidden = tensors.size() - std::min(tensors.size(), kShownTensors);
  tensors.resize(tensors.size() - hidden);
  print_comparisons(tensors);
  if (hidden > 0) print_line(str("  and {} later ones", hidden), Style::Faint);
}

const char* verdict(const Verification& found) {
  if (found.agree())
    return found.never_ran.empty() ? "The outputs agree." : "The outputs agree in the parts that ran.";
  const auto differs = [](const Comparison& output) {
    return !output.agrees() && !std::isnan(output.difference);
  };
  return std::ranges::any_of(found.outputs, differs) ? "The outputs differ."
                                                     : "The outputs could not be compared.";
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
    const VerifyOptions options{inputs_.given(graph), check_.tolerance(), model_.threads()};
    Verification found;
    if (other_.empty()) {
      found = verify(graph, options);
      model_.print_title(graph);
      print_heading("Optimised against plain");
    } else {
      found = verify(graph, read_other(), options);
      print_heading(str("{} against {}", escape(other_), escape(model_.path())));
    }
    print_comparisons(found.outputs);
    if (found.culprit) print_culprit(*found.culprit);
    if (!found.tensors.empty()) print_tensors(found.tensors);
    print_coverage(found);
    print_heading(verdict(found), "", found.agree() ? Style::Strong : Style::Alert);
    return found.agree() ? Status::Done : Status::Failed;
  }

 private:
  /// A converted model has its masks and states already.
  Graph read_other() const {
    const ReadOptions& first = model_.read_options();
    ReadOptions options{.outputs = first.outputs, .normalizer = first.normalizer};
    Graph other = read(other_, options);
    options.masks = first.masks && other.takes_masks();
    options.states = first.states && other.has_states();
    return options.masks || options.states ? read(other_, options) : other;
  }

  ModelOptions model_;
  InputOptions inputs_;
  CheckOptions check_;
  std::string other_;
};

}  // namespace

CommandPtr verify_command() { return std::make_shared<Verify>(); }

}  // namespace axil::cli
