// What the operators of ai.onnx.ml share.
#pragma once

#include "formats/onnx/node.h"

namespace axil::onnx {

/// The first input as [N, features]. A vector is one row.
Expr feature_rows(OnnxNode& node);

/// Whichever of two attributes is given: a list of strings, or one of integers.
Tensor texts_or_integers(OnnxNode& node, std::string_view texts, std::string_view integers);

/// In the order of TreeEnsemble's codes.
enum class Transform : uint8_t { None, Softmax, Logistic, SoftmaxZero, Probit };

/// The attribute "post_transform", where it is a string.
Transform read_transform(OnnxNode& node);
/// Of scores [N, classes].
Expr transformed(const Expr& scores, Transform transform);

/// For each row, the label of the first class with the highest score.
Expr best_label(OnnxNode& node, const Tensor& labels, const Expr& scores);

/// The scores of two classes, from the margin [N, 1] by which the second one leads.
inline Expr both_sides(const Expr& margin) { return concat({-margin, margin}, 1); }

}  // namespace axil::onnx
