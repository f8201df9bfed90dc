// What ONNX Runtime's optimiser writes at its highest level. Channels lie in blocks as wide as the vectors of
// the CPU that it ran on, and the file does not say how wide those were.
#include "formats/onnx/operators.h"

namespace axil::onnx {
namespace {

Values explain(OnnxNode& /*node*/) {
  refuse("a layout for one CPU (use the original model, or save it with ORT_ENABLE_EXTENDED)");
}

}  // namespace

void add_nchwc_operators(Operators& operators) { operators.add({{"Conv", explain}}); }

}  // namespace axil::onnx
