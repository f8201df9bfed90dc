#include "formats/nd4j/dl4j/normalizer.h"

#include "arrays/nd4j_stream.h"

namespace axil::nd4j::dl4j {
namespace {

/// What DL4J takes for the spread of a feature that does not vary.
constexpr double kLeastSpan = 1e-5;

Expr per_channel(const Expr& x, const std::vector<double>& statistics) {
  const auto count = std::ssize(statistics);
  const Expr vector = numbers(x.builder(), statistics, x.dtype());
  if (count == 1) return vector.reshape({});
  require_size(x, 1, count, "features");
  return vector.along_axis(1, x.rank());
}

/// Two arrays follow: the means and deviations, or the least and greatest values.
Scaling read_scaling(JavaStream& stream, Scaling scaling, bool is_range) {
  scaling.from = stream.array().load().to_vector<double>();
  scaling.span = stream.array().load().to_vector<double>();
  check(scaling.from.size() == scaling.span.size(), "the statistics of the normaliser differ in length");
  for (size_t i = 0; i < scaling.span.size(); ++i) {
    scaling.span[i] = std::max(scaling.span[i] - (is_range ? scaling.from[i] : 0), kLeastSpan);
  }
  return scaling;
}

Scaling read_target(JavaStream& stream) {
  const double low = stream.real();
  return {.to = low, .to_span = stream.real() - low};
}

}  // namespace

Expr Scaling::apply(const Expr& x) const {
  const Expr shifted = x - per_channel(x, from);
  const Expr unit = shifted / per_channel(x, span);
  return to == 0 && to_span == 1 ? unit : unit * to_span + to;
}

Expr Scaling::revert(const Expr& y) const {
  const Expr stretched = (to == 0 && to_span == 1 ? y : (y - to) / to_span) * per_channel(y, span);
  return stretched + per_channel(y, from);
}

void refuse_normalizer(const std::string& reason) {
  throw UnsupportedError(reason +
                         ". Prepare the data yourself, and leave it out with normalizer=False "
                         "(--no-normalizer for the command, Context.withoutNormalizer() in Java)");
}

Normalizer read_normalizer(const SourcePtr& source) {
  if (source->head(2) == "\xac\xed")
    refuse_normalizer(str("{} is a serialised Java object, which only Java can read", source->label()));
  JavaStream stream(source);
  check(stream.text() == "NORMALIZER" && stream.int32() == 1, "{} is not a normaliser of DL4J's",
        source->label());
  const std::string type = stream.text();
  if (type == "IMAGE_MIN_MAX") {
    Scaling scaling = read_target(stream);
    scaling.from = {0};
    scaling.span = {stream.real()};
    return {"ImagePreProcessingScaler", {scaling}};
  }

  const bool is_multiple = type.starts_with("MULTI_");
  const bool is_range = type == "MIN_MAX" || type == "MULTI_MIN_MAX";
  if (!is_range && type != "STANDARDIZE" && type != "MULTI_STANDARDIZE")
    refuse_normalizer(
        str("{} is a normaliser of type {}, which is not supported", source->label(), quote(type)));
  Normalizer normalizer{
      str("{}Normalizer{}", is_multiple ? "Multi" : "", is_range ? "MinMaxScaler" : "Standardize")};
  const bool has_labels = stream.boolean();
  const int32_t inputs = is_multiple ? stream.int32() : 1;
  const int32_t outputs = is_multiple ? stream.int32() : 1;
  const Scaling target = is_range ? read_target(stream) : Scaling();
  for (int32_t i = 0; i < inputs; ++i) normalizer.inputs.push_back(read_scaling(stream, target, is_range));
  for (int32_t i = 0; has_labels && i < outputs; ++i)
    normalizer.outputs.push_back(read_scaling(stream, target, is_range));
  return normalizer;
}

}  // namespace axil::nd4j::dl4j
