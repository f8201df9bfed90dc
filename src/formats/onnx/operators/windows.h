// The attributes that convolutions and pools share.
#pragma once

#include "formats/onnx/node.h"
#include "ops/layers/conv.h"

namespace axil::onnx {

/// Reads strides, dilations, pads and auto_pad.
ops::Window read_window(OnnxNode& node, Shape kernel);
/// Reads the attributes of a pool over an input of this rank.
ops::Window read_pool_window(OnnxNode& node, int rank);
/// Reads the attributes of a convolution with these weights.
ops::Conv read_conv(OnnxNode& node, const Expr& weights);

}  // namespace axil::onnx
