// What the graph tells of each tensor that a session carries.
#pragma once

#include "axil/model.h"
#include "graph/graph.h"

namespace axil::api {

struct Carried {
  enum class Kind : uint8_t {
    Recurrent,  ///< Each run makes it anew, so no earlier value can be had from it.
    Growing,    ///< Each run adds positions along `axis`, and keeps the earlier ones.
    Addressed,  ///< It keeps its size, and an input says where along `axis` to write.
    Settled,    ///< The first run makes it and later ones leave it, as an encoder's keys.
  };

  size_t input;
  size_t output;
  Kind kind = Kind::Recurrent;
  std::optional<int> axis;  ///< Along which its length changes, or it is written.
};

std::vector<Carried> describe_carried(const ir::Graph& graph, const StatePairs& pairs);

/// Works out the shapes that state has before the first run.
class InitialShapes {
 public:
  /// `inputs` are in the graph's order, and absent for the state that is wanted.
  InitialShapes(const ir::Graph& graph, std::span<const Datum> inputs, int64_t batch_size);

  /// Throws if nothing tells a size.
  Shape of(const Carried& carried) const;

 private:
  const ir::Graph& graph_;
  Bindings given_;  // by the inputs
  Bindings sizes_;  // those, and what follows from them
  int64_t batch_size_;
  bool is_opaque_;  // whether the run has conditions that the constraints do not show
};

}  // namespace axil::api
