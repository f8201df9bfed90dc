#include "report/view/formulas.h"

#include <map>

namespace axil::report {

void simplify_formulas(Drawing& drawing, const Explanation& explanation) {
  std::map<const ir::Graph*, ShapeSimplifier> simplifiers;
  for (Drawing::Node& node : drawing.nodes) {
    if (node.kind == Drawing::Node::Kind::Input && !node.body) continue;
    const ir::Graph* body = node.body ? drawing.bodies[*node.body].core : nullptr;
    ShapeSimplifier& simplify = simplifiers.try_emplace(body, explanation, body).first->second;
    node.flops = simplify(node.flops);
    for (const int output : node.outputs) {
      std::optional<Dims>& shape = drawing.tensors[output].type.shape;
      if (!shape) continue;
      for (Dim& size : *shape) size = simplify(size);
    }
  }
}

}  // namespace axil::report
