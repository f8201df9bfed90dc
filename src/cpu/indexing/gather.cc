// Gathers and scatters that go straight from each index to its elements.
#include "base/parallel.h"
#include "cpu/indexing/locators.h"
#include "ops/plain.h"
#include "tensor/copy.h"

namespace axil::cpu {
namespace {

using namespace ops;

AlongAxis locate(const Call& call, const Gather& op) { return {call.in(0), call.in(1), op.axis}; }
ByElement locate(const Call& call, const GatherElements& op) { return {call.in(0), call.in(1), op.axis}; }
ByElement locate(const Call& call, const ScatterElements& op) { return {call.in(0), call.in(1), op.axis}; }
AtTuples locate(const Call& call, const GatherND& op) { return {call.in(0), call.in(1), op.batch_axes}; }
AtTuples locate(const Call& call, const ScatterND& /*op*/) { return {call.in(0), call.in(1), 0}; }

/// Any of the gathers, with int64 indices.
template <class Op>
struct Lookup {
  static constexpr std::string_view kName = "Lookup";
  static bool is_tuned() { return true; }

  Op op;

  Types infer(Inference& in) const { return op.infer(in); }
  std::string describe() const { return std::string(Op::kName); }

  void run(const Call& call) const {
    const auto locator = locate(call, op);
    const auto size = static_cast<int64_t>(size_of(call.out().dtype()));
    const int64_t bytes = locator.length() * size;
    const std::byte* x = call.in().bytes();
    std::byte* y = call.out().bytes();
    parallel_ranges(locator.count(), 3 + bytes / 8, call.threads, [&](int64_t begin, int64_t end) {
      if (locator.length() == 1) {
        return with_bits(size, [&]<class Bits>(Bits /*zero*/) {
          locator.for_each(begin, end, [=](int64_t i, int64_t offset) {
            std::memcpy(y + i * sizeof(Bits), x + offset * sizeof(Bits), sizeof(Bits));
          });
        });
      }
      with_copier(bytes, [&](auto copy) {
        locator.for_each(begin, end,
                         [=](int64_t i, int64_t offset) { copy(y + i * bytes, x + offset * size); });
      });
    });
  }
};

/// Either scatter, with int64 indices. Updates may meet, so one thread applies them in order.
template <class Op>
struct Update {
  static constexpr std::string_view kName = "Update";
  static bool is_tuned() { return true; }

  Op op;

  Types infer(Inference& in) const { return op.infer(in); }
  std::string describe() const { return std::string(Op::kName); }
  static bool may_overwrite(size_t input) { return input == 0; }

  void run(const Call& call) const {
    if (call.in().bytes() != call.out().bytes()) copy_elements(call.in(), call.out(), call.threads);
    if (op.mode == ScatterMode::Replace) return replace(call);
    with_machine_type(call.out().dtype(), [&]<class T>(T /*zero*/) {
      switch (op.mode) {
        case ScatterMode::Add: return combine<T, wrapping_add<T>>(call);
        case ScatterMode::Mul: return combine<T, wrapping_mul<T>>(call);
        case ScatterMode::Min: return combine<T, least<T>>(call);
        default: return combine<T, greatest<T>>(call);
      }
    });
  }

  void replace(const Call& call) const {
    const auto locator = locate(call, op);
    if (locator.count() == 0) return;
    const auto size = static_cast<int64_t>(size_of(call.out().dtype()));
    const int64_t bytes = locator.length() * size;
    const std::byte* updates = call.in(2).bytes();
    std::byte* y = call.out().bytes();
    with_copier(bytes, [&](auto copy) {
      locator.for_each(0, locator.count(),
                       [=](int64_t i, int64_t offset) { copy(y + offset * size, updates + i * bytes); });
    });
  }

  template <class T, T (*kCombine)(T, T)>
  void combine(const Call& call) const {
    const auto locator = locate(call, op);
    if (locator.count() == 0) return;
    const T* updates = call.in(2).data<T>();
    T* y = call.out().data<T>();
    locator.for_each(0, locator.count(), [&](int64_t i, int64_t offset) {
      const int64_t length = locator.length();
      for (int64_t k = 0; k < length; ++k) y[offset + k] = kCombine(y[offset + k], updates[i * length + k]);
    });
  }
};

template <class Op>
Replacement lower_gather(Rewriter& r, const Node& node, const Op& op) {
  if (r.dtype(node.outputs[0]) == DType::String) return {};
  return r.add(Lookup<Op>{op}, {node.inputs[0], cast(r, node.inputs[1], DType::Int64)});
}

template <class Op>
Replacement lower_scatter(Rewriter& r, const Node& node, const Op& op) {
  const DType stated = r.dtype(node.outputs[0]);
  const bool only_moves = op.mode == ScatterMode::Replace;
  const DType dtype = only_moves ? stated : machine_type_for(stated);
  if (only_moves ? dtype == DType::String : !is_machine_type(dtype)) return {};
  const ir::Value y =
      r.add(Update<Op>{op}, {cast(r, node.inputs[0], dtype), cast(r, node.inputs[1], DType::Int64),
                             cast(r, node.inputs[2], dtype)});
  return cast(r, y, stated);
}

}  // namespace

Rules gather_rules() {
  return {
      rule<lower_gather<Gather>>("gather"),      rule<lower_gather<GatherElements>>("gather"),
      rule<lower_gather<GatherND>>("gather"),    rule<lower_scatter<ScatterElements>>("scatter"),
      rule<lower_scatter<ScatterND>>("scatter"),
  };
}

}  // namespace axil::cpu
