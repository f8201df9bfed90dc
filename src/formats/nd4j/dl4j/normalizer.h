// normalizer.bin: the scaling that DL4J keeps beside a network, for its user to apply.
#pragma once

#include "formats/nd4j/layers.h"

namespace axil::nd4j::dl4j {

/// Takes [from, from + span] to [to, to + to_span]. The first two are one number, or one for each channel.
struct Scaling {
  std::vector<double> from;
  std::vector<double> span;
  double to = 0;
  double to_span = 1;

  Expr apply(const Expr& x) const;
  Expr revert(const Expr& y) const;
};

struct Normalizer {
  std::string name;  ///< Of DL4J's class.
  std::vector<Scaling> inputs;
  std::vector<Scaling> outputs;  ///< Empty unless the labels were scaled too.
};

/// Throws `reason`, with advice on how to open the model all the same.
[[noreturn]] void refuse_normalizer(const std::string& reason);

Normalizer read_normalizer(const SourcePtr& source);

}  // namespace axil::nd4j::dl4j
