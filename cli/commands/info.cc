#include "axil/arrays.h"
#include "base/error.h"
#include "commands/commands.h"
#include "options/model_options.h"
#include "output/json.h"
#include "output/summary.h"
#include "output/terminal.h"
#include "system/streams.h"

namespace axil::cli {
namespace {

/// What DL4J takes beside the inputs that its file lists.
void print_further_inputs(const Graph& graph, const ReadOptions& options) {
  const bool masks = graph.takes_masks() && !options.masks;
  const bool states = graph.has_states() && !options.states;
  if (!masks && !states) return;
  print_heading("Further inputs");
  Table table({{Style::Accent}, {}});
  if (masks) table.add({"--masks", "a mask for each series; without one, padding counts as data"});
  if (states) table.add({"--states", "the recurrent state, to go on from run to run as rnnTimeStep does"});
  table.print();
}

class Info : public Command {
 public:
  Info() : Command("info", "Show a model's inputs, outputs, constraints and cost") {}

  void declare(Arguments& arguments) override {
    arguments.flag("--all", "Leave nothing out, and list every tensor", all_);
    arguments.flag("--json", "Print JSON", json_);
    arguments.option("--weights-to", "FILE.npz", "Save the weights under their names",
                     [this](const std::string& path) { weights_to_ = path; });
    model_.declare(arguments);
  }

  Status execute() override {
    const Graph graph = model_.read();
    const std::optional<size_t> memory = graph.unsupported().empty() ? graph.peak_memory({}) : std::nullopt;
    if (weights_to_ && is_standard_output(*weights_to_)) {
      write_binary_to_standard_output(to_npz(weights_of(graph)));
      return Status::Done;
    }
    if (weights_to_) save_weights(graph);
    if (json_) {
      print_line(info_json(graph, memory, all_));
      return Status::Done;
    }
    model_.print_title(graph);
    print_summary(graph, memory, all_);
    print_further_inputs(graph, model_.read_options());
    return Status::Done;
  }

 private:
  void save_weights(const Graph& graph) const {
    model_.check_spared_by(*weights_to_);
    const std::vector<NamedArray> weights = weights_of(graph);
    check(!weights.empty(), "{} comes with no weights, so nothing was written", quote(model_.path()));
    write_npz(*weights_to_, weights);
    print_note(
        str("Saved {} array{} to {}.", weights.size(), weights.size() == 1 ? "" : "s", quote(*weights_to_)));
  }

  ModelOptions model_;
  std::optional<std::string> weights_to_;
  bool all_ = false;
  bool json_ = false;
};

}  // namespace

CommandPtr info_command() { return std::make_shared<Info>(); }

}  // namespace axil::cli
