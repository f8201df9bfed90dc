#include "cpu/elementwise/pointwise.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/parallel.h"
#include "base/rounding.h"
#include "cpu/element_types.h"
#include "cpu/integer/quantization.h"
#include "kernels/scratch.h"
#include "kernels/target.h"

namespace axil::cpu {
namespace {

using Source = Pointwise::Source;

constexpr int64_t kBufferBytes = 8192;
constexpr size_t kMaxOperands = 3;

/// Computes one block of the output after another. A block is rows and columns that are neighbours in memory.
class ChainRunner {
 public:
  ChainRunner(const Call& call, const Loops& loops, const std::vector<Pointwise::Step>& steps)
      : call_(call),
        inner_(loops.loops[0]),
        outer_(loops.loops[1]),
        steps_(steps),
        spare_(kernels::scratch<std::byte>(kernels::Scratch::Task,
                                           (kMaxOperands + Pointwise::kMaxSteps) * kBufferBytes)) {
    for (size_t i = 0; i < call.inputs.size(); ++i)
      input_sizes_[i] = static_cast<int64_t>(size_of(call.in(i).dtype()));
    for (size_t i = 0; i < steps.size(); ++i)
      result_sizes_[i] = static_cast<int64_t>(size_of(steps[i].dtype));
  }

  /// `offsets` and `start` are the block's place in the inputs and in the output.
  void run(int64_t rows, int64_t columns, const Loops::Offsets& offsets, int64_t start) {
    rows_ = rows;
    columns_ = columns;
    offsets_ = &offsets;
    for (step_ = 0; step_ < steps_.size(); ++step_) {
      results_[step_] = step_ + 1 == steps_.size() ? call_.out().bytes() + start * result_sizes_[step_]
                                                   : buffer_for_result();
      std::visit([&](const auto& function) { apply(function); }, steps_[step_].function);
    }
  }

 private:
  /// Rows of an operand, `stride` bytes apart.
  struct Rows {
    const std::byte* data;
    int64_t stride;
  };

  /// What an operand's buffer holds.
  struct Gathered {
    int input = -1;
    const std::byte* start = nullptr;
    int64_t rows = 0;
    int64_t columns = 0;

    bool operator==(const Gathered&) const = default;
  };

  const std::vector<Source>& operands() const { return steps_[step_].operands; }
  int64_t count() const { return rows_ * columns_; }
  std::byte* buffer(size_t index) const { return spare_ + index * kBufferBytes; }
  template <class T>
  T* result() const {
    return reinterpret_cast<T*>(results_[step_]);
  }
  int64_t element_size(Source source) const {
    return source.is_input ? input_sizes_[source.index] : result_sizes_[source.index];
  }

  /// That of a spent operand if one is as wide, since it is in the cache.
  std::byte* buffer_for_result() const {
    for (const Source source : operands()) {
      if (!source.is_input && element_size(source) == result_sizes_[step_]) return results_[source.index];
    }
    return buffer(kMaxOperands + step_);
  }

