#include <algorithm>

#include "axil/arrays.h"
#include "base/error.h"
#include "commands/commands.h"
#include "options/model_options.h"
#include "output/json.h"
#include "output/terminal.h"
#include "output/text.h"
#include "system/streams.h"

namespace axil::cli {
namespace {

void print_values(std::string_view title, const std::vector<Value>& values) {
  print_heading(title);
  Table table({{Style::Accent}, {}, {}, {Style::Faint}});
  for (const Value& value : values) {
    table.add({escape(value.name), type_text(value), shape_text(value), value.layout.letters()});
  }
  table.print();
  if (values.empty()) print_line("  none", Style::Faint);
}

void print_constraints(const Graph& graph) {
  std::vector<Constraint> constraints = graph.constraints();
  // That an input must not be empty goes without saying.
  for (const std::string& symbol : input_symbols(graph)) {
    std::erase_if(constraints, [&](const Constraint& other) { return other.formula == symbol + " >= 1"; });
  }
  if (constraints.empty()) return;
  print_heading("Constraints");
  Table table({{}, {Style::Faint}});
  for (const Constraint& each : constraints) table.add({escape(each.formula), each.cause});
  table.print();
}

std::string why_memory_is_unknown(const Graph& graph) {
  if (!graph.unsupported().empty()) return "unknown";
  const std::string symbols = escape(join(input_symbols(graph)));
  return symbols.empty() ? "depends on the inputs" : str("depends on {} (set with --dim)", symbols);
}

/// A long sum, broken between its terms.
std::vector<std::string> formula_lines(const Dim& dim) {
  constexpr size_t kLongest = 80;
  const std::string formula = escape(to_string(dim));
  if (formula.size() <= kLongest) return {formula};
  std::vector<std::string> lines;
  int64_t depth = 0;
  for (const std::string& word : split(formula, ' ')) {
    if (lines.empty() || (depth == 0 && (word == "+" || word == "-"))) {
      lines.push_back(word);
    } else {
      lines.back() += " " + word;
    }
    depth += std::ranges::count(word, '(') - std::ranges::count(word, ')');
  }
  return lines;
}

void print_cost(const Graph& graph, std::optional<size_t> memory) {
  const Dim flops = graph.flops();
  const auto exact_and_rounded = [](int64_t count) {
    return grouped(count) + (count < 1'000'000 ? "" : str(" ({})", scaled(static_cast<double>(count), "")));
  };
  print_heading("Cost", graph.unsupported().empty() ? "" : "without the unsupported operators");
  Table table({{Style::Faint}, {}});
  table.add({"Parameters", exact_and_rounded(graph.parameter_count())});
  const auto lines =
      flops.is_constant() ? std::vector{exact_and_rounded(flops.value())} : formula_lines(flops);
  for (const std::string& line : lines) table.add({&line == lines.data() ? "FLOPs" : "", line});
  table.add(
      {"Peak memory", memory ? scaled(static_cast<double>(*memory), "B") : why_memory_is_unknown(graph)});
  table.print();
}

void print_unsupported(const std::vector<std::string>& reasons) {
  if (reasons.empty()) return;
  print_heading("Unsupported", "Axil cannot run this model", Style::Alert);
  for (const std::string& reason : reasons) print_line("  " + reason);
}

class Info : public Command {
 public:
  Info() : Command("info", "Show a model's inputs, outputs, constraints and cost") {}

  void declare(Arguments& arguments) override {
    arguments.flag("--all", "List every tensor", all_);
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
    print_values("Inputs", graph.inputs());
    print_values("Outputs", graph.outputs());
    if (all_) print_values("Tensors", graph.values());
    print_constraints(graph);
    print_cost(graph, memory);
    print_unsupported(graph.unsupported());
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
