// Spectra, determinants and random numbers.
#include <bit>

#include "formats/onnx/export/site.h"
#include "ops/elementwise/random.h"
#include "ops/numerics/determinant.h"
#include "ops/numerics/fourier.h"

namespace axil::onnx {
namespace {

/// At rank 3, the default axis is the same in every opset.
Values fourier(Site& site, const ops::Fourier& op) {
  const Expr x = site.in();
  if (bits_of(x.dtype()) < 32) return site.computed_in(DType::Float32);
  site.need(17, "DFT");
  const Expr signals = x.reshape({product(sizes_between(x.shape(), 0, x.rank() - 2)), x.dim(-2), 2});
  const Expr y =
      site.emit(Type{x.dtype(), signals.shape()}, "DFT", {signals}, {{"inverse", op.inverse ? 1 : 0}});
  return {y.reshape(site.shape())};
}

Values determinant(Site& site, const ops::Determinant& /*op*/) {
  return bits_of(site.dtype()) < 32 ? site.computed_in(DType::Float32) : site.emit("Det", site.inputs());
}

/// The float that the importer reads as this seed.
float as_float(uint32_t seed) {
  const auto number = static_cast<float>(seed);
  return static_cast<double>(number) == seed ? number : std::bit_cast<float>(seed);
}

Values random(Site& site, const ops::Random& op) {
  AttributeList attributes{{"dtype", code_of(DType::Float64)}};
  if (const std::optional<uint32_t> seed = op.seed()) attributes.emplace_back("seed", as_float(*seed));
  const std::optional<Shape> shape = to_shape(site.shape());
  if (!shape || shape->empty()) {
    return site.emit("RandomUniformLike", {site.scalar(0, DType::Float32).expand(site.shape())}, attributes);
  }
  attributes.emplace_back("shape", *shape);
  return site.emit("RandomUniform", {}, attributes);
}

constexpr Rule kNumericRules[] = {rule<fourier>(), rule<determinant>(), rule<random>()};

}  // namespace

std::span<const Rule> numeric_rules() { return kNumericRules; }

}  // namespace axil::onnx
