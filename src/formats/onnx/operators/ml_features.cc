// The operators of ai.onnx.ml that prepare features, and those that take or give maps.
#include <cmath>
#include <numeric>

#include "formats/onnx/operators.h"
#include "formats/onnx/operators/ml.h"
#include "ops/text/keys.h"

namespace axil::onnx {
namespace {

Values scaler(OnnxNode& node) {
  const std::vector<float> offset = node.reals("offset");
  const std::vector<float> scale = node.reals("scale");
  Expr x = node.in().dtype() == DType::Float64 ? node.in() : node.in().cast(DType::Float32);
  if (!offset.empty()) x = x - node.vector(offset).cast(x.dtype());
  if (!scale.empty()) x = x * node.vector(scale).cast(x.dtype());
  return {x.cast(DType::Float32)};
}

Values array_feature_extractor(OnnxNode& node) {
  const Expr x = node.in().rank() == 1 ? node.in().unsqueeze({0}) : node.in();
  return {x.gather(node.in(1).flat(), -1)};
}

Values binarizer(OnnxNode& node) {
  const Expr x = node.in();
  return {((is_float(x.dtype()) ? x : x.cast(DType::Float64)) > node.real("threshold", 0)).cast(x.dtype())};
}

Values imputer(OnnxNode& node) {
  node.ignore(
      {"imputed_value_floats", "imputed_value_int64s", "replaced_value_float", "replaced_value_int64"});
  const Expr x = node.in();
  const bool has_floats = is_float(x.dtype());
  const Expr imputed = has_floats ? node.vector(node.reals("imputed_value_floats"))
                                  : node.vector(node.integers("imputed_value_int64s"));
  check(imputed.size() != 0, "it has no values to impute for {}", x.dtype());
  const double replaced = node.real("replaced_value_float", 0);
  const Expr is_missing = !has_floats            ? equal(x, Dim(node.integer("replaced_value_int64", 0)))
                          : std::isnan(replaced) ? x.apply(UnaryKind::IsNaN)
                                                 : equal(x, replaced);
  return {where(is_missing, imputed.cast(x.dtype()).expand(x.shape()), x)};
}

Values normalizer(OnnxNode& node) {
  const Expr x = feature_rows(node).cast(DType::Float32);
  const int power = node.choice<int>("norm", {{"MAX", 0}, {"L1", 1}, {"L2", 2}});
  const Expr norm = power == 0   ? x.reduce(ReduceKind::Max, {1})
                    : power == 1 ? x.apply(UnaryKind::Abs).sum({1})
                                 : (x * x).sum({1}).apply(UnaryKind::Sqrt);
  return {(x / where(equal(norm, 0), 1, norm)).reshape(node.in().shape())};
}

Values feature_vectorizer(OnnxNode& node) {
  const Integers widths = node.integers("inputdimensions");
  Exprs parts = node.inputs();
  check(widths.size() == parts.size(), "it has {} inputs, but {} inputdimensions", parts.size(),
        widths.size());
  for (size_t i = 0; i < parts.size(); ++i) {
    const Expr rows = parts[i].flatten(parts[i].rank() > 1 ? 1 : 0);
    const Dim kept = min(rows.dim(1), widths[i]);
    parts[i] = rows.cast(DType::Float32).slice(1, 0, kept).pad(1, 0, widths[i] - kept);
  }
  return {concat(parts, 1)};
}

/// Where each element is among `keys`, or their number.
Expr find_among(const Expr& x, const Tensor& keys) {
  check((x.dtype() == DType::String) == (keys.dtype() == DType::String),
        "its keys are {}, but its input is {}", keys.dtype(), x.dtype());
  return x.cast(keys.dtype()).apply(ops::FindKeys(keys));
}

Values one_hot_encoder(OnnxNode& node) {
  const Tensor categories = texts_or_integers(node, "cats_strings", "cats_int64s");
  const Expr all = node.iota(categories.size());
  Expr found = find_among(node.in(), categories);
  // An unknown category is then an index out of range.
  if (!node.flag("zeros", true)) found = all.gather(found, 0);
  return {equal(found.unsqueeze({-1}), all).cast(DType::Float32)};
}

Expr default_value(OnnxNode& node, DType dtype) {
  node.ignore({"default_string", "default_int64", "default_float"});
  if (node.has("default_tensor")) return node.tensor("default_tensor").reshape({1});
  if (dtype == DType::String) return node.vector(std::vector{node.text("default_string", "_Unused")});
  if (is_float(dtype)) return node.vector(std::vector{node.real("default_float", -0.0F)}).cast(dtype);
  return node.vector(Integers{node.integer("default_int64", -1)}).cast(dtype);
}

Values look_up(OnnxNode& node, const Expr& keys, const Expr& values) {
  check(keys.size() == values.size(), "it has {} keys, but {} values", keys.size(), values.size());
  const Expr table = concat({values.flat(), default_value(node, values.dtype())}, 0);
  return {table.gather(find_among(node.in(), keys.load()), 0)};
}

/// From strings to integers, or back: the input decides.
Values map_categories(OnnxNode& node, const Expr& texts, const Expr& integers) {
  return node.in().dtype() == DType::String ? look_up(node, texts, integers) : look_up(node, integers, texts);
}

Values category_mapper(OnnxNode& node) {
  return map_categories(node, node.vector(node.texts("cats_strings")),
                        node.vector(node.integers("cats_int64s")));
}

Values label_encoder(OnnxNode& node) {
  if (node.opset() < 2) {
    const Expr classes = node.vector(node.texts("classes_strings"));
    return map_categories(node, classes, node.iota(classes.size()));
  }
  const auto list = [&](const std::string& role) {
    if (node.has(role + "_strings")) return node.vector(node.texts(role + "_strings"));
    if (node.has(role + "_int64s")) return node.vector(node.integers(role + "_int64s"));
    if (node.has(role + "_floats")) return node.vector(node.reals(role + "_floats"));
    return node.tensor(role + "_tensor");
  };
  return look_up(node, list("keys"), list("values"));
}

Values zip_map(OnnxNode& node) {
  return {feature_rows(node).apply(
      ops::Keyed{texts_or_integers(node, "classlabels_strings", "classlabels_int64s")})};
}

Expr map_as_row(OnnxNode& node, const Tensor& keys) {
  return node.in().of_rank(1, "the values of the map").apply(ops::Keyed{keys}).unsqueeze({0});
}

Values dict_vectorizer(OnnxNode& node) {
  return {map_as_row(node, texts_or_integers(node, "string_vocabulary", "int64_vocabulary"))};
}

Values cast_map(OnnxNode& node) {
  constexpr int64_t kMostKeys = 1 << 20;
  node.ignore({"max_map"});
  const bool is_sparse = node.choice<bool>("map_form", {{"DENSE", false}, {"SPARSE", true}});
  const int64_t count = is_sparse ? node.count("max_map", 1) : 0;
  if (count > kMostKeys) refuse("a max_map above {}", kMostKeys);
  // One table serves all nodes, so that many cannot make much of little.
  const auto sparse_keys = [&] {
    static const Tensor kAll = [] {
      Integers keys(kMostKeys);
      std::iota(keys.begin(), keys.end(), 0);
      return Tensor::of({kMostKeys}, keys);
    }();
    return kAll.slice(0, 0, count);
  };
  Expr row = map_as_row(node, is_sparse ? sparse_keys() : Tensor::empty(DType::Int64, {0}));
  if (is_sparse && row.dtype() == DType::String) {
    const auto text = [&](const char* value) { return node.vector(std::vector<std::string>{value}); };
    row = where(equal(row, text("")), text("0"), row);
  }
  return {row.cast(node.choice<DType>(
      "cast_to", {{"TO_FLOAT", DType::Float32}, {"TO_STRING", DType::String}, {"TO_INT64", DType::Int64}}))};
}

}  // namespace

void add_ml_feature_operators(Operators& operators) {
  operators.add({
      {"ArrayFeatureExtractor", array_feature_extractor, Keeps::DType},
      {"Binarizer", binarizer, Keeps::Shape},
      {"CastMap", cast_map},
      {"CategoryMapper", category_mapper},
      {"DictVectorizer", dict_vectorizer},
      {"FeatureVectorizer", feature_vectorizer},
      {"Imputer", imputer, Keeps::Shape},
      {"LabelEncoder", label_encoder},
      {"Normalizer", normalizer},
      {"OneHotEncoder", one_hot_encoder},
      {"Scaler", scaler},
      {"ZipMap", zip_map},
  });
}

}  // namespace axil::onnx