  void apply(const kernels::Activation& activation) const {
    kernels::activate(activation, dense<float>(0), result<float>(), count());
  }
  void apply(kernels::UnaryLoop loop) const { loop(dense<void>(0), result<void>(), count()); }
  void apply(const ops::Unary& function) const {
    const auto* x = dense<double>(0);
    std::transform(x, x + count(), result<double>(), [&](double value) { return function.apply(value); });
  }
  void apply(Pointwise::Dequantize /*step*/) const {
    const Source x = operands()[0];
    const DType dtype = x.is_input ? call_.in(x.index).dtype() : steps_[x.index].dtype;
    kernels::dequantize(quantization(dtype), dense<uint8_t>(0), result<float>(), count());
  }
  void apply(Pointwise::Quantize /*step*/) const {
    kernels::quantize(quantization(steps_[step_].dtype), dense<float>(0), result<uint8_t>(), count());
  }
  void apply(kernels::BinaryLoop loop) const {
    by_rows<2>([&](const auto& in, void* y, int64_t size) { loop(in[0], in[1], y, size); });
  }
  void apply(kernels::SelectLoop loop) const {
    by_rows<3>([&](const auto& in, void* y, int64_t size) { loop(in[0], in[1], in[2], y, size); });
  }
  void apply(kernels::Arithmetic op) const {
    // Rows too short for a few whole vectors are quicker copied end to end than taken one by one.
    const bool is_ragged = rows_ > 1 && columns_ < 24 && columns_ % kernels::lanes() != 0;
    const kernels::Operand a = float_operand(0, is_ragged);
    const kernels::Operand b = float_operand(1, is_ragged);
    const auto is_one_row = [&](const kernels::Operand& x) {
      return x.stride == (x.is_number ? 0 : columns_);
    };
    const bool is_flat = is_one_row(a) && is_one_row(b);
    kernels::combine(op, a, b, result<float>(), is_flat ? 1 : rows_, is_flat ? count() : columns_);
  }

  kernels::Quantization quantization(DType dtype) const {
    const auto parameter = [&](size_t i) {
      return i < operands().size() ? &call_.in(operands()[i].index) : nullptr;
    };
    return quantization_of(dtype, parameter(1), parameter(2));
  }

  /// Calls `loop(operands, result, size)` for each row, or once for all if they are short.
  template <size_t kOperands, class Loop>
  void by_rows(Loop loop) const {
    constexpr int64_t kLongRow = 128;
    const bool is_flat = columns_ < kLongRow;
    std::array<Rows, kOperands> in{};
    for (size_t i = 0; i < kOperands; ++i) in[i] = is_flat ? Rows{dense<std::byte>(i), 0} : rows_of(i);
    for (int64_t row = 0; row < (is_flat ? 1 : rows_); ++row) {
      std::array<const void*, kOperands> pointers{};
      for (size_t i = 0; i < kOperands; ++i) pointers[i] = in[i].data + row * in[i].stride;
      loop(pointers, results_[step_] + row * columns_ * result_sizes_[step_], is_flat ? count() : columns_);
    }
  }

  const std::byte* start_of(Source source) const {
    if (!source.is_input) return results_[source.index];
    return call_.in(source.index).bytes() + (*offsets_)[source.index] * element_size(source);
  }
  int64_t column_step(Source source) const { return source.is_input ? inner_.strides[source.index] : 1; }
  int64_t row_step(Source source) const {
    return source.is_input && rows_ > 1 ? outer_.strides[source.index] : columns_ * column_step(source);
  }

  /// Copies some rows of an operand into its buffer.
  const std::byte* gathered(size_t operand, int64_t rows) const {
    const Source source = operands()[operand];
    const int64_t step = column_step(source);
    const int64_t columns = columns_;
    // An input that is broadcast gives the same elements to block after block.
    const Gathered wanted{source.is_input ? source.index : -1, start_of(source), rows, columns};
    if (source.is_input && gathered_[operand] == wanted) return buffer(operand);
    gathered_[operand] = wanted;
    with_bits(element_size(source), [&]<class Bits>(Bits /*zero*/) {
      const auto* from = reinterpret_cast<const Bits*>(start_of(source));
      auto* to = reinterpret_cast<Bits*>(buffer(operand));
      const int64_t stride = row_step(source);
      // Rows as short as a box's corners are quicker a column at a time.
      constexpr int64_t kShortRow = 4;
      if (columns <= kShortRow) {
        for (int64_t i = 0; i < columns; ++i) {
#pragma GCC unroll 4
          for (int64_t row = 0; row < rows; ++row) to[row * columns + i] = from[row * stride + i * step];
        }
        return;
      }
      for (int64_t row = 0; row < rows; ++row, from += stride, to += columns) {
        if (step == 0) {
          std::fill_n(to, columns, *from);
        } else if (step == 1 && columns >= 16) {
          std::copy_n(from, columns, to);
        } else {
          for (int64_t i = 0; i < columns; ++i) to[i] = from[i * step];
        }
      }
    });
    return buffer(operand);
  }

