// A product with block-quantised weights, in the int8 arithmetic that the file asks for.
#include "base/parallel.h"
#include "cpu/gemm/half_weights.h"
#include "cpu/gemm/operators.h"
#include "kernels/scratch.h"
#include "kernels/target.h"
#include "ops/layers/packed_matmul.h"

namespace axil::cpu {
namespace {

/// (codes [N, blocks, bytes], scales, zeros?) -> uint8 [panels, blocks, bytes]
struct PackBlocks {
  static constexpr std::string_view kName = "PackBlocks";
  static bool is_tuned() { return true; }

  kernels::BlockFormat format;

  Types infer(Inference& in) const {
    const Dim panels = ceil_div(in.shape(0)[0], kernels::block_panel_width());
    return {{DType::UInt8, Dims{panels, in.shape(0)[1], format.block_bytes()}}};
  }
  void run(const Call& call) const {
    const int64_t width = kernels::block_panel_width();
    for (int64_t panel = 0; panel < call.out().dim(0); ++panel) {
      const int64_t columns = std::min(width, call.in().dim(0) - panel * width);
      const auto part = [&](size_t input) { return call.in(input).slice(0, panel * width, columns); };
      kernels::pack_block_panel(format, columns, call.in().dim(1), part(0).data<uint8_t>(), part(1).bytes(),
                                call.has(2) ? part(2).bytes() : nullptr,
                                call.out().slice(0, panel, 1).bytes());
    }
  }
  bool operator==(const PackBlocks&) const = default;
};

/// Scales are a fifth of 4-bit weights' bytes, and often came from 16-bit numbers.
DType type_for_scales(const Rewriter& r, ir::Value scales, ir::Value zeros) {
  if (!r.is_constant(scales) || (zeros && !r.is_constant(zeros))) return DType::Float32;
  const DType exact = measured_exact_type(*r.graph()[scales].constant);
  return !zeros || exact == DType::Float32 || is_exact_in(r.load(zeros), exact) ? exact : DType::Float32;
}

Replacement lower_int8_blocks(Rewriter& r, const Node& node, const ops::PackedMatMul& op) {
  const std::optional<Shape> shape = to_shape(r.shape(node.inputs[2]));
  if (op.rounded_group == 0 || !is_float32(r, node.outputs[0]) || !shape || element_count(*shape) == 0)
    return {};
  const ir::Value scales = node.inputs[2];
  const ir::Value zeros = zero_points_as_floats(r, node, op.bits);
  const PackedWeights parameters{type_for_scales(r, scales, zeros)};
  const kernels::BlockFormat format{op.bits, op.block, op.rounded_group, parameters.element,
                                    static_cast<bool>(zeros)};
  const ir::Value panels = r.add_folded(PackBlocks{format}, {node.inputs[1], parameters.narrowed(r, scales),
                                                             zeros ? parameters.narrowed(r, zeros) : zeros});
  return r.add(Int8BlockGemm{r.shape(node.outputs[0]), format}, {node.inputs[0], panels});
}

}  // namespace

Types Int8BlockGemm::infer(Inference& in) const {
  in.expect_dtype(kWeights, DType::UInt8, "the packed weights");
  return float32_of(shape);
}

bool Int8BlockGemm::shares_data_with(const Int8BlockGemm& other) const {
  kernels::BlockFormat alike = other.format;
  alike.scale_type = format.scale_type;
  return alike == format;
}

void Int8BlockGemm::for_each_part(const Call& call, int64_t columns, int64_t products, PartTask task) const {
  const int64_t depth = call.in(kData).dim(-1);
  const int64_t rows = call.in(kData).size() / depth;
  const int64_t groups = call.in(kWeights).dim(1) * format.block / format.group;
  const int64_t height = kernels::block_tile_rows();
  const int64_t tiles = divide_up(rows, height);
  auto* const rounded = kernels::scratch<kernels::RoundedGroup>(kernels::Scratch::Shared, rows * groups);
  parallel_ranges(tiles, std::min(rows, height) * depth, call.threads, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin * height; row < end * height; row += height) {
      kernels::round_tile(format, floats(call, kData) + row * depth, std::min(height, rows - row), depth,
                          groups, rounded + row * groups);
    }
  });

  // Even a single row has to read all the weights, which takes as long as multiplying by half a tile.
  const double work = static_cast<double>(std::max(rows, height / 2) * products * depth) / 3;
  const int threads = threads_worth(kernels::cycles_for(work * static_cast<double>(columns)), call.threads);
  const int64_t rows_in_cache = kernels::cache_size() / 2 / (groups * int64_t{sizeof(kernels::RoundedGroup)});
  const kernels::GemmPartition partition({1, rows, columns, depth}, panel_width(), rows_in_cache, threads,
                                         height);
  parallel_for(partition.tasks(), threads, [&](int64_t index) {
    const kernels::GemmPartition::Block block = partition.block(index);
    task({block, rounded + block.first_row * groups});
  });
}

void Int8BlockGemm::multiply(const Call& call, const ProductPart& part) const {
  const auto& [item, row, rows, column, columns] = part.block;
  const Tensor& panels = call.in(kWeights);
  const int64_t stride = call.out().shape().back();
  const int64_t start = row * stride + column;
  kernels::multiply_blocks({.format = format,
                            .rows = rows,
                            .columns = columns,
                            .blocks = panels.shape()[1],
                            .a = part.rounded,
                            .b = panels.bytes() + column / panel_width() * panels.strides()[0],
                            .c = call.out().data<float>() + start,
                            .stride = stride,
                            .bias = call.has(kBias) ? floats(call, kBias) + column : nullptr,
                            .addend = call.has(kAddend) ? floats(call, kAddend) + start : nullptr,
                            .activation = epilogue.activation});
}

void Int8BlockGemm::run(const Call& call) const {
  for_each_part(call, call.out().dim(-1), 1, [&](const ProductPart& part) { multiply(call, part); });
}

Rules int8_block_rules() { return {rule<lower_int8_blocks>("block-quantised GEMM in int8")}; }

}  // namespace axil::cpu
