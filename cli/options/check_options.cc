#include "options/check_options.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "output/families.h"
#include "output/terminal.h"
#include "output/text.h"

namespace axil::cli {

void CheckOptions::declare(Arguments& arguments) {
  arguments.option("--tolerance", "X",
                   "Allowed difference, as a share of a tensor's largest element (default: 1e-4, or what the "
                   "model's own rounding needs)",
                   [this](const std::string& text) {
                     tolerance_ = parse_real(text);
                     check(*tolerance_ >= 0, "{} is negative", text);
                   });
}

void print_comparisons(const std::vector<Comparison>& comparisons) {
  std::vector<std::string> names;
  std::vector<std::string> verdicts;  // each that differs stands alone
  for (const Comparison& found : comparisons) {
    names.push_back(found.name);
    verdicts.push_back(found.agrees() ? "" : "differs: " + found.name);
  }
  Table table({{}, {Style::Faint}, {Style::Faint}, {Style::Faint}, {Style::Alert}});
  for (const Family& family : find_families(names, verdicts)) {
    const auto difference = [&](size_t index) { return comparisons[index].difference; };
    const Comparison& found = comparisons[std::ranges::max(family.members, {}, difference)];
    const std::string name =
        escape(family.name) + (family.members.size() > 1 ? str(" (worst of {})", family.members.size()) : "");
    if (found.difference == 0) {
      table.add({name, "equal"});
      continue;
    }
    table.add({name,
               std::isfinite(found.difference)
                   ? str("off by {:.1e} ({:.2g} allowed)", found.difference, found.tolerance)
                   : "",
               found.cosine ? str("cosine {:.6f}", *found.cosine) : "",
               found.top1_agreement ? "top-1 " + percent(*found.top1_agreement) : "", found.mismatch});
  }
  table.print();
}

void print_coverage(const Verification& found) {
  print_heading("Inputs tried");
  Table samples({{Style::Faint}});
  for (const std::string& sample : found.samples) samples.add({sample.empty() ? "none" : sample});
  samples.print(2 * kScreenColumns);
  if (found.never_ran.empty()) return;
  print_heading("Never ran", "so not compared; inputs that reach them can be given with -i", Style::Alert);
  for (const std::string& part : found.never_ran) print_line("  " + part);
}

}  // namespace axil::cli
