#include "report/pixels.h"

#include <algorithm>
#include <cmath>

#include "graph/analysis.h"
#include "ops/elementwise/elementwise.h"

namespace axil::report {
namespace {

/// The median, as a scale for each pixel has outliers where the training data never varied.
double usual_magnitude(const ir::Constant& constant) {
  std::vector<double> values = constant.load().to_vector<double>();
  if (values.empty()) return 1;
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle, {},
                           [](double value) { return std::isnan(value) ? 0 : std::abs(value); });
  return std::abs(*middle);
}

}  // namespace

bool scales_pixels(const ir::Graph& graph, std::string_view input) {
  using enum ops::Binary::Kind;
  const std::vector<int> uses = ir::count_uses(graph);
  ir::Value pixels = std::ranges::find(graph.inputs, input, &ir::NamedValue::name)->value;
  double slope = 1;
  for (const ir::Node& node : graph.nodes) {
    if (std::ranges::count(node.inputs, pixels) == 0) continue;
    if (uses[pixels.id] != 1) break;
    if (const auto* binary = node.op.as<ops::Binary>()) {
      const ir::ConstantPtr& operand = graph[node.inputs[node.inputs[0] == pixels ? 1 : 0]].constant;
      const bool is_affine = binary->kind == Add || binary->kind == Sub || binary->kind == Mul ||
                             (binary->kind == Div && node.inputs[0] == pixels);
      if (!operand || !is_affine) break;
      if (binary->kind == Mul) slope *= usual_magnitude(*operand);
      if (binary->kind == Div) slope /= usual_magnitude(*operand);
    } else if (node.op->mode() != ir::Op::Mode::View && node.op.as<ops::Cast>() == nullptr) {
      break;
    }
    pixels = node.outputs[0];
  }
  // The usual factors are 1/255, 1/128, and one over a deviation of about 60.
  return slope > 1.0 / 512 && slope < 1.0 / 16;
}

}  // namespace axil::report
