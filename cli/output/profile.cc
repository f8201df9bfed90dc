#include "output/profile.h"

#include <algorithm>

#include "base/error.h"
#include "output/families.h"
#include "output/terminal.h"
#include "output/text.h"

namespace axil::cli {
namespace {

constexpr size_t kMostProfileRows = 10;
constexpr size_t kLongestOrigin = 44;

struct Total {
  std::string name;
  int steps = 0;
  double flops = 0;
  double seconds = 0;

  void operator+=(const Total& other) {
    steps += other.steps;
    flops += other.flops;
    seconds += other.seconds;
  }
};

template <class Item>
std::vector<Total> as_totals(const std::vector<Item>& items) {
  std::vector<Total> totals;
  for (const auto& [name, steps, flops, seconds] : items) totals.push_back({name, steps, flops, seconds});
  return totals;
}

class ProfilePrinter {
 public:
  ProfilePrinter(const timing::Profile& profile, double peak, bool all)
      : profile_(profile), peak_(peak), all_(all) {
    for (const StepTiming& step : profile) seconds_ += step.seconds;
  }

  void print() const {
    std::vector<const StepTiming*> steps;
    for (const StepTiming& step : profile_) steps.push_back(&step);
    std::vector<const StepTiming*> slowest = steps;
    std::ranges::stable_sort(slowest, std::greater(), &StepTiming::seconds);
    slowest.resize(std::min(slowest.size(), kMostProfileRows));
    print_heading("Slowest steps", str("{} of {}; the measured peak is {} GFLOP/s", slowest.size(),
                                       grouped(std::ssize(steps)), speed_text(peak_, 1)));
    print_steps(slowest);

    print_heading("Layers", "slowest first");
    print_totals("layer", layers());
    print_heading("Kernels", "slowest first");
    print_totals("kernel", as_totals(timing::totals_by_kernel(profile_)));
    if (all_) {
      print_heading("Steps", "in order of execution");
      print_steps(steps);
    }

    double plain = 0;
    for (const StepTiming& step : profile_) plain += step.is_plain ? step.seconds : 0;
    if (plain > 0) {
      print_note(str("Steps marked (plain) have no tuned kernel for their types, and take {}.",
                     percent(plain / seconds_)));
    }
  }

 private:
  /// Its rows start with the cells of with_times().
  static Table table_with(const std::vector<Table::Column>& others) {
    std::vector<Table::Column> columns{{.right = true, .title = "time"},
                                       {.right = true, .title = "share"},
                                       {Style::Faint, true, "GFLOP/s"},
                                       {Style::Faint, true, "of peak"}};
    columns.insert(columns.end(), others.begin(), others.end());
    return Table(std::move(columns));
  }

  std::vector<std::string> with_times(double flops, double seconds, std::vector<std::string> others) const {
    const std::string speed = speed_text(flops, seconds);
    others.insert(others.begin(), {duration(seconds), percent(seconds / seconds_), speed,
                                   speed.empty() ? "" : percent(flops / seconds / peak_)});
    return others;
  }

  std::string origins_text(const std::vector<std::string>& origins) const {
    if (origins.empty()) return "";
    std::string first = origins[0];
    // The end of a node's name tells the most.
    if (const size_t name = first.find('"');
        !all_ && first.size() > kLongestOrigin && name != std::string::npos)
      first = cut_front(first.substr(name), kLongestOrigin);
    return origins.size() == 1 ? first : str("{} +{}", first, origins.size() - 1);
  }

  void print_steps(const std::vector<const StepTiming*>& steps) const {
    Table table = table_with(
        {{Style::Accent, false, "kernel"}, {.title = "output"}, {.title = "nodes"}, {Style::Faint}});
    for (const StepTiming* step : steps) {
      table.add(with_times(static_cast<double>(step->flops), step->seconds,
                           {step->is_plain ? step->op + " (plain)" : step->op, shape_text(step->shape),
                            origins_text(step->origins), step->detail}));
    }
    table.print(all_ ? SIZE_MAX : kScreenColumns);
  }

  /// Where there are too many to show, those that differ only in their number are added up.
  std::vector<Total> layers() const {
    std::vector<Total> each = as_totals(timing::totals_by_layer(profile_));
    if (all_ || each.size() <= kMostProfileRows) return each;
    std::vector<std::string> names;
    for (const Total& layer : each) names.push_back(layer.name);
    std::vector<Total> folded;
    for (const Family& family : find_families(names, std::vector<std::string>(names.size()))) {
      Total& total = folded.emplace_back();
      total.name = family.members.size() == 1 ? family.name : str("{} ({})", family.name, count_text(family));
      for (const size_t member : family.members) total += each[member];
    }
    std::ranges::stable_sort(folded, std::greater(), &Total::seconds);
    return folded;
  }

  void print_totals(const char* title, std::vector<Total> totals) const {
    if (!all_ && totals.size() > kMostProfileRows + 1) {
      Total rest{str("{} others", totals.size() - kMostProfileRows)};
      for (; totals.size() > kMostProfileRows; totals.pop_back()) rest += totals.back();
      totals.push_back(rest);
    }
    Table table =
        table_with({{Style::Accent, false, title}, {.right = true, .title = "steps"}, {Style::Accent}});
    for (const Total& total : totals) {
      table.add(with_times(total.flops, total.seconds,
                           {all_ ? total.name : cut_front(total.name, kLongestOrigin), grouped(total.steps),
                            bar(total.seconds / seconds_, 24)}));
    }
    table.print();
  }

  const timing::Profile& profile_;
  double peak_;
  bool all_;
  double seconds_ = 0;
};

}  // namespace

void print_profile(const timing::Profile& profile, double peak, bool all) {
  ProfilePrinter(profile, peak, all).print();
}

}  // namespace axil::cli
