// Comparisons, logic and Where, which build the masks of attention.
#include <functional>
#include <tuple>

#include "base/parallel.h"
#include "base/rounding.h"
#include "cpu/elementwise/loops.h"

namespace axil::cpu {
namespace {

using namespace ops;

/// out = function(inputs...), where the inputs broadcast. In... are the types of their elements.
template <class Out, class... In, class Function, size_t... kIndex>
void map_elements(const Call& call, Function function, std::index_sequence<kIndex...> /*indices*/) {
  const Loops nest(call);
  const Loops::Loop& inner = nest.loops[0];
  const int64_t width = std::min<int64_t>(inner.count, 4096);
  const int64_t across = divide_up(inner.count, width);
  parallel_ranges(
      call.out().size() / inner.count * across, 20 + width, call.threads, [&](int64_t begin, int64_t end) {
        for (int64_t index = begin; index < end; ++index) {
          const int64_t row = index / across;
          const int64_t column = index % across * width;
          const Loops::Offsets at = nest.locate(row / nest.loops[1].count, row % nest.loops[1].count, column);
          const std::tuple from{reinterpret_cast<const In*>(call.in(kIndex).bytes()) + at[kIndex]...};
          const std::array strides{inner.strides[kIndex]...};
          Out* to = reinterpret_cast<Out*>(call.out().bytes()) + row * inner.count + column;
          for (int64_t i = 0, count = std::min(width, inner.count - column); i < count; ++i) {
            to[i] = function(std::get<kIndex>(from)[i * strides[kIndex]]...);
          }
        }
      });
}

template <class T, class Function>
void test_elements(const Call& call, Function function) {
  map_elements<uint8_t, T, T>(call, function, std::make_index_sequence<2>());
}

struct Compare {
  static constexpr std::string_view kName = "Compare";

  Dims shape;
  Binary binary;

  Types infer(Inference& /*in*/) const { return {{DType::Bool, shape}}; }
  std::string describe() const { return binary.describe(); }
  static Access access(size_t /*input*/) { return Access::Strided; }

  template <class T>
  void order(const Call& call) const {
    if (binary.kind == BinaryKind::Equal) return test_elements<T>(call, std::equal_to());
    return binary.kind == BinaryKind::Less ? test_elements<T>(call, std::less())
                                           : test_elements<T>(call, std::less_equal());
  }
  void run(const Call& call) const {
    switch (call.in().dtype()) {
      case DType::Float32: return order<float>(call);
      case DType::Int32: return order<int32_t>(call);
      case DType::Int64: return order<int64_t>(call);
      default:
        if (binary.kind == BinaryKind::And)
          return test_elements<uint8_t>(call, [](uint8_t a, uint8_t b) { return std::min(a, b) != 0; });
        return test_elements<uint8_t>(call, [](uint8_t a, uint8_t b) { return (a | b) != 0; });
    }
  }
};

struct Select {
  static constexpr std::string_view kName = "Select";

  Type type;

  Types infer(Inference& /*in*/) const { return {type}; }
  static Access access(size_t /*input*/) { return Access::Strided; }

  template <class Bits>
  static void select(const Call& call) {
    // No branch, as masks are often hard to predict.
    const auto choose = [](uint8_t condition, Bits a, Bits b) {
      return b ^ ((a ^ b) & -static_cast<Bits>(condition != 0));
    };
    map_elements<Bits, uint8_t, Bits, Bits>(call, choose, std::make_index_sequence<3>());
  }
  void run(const Call& call) const {
    return size_of(type.dtype) == 4 ? select<uint32_t>(call) : select<uint64_t>(call);
  }
};

bool is_common(DType dtype) {
  return dtype == DType::Float32 || dtype == DType::Int32 || dtype == DType::Int64;
}

Replacement lower_comparison(Rewriter& r, const Node& node, const Binary& op) {
  const DType dtype = r.dtype(node.inputs[0]);
  const bool orders =
      op.kind == BinaryKind::Equal || op.kind == BinaryKind::Less || op.kind == BinaryKind::LessOrEqual;
  const bool joins = op.kind == BinaryKind::And || op.kind == BinaryKind::Or;
  if (orders ? !is_common(dtype) : !joins || dtype != DType::Bool) return {};
  return r.add(Compare{r.shape(node.outputs[0]), op}, node.inputs);
}

Replacement lower_where(Rewriter& r, const Node& node, const Where& /*op*/) {
  const Type type{r.dtype(node.outputs[0]), r.shape(node.outputs[0])};
  return is_common(type.dtype) && r.dtype(node.inputs[0]) == DType::Bool ? r.add(Select{type}, node.inputs)
                                                                         : ir::Value{};
}

}  // namespace

Rules mask_rules() { return {rule<lower_comparison>("comparison"), rule<lower_where>("selection")}; }

}  // namespace axil::cpu
