#include "cpu/elementwise/pointwise.h"

#include <algorithm>
#include <array>

#include "base/parallel.h"
#include "base/rounding.h"
#include "cpu/integer/quantization.h"
#include "kernels/scratch.h"
#include "kernels/target.h"

namespace axil::cpu {
namespace {

constexpr int64_t kBlock = 1024;

/// Rows and columns of the output that are neighbours in memory, and where the inputs have theirs.
class Block {
 public:
  Block(const Call& call, const Loops& loops, int64_t rows, int64_t columns, const Loops::Offsets& offsets,
        float* spare)
      : call_(call),
        inner_(loops.loops[0]),
        outer_(loops.loops[1]),
        rows_(rows),
        columns_(columns),
        offsets_(offsets),
        spare_(spare) {}

  /// `start` is the block's place in the output.
  void run(const std::vector<Pointwise::Step>& steps, int64_t start) {
    const Tensor& out = call_.out();
    for (size_t i = 0; i < steps.size(); ++i) {
      const auto& [function, operands, name] = steps[i];
      if (std::holds_alternative<Pointwise::Quantize>(function)) {
        return kernels::quantize(quantization(out.dtype(), operands), operand(operands[0], true, new_buffer(0)).data,
                               reinterpret_cast<uint8_t*>(out.bytes()) + start, rows_ * columns_);
      }
      const auto spent = std::ranges::find(operands, false, &Pointwise::Source::is_input);
      float* result = i + 1 == steps.size()     ? out.data<float>() + start
                      : spent != operands.end() ? results_[spent->index]
                                                : new_buffer(2 + i);
      if (const auto* activation = std::get_if<kernels::Activation>(&function)) {
        kernels::activate(*activation, operand(operands[0], true, new_buffer(0)).data, result,
                          rows_ * columns_);
      } else if (const auto* arithmetic = std::get_if<kernels::Arithmetic>(&function)) {
        combine(*arithmetic, operands, result);
      } else {
        dequantize(operands, result);
      }
      results_[i] = result;
    }
  }

 private:
  float* new_buffer(size_t index) const { return spare_ + index * kBlock; }

  kernels::Quantization quantization(DType dtype, const std::vector<Pointwise::Source>& sources) const {
    const auto parameter = [&](size_t i) {
      return i < sources.size() ? &call_.in(sources[i].index) : nullptr;
    };
    return quantization_of(dtype, parameter(1), parameter(2));
  }

  void dequantize(const std::vector<Pointwise::Source>& sources, float* result) const {
    const int input = sources[0].index;
    const uint8_t* from = bytes_of(call_.in(input)) + offsets_[input];
    if (!is_dense(input)) from = gather(input, from, reinterpret_cast<uint8_t*>(new_buffer(0)));
    kernels::dequantize(quantization(call_.in(input).dtype(), sources), from, result, rows_ * columns_);
  }

  void combine(kernels::Arithmetic op, const std::vector<Pointwise::Source>& sources, float* result) const {
    // Rows too short for a few whole vectors are quicker copied end to end than taken one by one.
    const bool ragged = rows_ > 1 && columns_ < 24 && columns_ % kernels::lanes() != 0;
    const kernels::Operand a = operand(sources[0], ragged && !is_uniform(sources[0]), new_buffer(0));
    const kernels::Operand b = operand(sources[1], ragged && !is_uniform(sources[1]), new_buffer(1));
    const auto is_one_row = [&](const kernels::Operand& x) {
      return x.stride == (x.is_number ? 0 : columns_);
    };
    const bool flat = is_one_row(a) && is_one_row(b);
    kernels::combine(op, a, b, result, flat ? 1 : rows_, flat ? rows_ * columns_ : columns_);
  }

  bool is_uniform(Pointwise::Source source) const {
    return source.is_input && inner_.strides[source.index] == 0 && outer_.strides[source.index] == 0;
  }

  bool is_dense(int input) const {
    return inner_.strides[input] == 1 && (rows_ == 1 || outer_.strides[input] == columns_);
  }

  template <class T>
  T* gather(int input, const T* from, T* buffer) const {
    const int64_t step = inner_.strides[input];
    const int64_t columns = columns_;
    for (int64_t row = 0; row < rows_; ++row, from += outer_.strides[input]) {
      for (int64_t i = 0; i < columns; ++i) buffer[row * columns + i] = from[i * step];
    }
    return buffer;
  }

  /// Copies an input into `buffer` if the kernels cannot read it where it is.
  kernels::Operand operand(Pointwise::Source source, bool must_be_dense, float* buffer) const {
    if (!source.is_input) return {results_[source.index], columns_, false};
    const float* data = floats(call_, source.index) + offsets_[source.index];
    const int64_t step = inner_.strides[source.index];
    if (must_be_dense ? !is_dense(source.index) : step != 0 && step != 1)
      return {gather(source.index, data, buffer), columns_, false};
    return {data, rows_ == 1 ? columns_ * step : outer_.strides[source.index], step == 0};
  }

  const Call& call_;
  const Loops::Loop& inner_;
  const Loops::Loop& outer_;
  int64_t rows_;
  int64_t columns_;
  const Loops::Offsets& offsets_;
  float* spare_;
  std::array<float*, Pointwise::kMaxSteps> results_{};
};

}  // namespace

void Pointwise::run(const Call& call) const {
  const Loops nest(call);
  const auto& loops = nest.loops;
  const int64_t width = std::min(loops[0].count, kBlock);
  const int64_t height = std::min(loops[1].count, kBlock / width);
  const int64_t across = divide_up(loops[0].count, width);
  const int64_t down = divide_up(loops[1].count, height);
  const int64_t planes = call.out().size() / (loops[0].count * loops[1].count);
  double cost = 0;
  for (const Step& step : steps) {
    const auto* activation = std::get_if<kernels::Activation>(&step.function);
    cost += (activation != nullptr ? activation->cost() : 0.3) * static_cast<double>(width * height);
  }

  parallel_ranges(planes * down * across, static_cast<int64_t>(cost), call.threads,
                  [&](int64_t begin, int64_t end) {
                    float* spare = kernels::scratch<float>(kernels::Scratch::Task, (2 + kMaxSteps) * kBlock);
                    for (int64_t index = begin; index < end; ++index) {
                      const int64_t column = index % across * width;
                      const int64_t row = index / across % down * height;
                      const int64_t plane = index / across / down;
                      Block(call, nest, std::min(height, loops[1].count - row),
                            std::min(width, loops[0].count - column), nest.locate(plane, row, column), spare)
                          .run(steps, (plane * loops[1].count + row) * loops[0].count + column);
                    }
                  });
}

std::string Pointwise::describe() const {
  std::string text;
  for (const Step& step : steps) text += (text.empty() ? "" : ", ") + step.name;
  return text;
}

}  // namespace axil::cpu
