#include "axil/c/verify.h"

#include <cmath>

#include "api/c_api/handles.h"
#include "api/c_api/structs.h"
#include "axil/portability.h"

using namespace axil;
using namespace axil::c_api;

namespace {

VerifyOptions verify_options(const Graph& graph, const axil_options& options) {
  VerifyOptions chosen = options.save.verify;
  chosen.threads = options.compile.threads;
  for (const auto& [name, tensor] : options.inputs)
    add_input(chosen.inputs, graph.inputs(), name.c_str(), tensor);
  return chosen;
}

axil_comparison comparison_struct(const Comparison& from) {
  return {.name = from.name.c_str(),
          .mismatch = from.mismatch.c_str(),
          .difference = from.difference,
          .tolerance = from.tolerance,
          .cosine = from.cosine.value_or(NAN),
          .top1_agreement = from.top1_agreement.value_or(NAN)};
}

axil_culprit culprit_struct(const Culprit& from) {
  return {comparison_struct(from.tensor), from.node.c_str(), from.rewrite.c_str()};
}

axil_verification* new_verification(const Verification& verification) {
  return new_struct<axil_verification>([&](Pool& pool) {
    const Verification& from = pool.keep(verification);
    return axil_verification{.outputs = pool.array(from.outputs, comparison_struct),
                             .output_count = from.outputs.size(),
                             .tensors = pool.array(from.tensors, comparison_struct),
                             .tensor_count = from.tensors.size(),
                             .samples = pool.texts(from.samples),
                             .never_ran = pool.texts(from.never_ran),
                             .culprit = from.culprit ? &pool.keep(culprit_struct(*from.culprit)) : nullptr,
                             .agree = from.agree()};
  });
}

}  // namespace

axil_error* axil_graph_verify(const axil_graph* graph, const axil_graph* other, const axil_options* options,
                              axil_verification** verification) {
  return answer(verification, [&] {
    const Graph& original = given(graph, "graph")->graph;
    const VerifyOptions chosen = verify_options(original, or_defaults(options));
    const Interrupt interrupt = or_defaults(options).interrupt();
    return new_verification(other ? verify(original, other->graph, chosen, interrupt)
                                  : verify(original, chosen, interrupt));
  });
}

axil_error* axil_graph_save(const axil_graph* graph, const char* path, const axil_options* options,
                            axil_verification** verification) {
  return guarded([&] {
    const Graph& original = given(graph, "graph")->graph;
    SaveOptions chosen = or_defaults(options).save;
    chosen.verify = verify_options(original, or_defaults(options));
    const auto found = original.save(given(path, "path"), chosen, or_defaults(options).interrupt());
    if (verification) *verification = found ? new_verification(*found) : nullptr;
  });
}

void axil_verification_free(axil_verification* verification) { free_struct(verification); }

axil_error* axil_graph_float64_caveat(const axil_graph* graph, axil_bytes** caveat) {
  return create_struct(caveat, [&](Pool& pool) {
    return to_struct(float64_caveat(given(graph, "graph")->graph).value_or(""), pool);
  });
}
