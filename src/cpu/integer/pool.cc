// A max pool of bytes, as follows the first layer of many quantised networks.
#include "cpu/conv/windows.h"
#include "cpu/integer/quantization.h"
#include "kernels/integer/conv.h"

namespace axil::cpu {
namespace {

using namespace ops;

/// Of x [N, spatial..., C].
struct PoolBytes {
  static constexpr std::string_view kName = "PoolBytes";
  static bool is_tuned() { return true; }

  Dims shape;
  Pool pool;

  Types infer(Inference& in) const { return {{in.dtype(0), shape}}; }
  void run(const Call& call) const {
    const Tensor& x = call.in();
    kernels::max_pool_bytes(windows_of(pool.window, x.shape(), call.out().shape()), is_signed(x.dtype()),
                            bytes_of(x), reinterpret_cast<uint8_t*>(call.out().bytes()), call.threads);
  }
  std::string describe() const { return pool.describe(); }
  Dim flops(const Signature& in, const Dims& output) const { return pool.flops(in, output); }
};

Replacement lower_byte_pool(Rewriter& r, const Node& node, const Pool& op) {
  const ir::Value x = node.inputs[0];
  if (op.kind != Pool::Kind::Max || op.indices || !is_8_bit(r, x) || !suits_kernels(op.window)) return {};
  const Axes order = channels_last(op.window.rank() + 2);
  const PoolBytes lowered{permuted(r.shape(node.outputs[0]), order), op};
  return transpose(r, r.add(lowered, {transpose(r, x, order)}), inverse(order));
}

}  // namespace

Rules byte_pool_rules() { return {rule<lower_byte_pool>("max pool of bytes")}; }

}  // namespace axil::cpu
