// Stand-ins for a file's nodes that cannot become core operators, for now or for good.
#pragma once

#include <any>

#include "graph/constant.h"
#include "ops/common.h"

namespace axil::ops {

/// Turns one node of a file into core operators. It must own all that it refers to, and keep no state, since
/// it may be called again at run time and from several threads.
using Translation = std::function<Values(Builder& b, const Values& inputs)>;

/// A node whose translation needs a rank or a value that is known only at run time. The executor then
/// translates it for the inputs that have come, and keeps the result for the next time.
struct Deferred {
  static constexpr std::string_view kName = "Deferred";
  static bool is_tuned() { return true; }

  Translation translation;
  Types outputs;
  std::any source;  ///< The node in its own format's terms, for that format's exporter.
  std::vector<ir::ConstantPtr> constants;  ///< Those that `translation` may use beside its inputs.
  size_t input_count = 0;                  ///< With those left out at the end. Set by translate().

  Types infer(Inference& in) const;
  static std::vector<Datum> evaluate(DynamicCall& call);
};

/// Tries `node.translation` now, and adds `node` itself if that throws NotYetKnown. So an importer can ask
/// for any rank or constant as if it were always known. `node.outputs` need give no more than the number of
/// outputs, but the more they tell, the less is deferred after them; a size that is kUnknownSize gets a
/// symbol.
Values translate(Builder& b, const Values& inputs, Deferred node);

inline constexpr int64_t kUnknownSize = -1;

/// A node that Axil cannot honour. The graph can be inspected, but not compiled if an output needs this.
struct Unsupported {
  static constexpr std::string_view kName = "Unsupported";

  std::string what;  ///< As in "com.example.Foo" or "Resize with mode \"area\"". Already escaped.
  size_t outputs = 1;
  Types types;  ///< Of the outputs, if they are known.

  Types infer(Inference& /*in*/) const { return types.empty() ? Types(outputs) : types; }
  std::vector<Datum> evaluate(DynamicCall& call) const;
  std::string describe() const { return what; }
};

/// An error that is reported only if this point is reached.
struct Fail {
  static constexpr std::string_view kName = "Fail";

  std::string message;
  Types outputs;

  Types infer(Inference& /*in*/) const { return outputs; }
  std::vector<Datum> evaluate(DynamicCall& call) const;
};

}  // namespace axil::ops
