#include "simplify/simplify.h"

#include "simplify/branches.h"
#include "simplify/rules.h"

namespace axil::simplify {

Rules joined(std::initializer_list<Rules> lists) {
  Rules all;
  for (const Rules& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

void run(ir::Graph& graph, Journal& journal) {
  static const Rules kRecognition =
      joined({cleanup_rules(), activation_rules(), norm_rules(), attention_rules(), lookup_rules()});
  // These come second because they would take apart the forms that the first look for.
  static const Rules kMotion = joined({cleanup_rules(), weight_rules(), transpose_rules(Sinking::Cautious)});

  drop_unused_results(graph);
  Rewriter::run(graph, kRecognition, journal);
  Rewriter::run(graph, kMotion, journal);
  rewrite_bodies(graph, [&](ir::Graph& body) { run(body, journal); });
}

}  // namespace axil::simplify
