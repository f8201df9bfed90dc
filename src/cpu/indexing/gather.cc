// Gather of whole rows, as for embeddings, with no list of offsets in between.
#include <cstring>

#include "base/parallel.h"
#include "cpu/lowering.h"
#include "ops/indexing.h"

namespace axil::cpu {
namespace {

struct Lookup {
  static constexpr std::string_view kName = "Lookup";

  Type type;

  Types infer(Inference& /*in*/) const { return {type}; }

  static void run(const Call& call) {
    const int64_t rows = call.in(0).dim(0);
    const std::span indices(call.in(1).data<int64_t>(), call.in(1).size());
    const size_t bytes = call.out().byte_size() / indices.size();
    const std::byte* table = call.in(0).bytes();
    std::byte* out = call.out().bytes();
    parallel_ranges(std::ssize(indices), 10 + static_cast<int64_t>(bytes) / 8, call.threads,
                    [&](int64_t begin, int64_t end) {
                      for (int64_t i = begin; i < end; ++i)
                        std::memcpy(out + i * bytes, table + ops::checked_index(indices[i], rows) * bytes,
                                    bytes);
                    });
  }
};

Replacement lower_gather(Rewriter& r, const Node& node, const ops::Gather& op) {
  const Type type{r.dtype(node.outputs[0]), r.shape(node.outputs[0])};
  if (op.axis != 0 || type.dtype == DType::String) return {};
  return r.add(Lookup{type}, {node.inputs[0], ops::cast(r, node.inputs[1], DType::Int64)});
}

}  // namespace

Rules gather_rules() { return {rule<lower_gather>("lookup of rows")}; }

}  // namespace axil::cpu