  template <class T>
  const T* dense(size_t operand) const {
    const Source source = operands()[operand];
    const bool is_dense = column_step(source) == 1 && row_step(source) == columns_;
    return reinterpret_cast<const T*>(is_dense ? start_of(source) : gathered(operand, rows_));
  }

  Rows rows_of(size_t operand) const {
    const Source source = operands()[operand];
    if (column_step(source) == 1) return {start_of(source), row_step(source) * element_size(source)};
    if (row_step(source) == 0) return {gathered(operand, 1), 0};
    return {gathered(operand, rows_), columns_ * element_size(source)};
  }

  kernels::Operand float_operand(size_t operand, bool prefers_dense) const {
    const Source source = operands()[operand];
    const int64_t step = column_step(source);
    const bool is_uniform = step == 0 && row_step(source) == 0;
    if (prefers_dense ? !is_uniform : step != 0 && step != 1) return {dense<float>(operand), columns_, false};
    return {reinterpret_cast<const float*>(start_of(source)), row_step(source), step == 0};
  }

  const Call& call_;
  const Loops::Loop& inner_;
  const Loops::Loop& outer_;
  const std::vector<Pointwise::Step>& steps_;
  std::byte* spare_;
  std::array<int64_t, Pointwise::kMaxInputs> input_sizes_{};
  std::array<int64_t, Pointwise::kMaxSteps> result_sizes_{};

  int64_t rows_ = 0;
  int64_t columns_ = 0;
  const Loops::Offsets* offsets_ = nullptr;
  size_t step_ = 0;
  std::array<std::byte*, Pointwise::kMaxSteps> results_{};
  mutable std::array<Gathered, kMaxOperands> gathered_;
};

}  // namespace

void Pointwise::run(const Call& call) const {
  size_t widest = 1;
  double cost = 0;
  for (const Tensor* input : call.inputs) widest = std::max(widest, size_of(input->dtype()));
  for (const Step& step : steps) {
    widest = std::max(widest, size_of(step.dtype));
    cost += step.cost;
  }
  // However simple the chain, its input has to come from the cache of the thread that made it, or from
  // further.
  constexpr double kCyclesPerByte = 0.125;
  cost = std::max(cost, kCyclesPerByte * static_cast<double>(widest));
  // A long chain keeps several buffers in use, which must share L1.
  const auto block = static_cast<int64_t>(kBufferBytes / (steps.size() > 2 && widest == 4 ? 8 : widest));

  const Loops nest(call);
  const auto& loops = nest.loops;
  const int64_t width = std::min(loops[0].count, block);
  const int64_t height = std::min(loops[1].count, block / width);
  const int64_t across = divide_up(loops[0].count, width);
  const int64_t down = divide_up(loops[1].count, height);
  const int64_t planes = call.out().size() / (loops[0].count * loops[1].count);
  const auto block_cost = static_cast<int64_t>(cost * static_cast<double>(width * height));
  parallel_ranges(planes * down * across, block_cost, call.threads, [&](int64_t begin, int64_t end) {
    ChainRunner runner(call, nest, steps);
    for (int64_t index = begin; index < end; ++index) {
      const int64_t column = index % across * width;
      const int64_t row = index / across % down * height;
      const int64_t plane = index / across / down;
      runner.run(std::min(height, loops[1].count - row), std::min(width, loops[0].count - column),
                 nest.locate(plane, row, column), (plane * loops[1].count + row) * loops[0].count + column);
    }
  });
}

std::string Pointwise::describe() const {
  std::string text;
  for (const Step& step : steps) text += (text.empty() ? "" : ", ") + step.name;
  return text;
}

}  // namespace axil::cpu
