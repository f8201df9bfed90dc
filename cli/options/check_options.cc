#include "options/check_options.h"

#include <cmath>

#include "base/error.h"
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
  Table table({{}, {Style::Faint}, {Style::Faint}, {Style::Faint}, {Style::Alert}});
  for (const Comparison& found : comparisons) {
    if (found.difference == 0) {
      table.add({escape(found.name), "equal"});
      continue;
    }
    table.add({escape(found.name),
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
  for (const std::string& sample : found.samples)
    print_line("  " + (sample.empty() ? "none" : sample), Style::Faint);
  if (found.never_ran.empty()) return;
  print_heading("Never ran", "so not compared; inputs that reach them can be given with -i", Style::Alert);
  for (const std::string& part : found.never_ran) print_line("  " + part);
}

}  // namespace axil::cli
