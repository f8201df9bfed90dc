// Products whose weights have 4 bits and a scale for each block: ONNX Runtime's MatMulNBits.
#include <algorithm>

#include "quantize/plan.h"
#include "quantize/rounding.h"
#include "quantize/statistics.h"

namespace axil::quantizer {
namespace {

constexpr Grid kNibbles{-8, 7, 32};
/// A few thousand tokens tell little of a Hessian with as many rows, so it is not followed too closely.
constexpr float kNibbleDamping = 0.2F;
/// Weights that are also an embedding table are read as they are, so they must stay near their own values.
constexpr float kTiedDamping = 1;

/// Codes [K, N] as uint8 [N, blocks, bytes], two to a byte.
Tensor packed_nibbles(const Tensor& codes) {
  const Tensor rows = codes.swapaxes(0, 1).dense();
  Tensor packed =
      Tensor::empty(DType::UInt8, {rows.dim(0), rows.dim(1) / kNibbles.block, kNibbles.block / 2});
  const int8_t* code = rows.data<int8_t>();
  for (uint8_t& byte : std::span(packed.data<uint8_t>(), packed.size())) {
    byte = static_cast<uint8_t>((code[0] - kNibbles.lowest) | (code[1] - kNibbles.lowest) << 4);
    code += 2;
  }
  return packed;
}

bool is_tied(const Layer& table, const Layer& product) {
  return table.kind == Layer::Kind::Table && table.stored == product.stored &&
         table.is_transposed != product.is_transposed;
}

/// The tied tables then read the product's codes, so that the file holds them once.
Change int4_product(const Layer& layer, const std::vector<Layer>& tied, const Moments& moments,
                    const Multiplier& multiplier) {
  const Tensor weights = layer.load().dense();
  const int64_t depth = weights.dim(0);
  const int64_t columns = weights.dim(1);
  const Tensor scales = choose_scales(weights, kNibbles, tied.empty() ? moments.power : std::vector<float>(),
                                      multiplier.threads());
  const Tensor packed = packed_nibbles(round_with_feedback(
      weights, kNibbles, scales, moments.hessian, tied.empty() ? kNibbleDamping : kTiedDamping, multiplier));

  const auto apply = [=, by_column = scales.swapaxes(0, 1).dense()](Editor& editor) {
    const std::string codes = editor.store(layer.stored + "_int4", packed);
    const std::string units = editor.store(layer.stored + "_scales", by_column);
    editor.replace_with_contrib(
        layer.position, "MatMulNBits", {layer.input, codes, units},
        {{"K", depth}, {"N", columns}, {"bits", 4}, {"block_size", kNibbles.block}, {"accuracy_level", 4}});
    for (const Layer& table : tied) {
      const std::string shape = editor.store(codes + "_shape", Tensor::of({2}, Shape{columns, depth / 2}));
      const std::string rows = editor.add(codes + "_rows", "Reshape", {codes, shape});
      editor.replace_with_contrib(
          table.position, "GatherBlockQuantized", {rows, table.input, units},
          {{"bits", 4}, {"block_size", kNibbles.block}, {"gather_axis", 0}, {"quantize_axis", 1}});
    }
  };
  return {layer.name, apply};
}

}  // namespace

Plan plan_int4(const Index& index, const Job& job) {
  Plan plan;
  std::vector<Layer> products;
  std::vector<Layer> tables;
  std::map<Site, bool> sites;
  for (const Layer& layer : find_layers(index)) {
    if (plan.rules_out(layer)) continue;
    if (layer.kind == Layer::Kind::Table) {
      tables.push_back(layer);
    } else if (layer.kind == Layer::Kind::Convolution) {
      plan.leave(layer, "convolutions have no 4-bit form");
    } else if (layer.shape()[0] % kNibbles.block != 0) {
      plan.leave(layer, str("its depth is no multiple of {}", kNibbles.block));
    } else {
      products.push_back(layer);
      if (!layer.is_shared) sites[{layer.input, -1}] = true;
    }
  }

  const std::map<Site, Moments> moments = gather_moments(index.model(), sites, job);
  const Multiplier multiplier(job.threads);
  size_t done = 0;
  for (const Layer& layer : products) {
    const auto shares_weights = [&](const Layer& table) { return is_tied(table, layer); };
    std::vector<Layer> tied;
    std::ranges::copy_if(tables, std::back_inserter(tied), shares_weights);
    std::erase_if(tables, shares_weights);
    const Moments seen = layer.is_shared ? Moments() : moments.at({layer.input, -1});
    plan.changes.push_back(int4_product(layer, tied, seen.is_usable() ? seen : Moments(), multiplier));
    job.progress("layers rounded", ++done, products.size());
  }
  for (const Layer& table : tables) plan.changes.push_back(int8_table(table, job.threads));
  return plan;
}

}  // namespace axil::quantizer
