#include "output/summary.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "axil/leading_terms.h"
#include "base/error.h"
#include "options/model_options.h"
#include "output/families.h"
#include "output/terminal.h"
#include "output/text.h"

namespace axil::cli {
namespace {

constexpr size_t kScreenLines = 40;
constexpr size_t kLongestName = 48;
constexpr size_t kGaps = 4;  // in a row of two cells

using Row = std::vector<std::string>;

struct Section {
  std::string title;
  std::vector<Table::Column> columns;
  std::vector<Row> rows;
  std::string remark;
  Style style = Style::Strong;
  size_t expendability = 1;               ///< How readily it gives up rows. Never, if 0.
  std::map<size_t, std::string> remarks;  ///< Lines to go under rows, by their indices.
  size_t hidden_rows = 0;

  /// With the empty line before its title.
  size_t lines() const { return 2 + rows.size() + remarks.size() + (hidden_rows > 0 ? 1 : 0); }
};

/// Takes rows from the end of the longest sections until all fit.
void cut_to_fit(std::vector<Section>& sections, size_t room) {
  const auto spare_rows = [](const Section& section) {
    return section.rows.size() > 1 ? section.rows.size() * section.expendability : 0;
  };
  while (true) {
    size_t lines = 0;
    for (const Section& section : sections) lines += section.lines();
    Section& longest = *std::ranges::max_element(sections, {}, spare_rows);
    if (lines <= room || spare_rows(longest) == 0) return;
    longest.rows.pop_back();
    longest.remarks.erase(longest.rows.size());
    ++longest.hidden_rows;
  }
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

/// As in "9.72 k × N × T²", with the inputs' `symbols` first and in their order.
std::string term_text(LeadingTerm term, const std::vector<std::string>& symbols) {
  std::ranges::stable_sort(term.factors, {},
                           [&](const std::string& factor) { return std::ranges::find(symbols, factor); });
  const double size = std::abs(term.coefficient);
  std::string text = size < 1000 ? str("{:.3g}", size) : scaled(size, "");
  for (auto factor = term.factors.begin(); factor != term.factors.end();) {
    const ptrdiff_t power = std::ranges::count(term.factors, *factor);
    const bool is_compound = factor->find(' ') != std::string::npos && !factor->ends_with(')');
    text += str(" × {}", is_compound ? "(" + *factor + ")" : *factor);
    if (power > 1) text += power == 2 ? "²" : str("^{}", power);
    factor += power;
  }
  return text;
}

/// A line for each of the few largest terms.
std::vector<std::string> estimate_lines(const Dim& dim, const std::vector<std::string>& symbols) {
  constexpr size_t kMostTerms = 4;
  std::vector<std::string> lines;
  for (const LeadingTerm& term : leading_terms(dim)) {
    const char* sign = term.coefficient < 0 ? "- " : lines.empty() ? "" : "+ ";
    if (lines.size() == kMostTerms) {
      lines.back() += " + …";
      break;
    }
    lines.push_back(str("{:>6}{}", lines.empty() ? str("about {}", sign) : sign, term_text(term, symbols)));
  }
  return lines;
}

std::string exact_and_rounded(int64_t count) {
  return grouped(count) + (count < 1'000'000 ? "" : str(" ({})", scaled(static_cast<double>(count), "")));
}

class Summary {
 public:
  Summary(const Graph& graph, bool all) : graph_(graph), all_(all), constraints_(graph.constraints()) {}

  void print(std::optional<size_t> peak_memory) const {
    std::vector<Section> sections{values("Inputs", graph_.inputs()), values("Outputs", graph_.outputs())};
    if (all_) sections.push_back(values("Tensors", graph_.values()));
    for (Section section :
         {state(), data_sizes(), constraints(), cost(peak_memory), metadata(), unsupported()}) {
      if (!section.rows.empty()) sections.push_back(std::move(section));
    }
    if (!all_) cut_to_fit(sections, kScreenLines - 1);
    for (const Section& section : sections) {
      print_heading(section.title, section.remark, section.style);
      Table table(section.columns);
      for (size_t i = 0; i < section.rows.size(); ++i) {
        table.add(section.rows[i]);
        if (section.remarks.contains(i)) table.add_remark(section.remarks.at(i));
      }
      table.print(all_ ? SIZE_MAX : kScreenColumns);
      if (section.rows.empty()) print_line("  none", Style::Faint);
      if (section.hidden_rows > 0)
        print_line(str("  and {} more (see --all)", section.hidden_rows), Style::Faint);
    }
  }

 private:
  std::string name_text(const std::string& name) const {
    return all_ ? escape(name) : cut_front(escape(name), kLongestName);
  }

  std::vector<Family> families(const std::vector<std::string>& names,
                               const std::vector<std::string>& traits) const {
    return all_ ? unfolded(names) : find_families(names, traits);
  }

  Section values(std::string title, const std::vector<Value>& list) const {
    std::vector<std::string> names;
    std::vector<std::string> traits;
    for (const Value& value : list) {
      names.push_back(value.name);
      traits.push_back(type_text(value) + shape_text(value));
    }
    Section section{std::move(title), {{Style::Accent}, {Style::Faint, true}, {}, {}, {Style::Faint}}};
    for (const Family& family : families(names, traits)) {
      const Value& value = list[family.members[0]];
      section.rows.push_back({name_text(family.name), count_text(family), type_text(value), shape_text(value),
                              value.layout.letters()});
    }
    return section;
  }

  Section state() const {
    std::vector<std::string> outputs;
    std::vector<std::string> inputs;
    for (const auto& [output, input] : graph_.state_pairs()) {
      outputs.push_back(output);
      inputs.push_back(input);
    }
    std::vector<std::string> targets = inputs;
    for (const Family& family : families(inputs, std::vector<std::string>(inputs.size()))) {
      for (const size_t member : family.members) targets[member] = family.name;
    }
    Section section{
        "State", {{Style::Accent}, {}, {Style::Accent}, {Style::Faint}}, {}, "a session feeds it back"};
    for (const Family& family : families(outputs, targets)) {
      const size_t first = family.members[0];
      const std::string& target = family.members.size() > 1 ? targets[first] : inputs[first];
      section.rows.push_back({name_text(family.name), "→", name_text(target), count_text(family)});
    }
    return section;
  }

  /// Those in the outputs' shapes, or among the leading terms of the FLOPs.
  Section data_sizes() const {
    std::set<std::string> in_sight;
    for (const Value& output : graph_.outputs()) {
      for (const Dim& size : output.shape.value_or(Dims())) {
        for (const std::string& symbol : size.symbols()) in_sight.insert(symbol);
      }
    }
    for (const LeadingTerm& term : leading_terms(flops_))
      in_sight.insert(term.factors.begin(), term.factors.end());
    Section section{
        .title = "Sizes that depend on data", .columns = {{}, {Style::Faint}}, .expendability = 2};
    for (const auto& [symbol, source] : graph_.data_sizes()) {
      if (!all_ && !in_sight.contains(symbol)) continue;
      const bool fits = symbol.size() + source.size() + kGaps <= kScreenColumns;
      const size_t second_line = fits ? std::string::npos : source.find(" else ");
      section.rows.push_back({escape(symbol), source.substr(0, second_line)});
      if (second_line != std::string::npos) section.rows.push_back({"", source.substr(second_line + 1)});
    }
    return section;
  }

  /// Where the whole has no room, shapes are the first to go, then the operator and the start of its name.
  std::string cause_text(const std::string& cause, size_t room) const {
    constexpr size_t kShortestNode = 24;
    if (all_ || cause.size() <= room) return cause;
    const std::string node = cause.substr(0, cause.find(" needs "));
    const std::string need = cause.substr(node.size());
    const bool keeps_need = need.find('[') == std::string::npos && need.size() + kShortestNode <= room;
    if (keeps_need) room -= need.size();
    const size_t name = node.size() > room ? node.find('"') : 0;
    return cut_front(node.substr(name == std::string::npos ? 0 : name), room) + (keeps_need ? need : "");
  }

  Section constraints() const {
    std::vector<Constraint> list = constraints_;
    if (all_) {
      std::ranges::copy(graph_.data_constraints(), std::back_inserter(list));
    } else {
      // That an input must not be empty goes without saying.
      for (const std::string& symbol : symbols_) {
        const std::string not_empty = escape(symbol) + " >= 1";
        std::erase_if(list, [&](const Constraint& each) { return each.formula == not_empty; });
      }
    }
    constexpr size_t kLongestBesideCause = 56;
    Section section{"Constraints", {{.widest = 1}, {Style::Faint}}};
    size_t& widest = section.columns[0].widest;
    for (const Constraint& each : list) {
      const std::string text = each.text + (each.branch.empty() ? "" : " " + each.branch);
      if (text.size() <= kLongestBesideCause) widest = std::max(widest, text.size());
      section.rows.push_back({text});
    }
    for (size_t i = 0; i < list.size(); ++i) {
      if (section.rows[i][0].size() <= widest) {
        section.rows[i].push_back(cause_text(list[i].cause, kScreenColumns - kGaps - widest));
      } else {
        section.remarks[i] = cause_text(list[i].cause, kScreenColumns - kGaps);
      }
    }
    return section;
  }

  std::string why_memory_is_unknown() const {
    if (!graph_.unsupported().empty()) return "unknown";
    std::vector<std::string> open = symbols_;
    std::erase_if(open, [&](const std::string& symbol) {
      const std::string solved = escape(symbol) + " == ";
      return std::ranges::any_of(constraints_, [&](const Constraint& each) {
        const bool is_number =
            each.formula.find_first_not_of("0123456789", solved.size()) == std::string::npos;
        return each.branch.empty() && each.formula.starts_with(solved) && is_number;
      });
    });
    if (open.empty() || !graph_.data_sizes().empty()) return "depends on the data";
    constexpr size_t kLongestList = 76;
    const std::string list = escape(join(open));
    return str("depends on {} (set with --dim)",
               all_ || list.size() <= kLongestList ? list : "the inputs' sizes");
  }

  std::vector<std::string> flops_lines() const {
    constexpr size_t kLongestExact = 32;
    if (flops_.is_constant()) return {exact_and_rounded(flops_.value())};
    return all_ || to_string(flops_).size() <= kLongestExact ? formula_lines(flops_)
                                                             : estimate_lines(flops_, symbols_);
  }

  Section cost(std::optional<size_t> memory) const {
    Section section{.title = "Cost", .columns = {{Style::Faint}, {}}, .expendability = 0};
    if (!graph_.unsupported().empty()) section.remark = "without the unsupported operators";
    section.rows.push_back({"Parameters", exact_and_rounded(graph_.parameter_count())});
    for (const std::string& line : flops_lines())
      section.rows.push_back({section.rows.size() == 1 ? "FLOPs" : "", line});
    section.rows.push_back(
        {"Peak memory", memory ? scaled(static_cast<double>(*memory), "B") : why_memory_is_unknown()});
    return section;
  }

  Section metadata() const {
    Section section{.title = "Metadata", .columns = {{Style::Faint}, {}}, .expendability = 8};
    for (const auto& [key, text] : graph_.metadata()) section.rows.push_back({name_text(key), escape(text)});
    return section;
  }

  Section unsupported() const {
    Section section{"Unsupported", {{}}, {}, "Axil cannot run this model", Style::Alert};
    for (const std::string& reason : graph_.unsupported()) section.rows.push_back({reason});
    return section;
  }

  const Graph& graph_;
  bool all_;
  std::vector<Constraint> constraints_;
  std::vector<std::string> symbols_ = input_symbols(graph_);
  Dim flops_ = graph_.flops();
};

}  // namespace

void print_summary(const Graph& graph, std::optional<size_t> peak_memory, bool all) {
  Summary(graph, all).print(peak_memory);
}

}  // namespace axil::cli
