// MXNet's operators: their names, inputs, parameters and defaults. The importer, axil::nd, Python's axil.nd
// and the list in docs/mxnet.md all come from this table. Whoever includes it defines
//
//   AXIL_OPERATOR(name, "other names", result, "inputs", parameters...)
//   AXIL_PARAM(type, name, default)
//   AXIL_NEEDS(type, name)            a parameter that has no default
//
// An input that ends in ? may be left out, and one that ends in ... stands for any number. Results and types
// are those of ndarray.h. Parameters keep MXNet's order, and include those that only matter to training.

// clang-format off

#define AXIL_UNARY(name, others) AXIL_OPERATOR(name, others, One, "data", )
#define AXIL_BINARY(name, others) AXIL_OPERATOR(name, others, One, "lhs rhs", )
#define AXIL_SCALAR(name, others) \
  AXIL_OPERATOR(name, others, One, "data", AXIL_PARAM(Float, scalar, 1) AXIL_PARAM(Bool, is_int, true))
#define AXIL_REDUCTION(name, others) \
  AXIL_OPERATOR(name, others, One, "data", \
    AXIL_PARAM(Ints, axis, {}) AXIL_PARAM(Bool, keepdims, false) AXIL_PARAM(Bool, exclude, false))

// Layers

#define AXIL_CUDNN AXIL_PARAM(Text, cudnn_tune, "None") AXIL_PARAM(Bool, cudnn_off, false)
#define AXIL_KERNEL \
  AXIL_NEEDS(Ints, kernel) AXIL_PARAM(Ints, stride, {}) AXIL_PARAM(Ints, dilate, {}) AXIL_PARAM(Ints, pad, {})
#define AXIL_CONVOLUTION \
  AXIL_KERNEL AXIL_NEEDS(Int, num_filter) AXIL_PARAM(Int, num_group, 1) AXIL_PARAM(Int, workspace, 1024) \
  AXIL_PARAM(Bool, no_bias, false) AXIL_CUDNN AXIL_PARAM(Text, layout, "None")
AXIL_OPERATOR(Convolution, "Convolution_v1", One, "data weight bias?", AXIL_CONVOLUTION)
AXIL_OPERATOR(Deconvolution, "", One, "data weight bias?",
  AXIL_KERNEL AXIL_PARAM(Ints, adj, {}) AXIL_PARAM(Ints, target_shape, {}) AXIL_NEEDS(Int, num_filter)
  AXIL_PARAM(Int, num_group, 1) AXIL_PARAM(Int, workspace, 512) AXIL_PARAM(Bool, no_bias, true) AXIL_CUDNN
  AXIL_PARAM(Text, layout, "None"))
#define AXIL_DENSE \
  AXIL_NEEDS(Int, num_hidden) AXIL_PARAM(Bool, no_bias, false) AXIL_PARAM(Bool, flatten, true)
AXIL_OPERATOR(FullyConnected, "", One, "data weight bias?", AXIL_DENSE)
#define AXIL_TABLE \
  AXIL_NEEDS(Int, input_dim) AXIL_NEEDS(Int, output_dim) AXIL_PARAM(Text, dtype, "float32") \
  AXIL_PARAM(Bool, sparse_grad, false)
AXIL_OPERATOR(Embedding, "_contrib_SparseEmbedding", One, "data weight", AXIL_TABLE)
#define AXIL_RECURRENCE \
  AXIL_NEEDS(Int, state_size) AXIL_NEEDS(Int, num_layers) AXIL_PARAM(Bool, bidirectional, false) \
  AXIL_NEEDS(Text, mode) AXIL_PARAM(Float, p, 0) AXIL_PARAM(Bool, state_outputs, false) \
  AXIL_PARAM(MaybeInt, projection_size, None) AXIL_PARAM(MaybeFloat, lstm_state_clip_min, None) \
  AXIL_PARAM(MaybeFloat, lstm_state_clip_max, None) AXIL_PARAM(Bool, lstm_state_clip_nan, false) \
  AXIL_PARAM(Bool, use_sequence_length, false)
AXIL_OPERATOR(RNN, "", Many, "data parameters state state_cell? sequence_length?", AXIL_RECURRENCE)
AXIL_OPERATOR(Dropout, "", One, "data",
  AXIL_PARAM(Float, p, 0.5) AXIL_PARAM(Text, mode, "training") AXIL_PARAM(Ints, axes, {})
  AXIL_PARAM(MaybeBool, cudnn_off, false))

// Pooling and resizing

#define AXIL_POOL AXIL_PARAM(Ints, kernel, {}) AXIL_PARAM(Text, pool_type, "max") AXIL_PARAM(Bool, global_pool, false)
#define AXIL_POOL_STEPS \
  AXIL_PARAM(Text, pooling_convention, "valid") AXIL_PARAM(Ints, stride, {}) AXIL_PARAM(Ints, pad, {})
#define AXIL_POOLING \
  AXIL_POOL AXIL_PARAM(Bool, cudnn_off, false) AXIL_POOL_STEPS AXIL_PARAM(MaybeInt, p_value, None) \
  AXIL_PARAM(MaybeBool, count_include_pad, None) AXIL_PARAM(Text, layout, "None")
AXIL_OPERATOR(Pooling, "", One, "data", AXIL_POOLING)
AXIL_OPERATOR(Pooling_v1, "", One, "data", AXIL_POOL AXIL_POOL_STEPS)
AXIL_OPERATOR(_contrib_AdaptiveAvgPooling2D, "", One, "data", AXIL_PARAM(Ints, output_size, {}))
AXIL_OPERATOR(UpSampling, "", One, "data...",
  AXIL_NEEDS(Int, scale) AXIL_PARAM(Int, num_filter, 0) AXIL_NEEDS(Text, sample_type)
  AXIL_PARAM(Text, multi_input_mode, "concat") AXIL_PARAM(MaybeInt, num_args, None) AXIL_PARAM(Int, workspace, 512))
AXIL_OPERATOR(_contrib_BilinearResize2D, "", One, "data like?",
  AXIL_PARAM(Int, height, 1) AXIL_PARAM(Int, width, 1) AXIL_PARAM(MaybeFloat, scale_height, None)
  AXIL_PARAM(MaybeFloat, scale_width, None) AXIL_PARAM(Text, mode, "size") AXIL_PARAM(Bool, align_corners, true))

// Normalisation

#define AXIL_CALIBRATION AXIL_PARAM(MaybeFloat, min_calib_range, None) AXIL_PARAM(MaybeFloat, max_calib_range, None)
#define AXIL_STATISTICS \
  AXIL_PARAM(Float, eps, 0.001) AXIL_PARAM(Float, momentum, 0.9) AXIL_PARAM(Bool, fix_gamma, true) \
  AXIL_PARAM(Bool, use_global_stats, false) AXIL_PARAM(Bool, output_mean_var, false)
#define AXIL_BATCH_NORM(name, others) \
  AXIL_OPERATOR(name, others, One, "data gamma beta moving_mean moving_var", \
    AXIL_STATISTICS AXIL_PARAM(Int, axis, 1) AXIL_PARAM(Bool, cudnn_off, false) AXIL_CALIBRATION)
AXIL_BATCH_NORM(BatchNorm, "BatchNorm_v1 CuDNNBatchNorm")
AXIL_BATCH_NORM(_contrib_BatchNormWithReLU, "")
AXIL_OPERATOR(_contrib_SyncBatchNorm, "", One, "data gamma beta moving_mean moving_var",
  AXIL_STATISTICS AXIL_PARAM(Int, ndev, 1) AXIL_PARAM(Text, key, ""))
AXIL_OPERATOR(InstanceNorm, "", One, "data gamma beta", AXIL_PARAM(Float, eps, 0.001))
AXIL_OPERATOR(LayerNorm, "", One, "data gamma beta",
  AXIL_PARAM(Int, axis, -1) AXIL_PARAM(Float, eps, 1e-5) AXIL_PARAM(Bool, output_mean_var, false))
AXIL_OPERATOR(GroupNorm, "", One, "data gamma beta",
  AXIL_PARAM(Int, num_groups, 1) AXIL_PARAM(Float, eps, 1e-5) AXIL_PARAM(Bool, output_mean_var, false))
AXIL_OPERATOR(L2Normalization, "", One, "data", AXIL_PARAM(Float, eps, 1e-10) AXIL_PARAM(Text, mode, "instance"))
AXIL_OPERATOR(LRN, "", One, "data",
  AXIL_PARAM(Float, alpha, 1e-4) AXIL_PARAM(Float, beta, 0.75) AXIL_PARAM(Float, knorm, 2) AXIL_NEEDS(Int, nsize))

// Activations

AXIL_OPERATOR(Activation, "", One, "data", AXIL_NEEDS(Text, act_type))
AXIL_OPERATOR(LeakyReLU, "", One, "data gamma?",
  AXIL_PARAM(Text, act_type, "leaky") AXIL_PARAM(Float, slope, 0.25) AXIL_PARAM(Float, lower_bound, 0.125)
  AXIL_PARAM(Float, upper_bound, 0.334))
AXIL_OPERATOR(hard_sigmoid, "", One, "data", AXIL_PARAM(Float, alpha, 0.2) AXIL_PARAM(Float, beta, 0.5))
#define AXIL_SOFTMAX \
  AXIL_PARAM(Int, axis, -1) AXIL_PARAM(MaybeFloat, temperature, None) AXIL_PARAM(Text, dtype, "None") \
  AXIL_PARAM(MaybeBool, use_length, false)
AXIL_OPERATOR(softmax, "", One, "data length?", AXIL_SOFTMAX)
AXIL_OPERATOR(log_softmax, "", One, "data", AXIL_SOFTMAX)
AXIL_OPERATOR(softmin, "", One, "data", AXIL_SOFTMAX)
AXIL_OPERATOR(SoftmaxActivation, "", One, "data", AXIL_PARAM(Text, mode, "instance"))

// The heads of training graphs. Their labels are never read.

AXIL_OPERATOR(SoftmaxOutput, "Softmax", One, "data label?",
  AXIL_PARAM(Float, grad_scale, 1) AXIL_PARAM(Float, ignore_label, -1) AXIL_PARAM(Bool, multi_output, false)
  AXIL_PARAM(Bool, use_ignore, false) AXIL_PARAM(Bool, preserve_shape, false) AXIL_PARAM(Text, normalization, "null")
  AXIL_PARAM(Bool, out_grad, false) AXIL_PARAM(Float, smooth_alpha, 0))
AXIL_OPERATOR(LinearRegressionOutput, "", One, "data label?", AXIL_PARAM(Float, grad_scale, 1))
AXIL_OPERATOR(LogisticRegressionOutput, "", One, "data label?", AXIL_PARAM(Float, grad_scale, 1))
AXIL_OPERATOR(MAERegressionOutput, "", One, "data label?", AXIL_PARAM(Float, grad_scale, 1))
AXIL_OPERATOR(SVMOutput, "", One, "data label?",
  AXIL_PARAM(Float, margin, 1) AXIL_PARAM(Float, regularization_coefficient, 1) AXIL_PARAM(Bool, use_linear, false))
AXIL_OPERATOR(WarpCTC, "", One, "data label?", AXIL_PARAM(Int, label_length, 0) AXIL_PARAM(Int, input_length, 0))
AXIL_OPERATOR(MakeLoss, "make_loss", One, "data",
  AXIL_PARAM(Float, grad_scale, 1) AXIL_PARAM(Float, valid_thresh, 0) AXIL_PARAM(Text, normalization, "null"))

// Functions of each element

AXIL_UNARY(identity, "_copy _CrossDeviceCopy _np_copy")
AXIL_UNARY(stop_gradient, "BlockGrad")
AXIL_UNARY(abs, "_npi_absolute")
AXIL_UNARY(negative, "_npi_negative")
AXIL_UNARY(sign, "_npi_sign")
AXIL_UNARY(relu, "_npx_relu")
AXIL_UNARY(sigmoid, "_npx_sigmoid")
AXIL_UNARY(softsign, "")
AXIL_UNARY(floor, "_npi_floor")
AXIL_UNARY(ceil, "_npi_ceil")
AXIL_UNARY(trunc, "_npi_trunc")
AXIL_UNARY(fix, "_npi_fix")
AXIL_UNARY(round, "")
AXIL_UNARY(rint, "_npi_rint")
AXIL_UNARY(reciprocal, "_npi_reciprocal")
AXIL_UNARY(square, "_npi_square")
AXIL_UNARY(sqrt, "_npi_sqrt")
AXIL_UNARY(rsqrt, "")
AXIL_UNARY(cbrt, "_npi_cbrt")
AXIL_UNARY(rcbrt, "")
AXIL_UNARY(exp, "_npi_exp")
AXIL_UNARY(expm1, "_npi_expm1")
AXIL_UNARY(log, "_npi_log")
AXIL_UNARY(log2, "_npi_log2")
AXIL_UNARY(log10, "_npi_log10")
AXIL_UNARY(log1p, "_npi_log1p")
AXIL_UNARY(erf, "")
AXIL_UNARY(erfinv, "")
AXIL_UNARY(gamma, "")
AXIL_UNARY(gammaln, "")
AXIL_UNARY(sin, "_npi_sin")
AXIL_UNARY(cos, "_npi_cos")
AXIL_UNARY(tan, "_npi_tan")
AXIL_UNARY(arcsin, "_npi_arcsin")
AXIL_UNARY(arccos, "_npi_arccos")
AXIL_UNARY(arctan, "_npi_arctan")
AXIL_UNARY(sinh, "_npi_sinh")
AXIL_UNARY(cosh, "_npi_cosh")
AXIL_UNARY(tanh, "_npi_tanh")
AXIL_UNARY(arcsinh, "_npi_arcsinh")
AXIL_UNARY(arccosh, "_npi_arccosh")
AXIL_UNARY(arctanh, "_npi_arctanh")
AXIL_UNARY(degrees, "_npi_degrees")
AXIL_UNARY(radians, "_npi_radians")
AXIL_UNARY(logical_not, "")
AXIL_UNARY(_contrib_div_sqrt_dim, "")
AXIL_OPERATOR(clip, "", One, "data", AXIL_NEEDS(Float, a_min) AXIL_NEEDS(Float, a_max))
AXIL_OPERATOR(smooth_l1, "", One, "data", AXIL_PARAM(Float, scalar, 1))
AXIL_OPERATOR(cast, "Cast", One, "data", AXIL_NEEDS(Text, dtype))
AXIL_OPERATOR(amp_cast, "", One, "data", AXIL_NEEDS(Text, dtype))
AXIL_OPERATOR(amp_multicast, "", Many, "data...", AXIL_NEEDS(Int, num_outputs) AXIL_PARAM(Bool, cast_narrow, false))
AXIL_OPERATOR(cast_storage, "", One, "data", AXIL_NEEDS(Text, stype))

// Arithmetic: of equal shapes, with broadcasting, and with a number

AXIL_BINARY(elemwise_add, "_Plus _plus _add _grad_add")
AXIL_BINARY(elemwise_sub, "_Minus _minus _sub")
AXIL_BINARY(elemwise_mul, "_Mul _mul")
AXIL_BINARY(elemwise_div, "_Div _div")
AXIL_BINARY(_mod, "_Mod")
AXIL_BINARY(_power, "_Power")
AXIL_BINARY(_maximum, "_Maximum")
AXIL_BINARY(_minimum, "_Minimum")
AXIL_BINARY(_hypot, "_Hypot")
AXIL_BINARY(_equal, "_Equal")
AXIL_BINARY(_not_equal, "_Not_Equal")
AXIL_BINARY(_greater, "_Greater")
AXIL_BINARY(_greater_equal, "_Greater_Equal")
AXIL_BINARY(_lesser, "_Lesser")
AXIL_BINARY(_lesser_equal, "_Lesser_Equal")
AXIL_BINARY(_logical_and, "_Logical_And")
AXIL_BINARY(_logical_or, "_Logical_Or")
AXIL_BINARY(_logical_xor, "_Logical_Xor")
AXIL_BINARY(broadcast_add, "broadcast_plus")
AXIL_BINARY(broadcast_sub, "broadcast_minus")
AXIL_BINARY(broadcast_mul, "")
AXIL_BINARY(broadcast_div, "")
AXIL_BINARY(broadcast_mod, "")
AXIL_BINARY(broadcast_power, "")
AXIL_BINARY(broadcast_maximum, "")
AXIL_BINARY(broadcast_minimum, "")
AXIL_BINARY(broadcast_hypot, "")
AXIL_BINARY(broadcast_equal, "")
AXIL_BINARY(broadcast_not_equal, "")
AXIL_BINARY(broadcast_greater, "")
AXIL_BINARY(broadcast_greater_equal, "")
AXIL_BINARY(broadcast_lesser, "")
AXIL_BINARY(broadcast_lesser_equal, "")
AXIL_BINARY(broadcast_logical_and, "")
AXIL_BINARY(broadcast_logical_or, "")
AXIL_BINARY(broadcast_logical_xor, "")
AXIL_SCALAR(_plus_scalar, "_PlusScalar")
AXIL_SCALAR(_minus_scalar, "_MinusScalar")
AXIL_SCALAR(_rminus_scalar, "_RMinusScalar")
AXIL_SCALAR(_mul_scalar, "_MulScalar")
AXIL_SCALAR(_div_scalar, "_DivScalar")
AXIL_SCALAR(_rdiv_scalar, "_RDivScalar")
AXIL_SCALAR(_mod_scalar, "_ModScalar")
AXIL_SCALAR(_rmod_scalar, "_RModScalar")
AXIL_SCALAR(_power_scalar, "_PowerScalar")
AXIL_SCALAR(_rpower_scalar, "_RPowerScalar")
AXIL_SCALAR(_maximum_scalar, "_MaximumScalar")
AXIL_SCALAR(_minimum_scalar, "_MinimumScalar")
AXIL_SCALAR(_hypot_scalar, "_HypotScalar")
AXIL_SCALAR(_equal_scalar, "_EqualScalar")
AXIL_SCALAR(_not_equal_scalar, "_NotEqualScalar")
AXIL_SCALAR(_greater_scalar, "_GreaterScalar")
AXIL_SCALAR(_greater_equal_scalar, "_GreaterEqualScalar")
AXIL_SCALAR(_lesser_scalar, "_LesserScalar")
AXIL_SCALAR(_lesser_equal_scalar, "_LesserEqualScalar")
AXIL_SCALAR(_logical_and_scalar, "_LogicalAndScalar")
AXIL_SCALAR(_logical_or_scalar, "_LogicalOrScalar")
AXIL_SCALAR(_logical_xor_scalar, "_LogicalXorScalar")
AXIL_OPERATOR(add_n, "ElementWiseSum", One, "args...", AXIL_PARAM(MaybeInt, num_args, None))
AXIL_OPERATOR(where, "", One, "condition x y", )

// Reductions and ordering

AXIL_REDUCTION(sum, "sum_axis")
AXIL_REDUCTION(mean, "")
AXIL_REDUCTION(prod, "")
AXIL_REDUCTION(max, "max_axis")
AXIL_REDUCTION(min, "min_axis")
AXIL_REDUCTION(_square_sum, "")
AXIL_REDUCTION(nansum, "")
AXIL_REDUCTION(nanprod, "")
AXIL_OPERATOR(norm, "", One, "data",
  AXIL_PARAM(Int, ord, 2) AXIL_PARAM(Ints, axis, {}) AXIL_PARAM(Text, out_dtype, "None")
  AXIL_PARAM(Bool, keepdims, false))
AXIL_OPERATOR(cumsum, "_np_cumsum", One, "a", AXIL_PARAM(MaybeInt, axis, None) AXIL_PARAM(Text, dtype, "None"))
AXIL_OPERATOR(argmax, "", One, "data", AXIL_PARAM(MaybeInt, axis, None) AXIL_PARAM(Bool, keepdims, false))
AXIL_OPERATOR(argmin, "", One, "data", AXIL_PARAM(MaybeInt, axis, None) AXIL_PARAM(Bool, keepdims, false))
AXIL_UNARY(argmax_channel, "")
AXIL_OPERATOR(sort, "", One, "data", AXIL_PARAM(MaybeInt, axis, -1) AXIL_PARAM(Bool, is_ascend, true))
AXIL_OPERATOR(argsort, "", One, "data",
  AXIL_PARAM(MaybeInt, axis, -1) AXIL_PARAM(Bool, is_ascend, true) AXIL_PARAM(Text, dtype, "float32"))
AXIL_OPERATOR(topk, "", Many, "data",
  AXIL_PARAM(MaybeInt, axis, -1) AXIL_PARAM(Int, k, 1) AXIL_PARAM(Text, ret_typ, "indices")
  AXIL_PARAM(Bool, is_ascend, false) AXIL_PARAM(Text, dtype, "float32"))

// Products

#define AXIL_TRANSPOSES AXIL_PARAM(Bool, transpose_a, false) AXIL_PARAM(Bool, transpose_b, false)
AXIL_OPERATOR(dot, "", One, "lhs rhs", AXIL_TRANSPOSES AXIL_PARAM(Text, forward_stype, "None"))
AXIL_OPERATOR(batch_dot, "", One, "lhs rhs", AXIL_TRANSPOSES AXIL_PARAM(Text, forward_stype, "None"))
AXIL_OPERATOR(linalg_gemm, "_linalg_gemm", One, "A B C",
  AXIL_TRANSPOSES AXIL_PARAM(Float, alpha, 1) AXIL_PARAM(Float, beta, 1) AXIL_PARAM(Int, axis, -2))
AXIL_OPERATOR(linalg_gemm2, "_linalg_gemm2", One, "A B",
  AXIL_TRANSPOSES AXIL_PARAM(Float, alpha, 1) AXIL_PARAM(Int, axis, -2))
AXIL_OPERATOR(linalg_trmm, "_linalg_trmm", One, "A B",
  AXIL_PARAM(Bool, transpose, false) AXIL_PARAM(Bool, rightside, false) AXIL_PARAM(Bool, lower, true)
  AXIL_PARAM(Float, alpha, 1))
AXIL_OPERATOR(_contrib_interleaved_matmul_selfatt_qk, "", One, "queries_keys_values", AXIL_NEEDS(Int, heads))
AXIL_OPERATOR(_contrib_interleaved_matmul_selfatt_valatt, "", One, "queries_keys_values attention",
  AXIL_NEEDS(Int, heads))
AXIL_OPERATOR(_contrib_interleaved_matmul_encdec_qk, "", One, "queries keys_values", AXIL_NEEDS(Int, heads))
AXIL_OPERATOR(_contrib_interleaved_matmul_encdec_valatt, "", One, "keys_values attention", AXIL_NEEDS(Int, heads))

// Shapes

AXIL_OPERATOR(reshape, "Reshape", View, "data",
  AXIL_PARAM(Ints, shape, {}) AXIL_PARAM(Bool, reverse, false) AXIL_PARAM(Ints, target_shape, {})
  AXIL_PARAM(Bool, keep_highest, false))
AXIL_OPERATOR(_npx_reshape, "", View, "a",
  AXIL_NEEDS(Ints, newshape) AXIL_PARAM(Bool, reverse, false) AXIL_PARAM(Text, order, "C"))
AXIL_OPERATOR(reshape_like, "", One, "lhs rhs",
  AXIL_PARAM(MaybeInt, lhs_begin, None) AXIL_PARAM(MaybeInt, lhs_end, None) AXIL_PARAM(MaybeInt, rhs_begin, None)
  AXIL_PARAM(MaybeInt, rhs_end, None))
AXIL_OPERATOR(flatten, "Flatten", View, "data", )
AXIL_OPERATOR(expand_dims, "", View, "data", AXIL_NEEDS(Int, axis))
AXIL_OPERATOR(squeeze, "", View, "data", AXIL_PARAM(Ints, axis, {}))
AXIL_OPERATOR(transpose, "_np_transpose", View, "data", AXIL_PARAM(Ints, axes, {}))
AXIL_OPERATOR(swapaxes, "SwapAxis", View, "data", AXIL_PARAM(Int, dim1, 0) AXIL_PARAM(Int, dim2, 0))
AXIL_OPERATOR(depth_to_space, "", One, "data", AXIL_NEEDS(Int, block_size))
AXIL_OPERATOR(space_to_depth, "", One, "data", AXIL_NEEDS(Int, block_size))
AXIL_OPERATOR(broadcast_to, "", One, "data", AXIL_PARAM(Ints, shape, {}))
AXIL_OPERATOR(broadcast_axis, "broadcast_axes", One, "data", AXIL_PARAM(Ints, axis, {}) AXIL_PARAM(Ints, size, {}))
AXIL_OPERATOR(broadcast_like, "", One, "lhs rhs", AXIL_PARAM(Ints, lhs_axes, {}) AXIL_PARAM(Ints, rhs_axes, {}))
AXIL_OPERATOR(tile, "", One, "data", AXIL_NEEDS(Ints, reps))
AXIL_OPERATOR(repeat, "", One, "data", AXIL_NEEDS(Int, repeats) AXIL_PARAM(MaybeInt, axis, None))
AXIL_UNARY(shape_array, "")
AXIL_UNARY(size_array, "")

// Cutting and joining

AXIL_OPERATOR(slice, "crop", View, "data", AXIL_NEEDS(Bounds, begin) AXIL_NEEDS(Bounds, end) AXIL_PARAM(Bounds, step, {}))
AXIL_OPERATOR(slice_axis, "", View, "data", AXIL_NEEDS(Int, axis) AXIL_NEEDS(Int, begin) AXIL_NEEDS(MaybeInt, end))
AXIL_OPERATOR(slice_like, "", One, "data shape_like", AXIL_PARAM(Ints, axes, {}))
AXIL_OPERATOR(Crop, "", One, "data...",
  AXIL_PARAM(MaybeInt, num_args, None) AXIL_PARAM(Ints, offset, {0, 0}) AXIL_PARAM(Ints, h_w, {0, 0})
  AXIL_PARAM(Bool, center_crop, false))
AXIL_OPERATOR(reverse, "flip", One, "data", AXIL_NEEDS(Ints, axis))
AXIL_OPERATOR(split, "SliceChannel", Many, "data",
  AXIL_NEEDS(Int, num_outputs) AXIL_PARAM(Int, axis, 1) AXIL_PARAM(Bool, squeeze_axis, false))
#define AXIL_SECTIONS \
  AXIL_NEEDS(Ints, indices) AXIL_PARAM(Int, axis, 1) AXIL_PARAM(Bool, squeeze_axis, false) AXIL_PARAM(Int, sections, 0)
AXIL_OPERATOR(_split_v2, "", Many, "data", AXIL_SECTIONS)
AXIL_OPERATOR(concat, "Concat _rnn_param_concat", One, "data...",
  AXIL_PARAM(MaybeInt, num_args, None) AXIL_PARAM(Int, dim, 1))
AXIL_OPERATOR(stack, "_npi_stack", One, "data...", AXIL_PARAM(Int, axis, 0) AXIL_PARAM(MaybeInt, num_args, None))
AXIL_OPERATOR(pad, "Pad", One, "data",
  AXIL_NEEDS(Text, mode) AXIL_NEEDS(Ints, pad_width) AXIL_PARAM(Float, constant_value, 0))

// Indexing and sequences

AXIL_OPERATOR(take, "", One, "a indices", AXIL_PARAM(Int, axis, 0) AXIL_PARAM(Text, mode, "clip"))
AXIL_OPERATOR(batch_take, "", One, "a indices", )
AXIL_OPERATOR(pick, "choose_element_0index", One, "data index",
  AXIL_PARAM(MaybeInt, axis, -1) AXIL_PARAM(Bool, keepdims, false) AXIL_PARAM(Text, mode, "clip"))
AXIL_OPERATOR(gather_nd, "", One, "data indices", )
AXIL_OPERATOR(scatter_nd, "", One, "data indices", AXIL_NEEDS(Ints, shape))
AXIL_OPERATOR(one_hot, "", One, "indices",
  AXIL_NEEDS(Int, depth) AXIL_PARAM(Float, on_value, 1) AXIL_PARAM(Float, off_value, 0)
  AXIL_PARAM(Text, dtype, "float32"))
AXIL_OPERATOR(_contrib_boolean_mask, "", One, "data index", AXIL_PARAM(Int, axis, 0))
AXIL_OPERATOR(_sparse_retain, "", One, "data indices", )
AXIL_OPERATOR(SequenceMask, "", One, "data sequence_length?",
  AXIL_PARAM(Bool, use_sequence_length, false) AXIL_PARAM(Float, value, 0) AXIL_PARAM(Int, axis, 0))
AXIL_OPERATOR(SequenceLast, "", One, "data sequence_length?",
  AXIL_PARAM(Bool, use_sequence_length, false) AXIL_PARAM(Int, axis, 0))
AXIL_OPERATOR(SequenceReverse, "", One, "data sequence_length?",
  AXIL_PARAM(Bool, use_sequence_length, false) AXIL_PARAM(Int, axis, 0))

// New arrays

#define AXIL_ELEMENTS AXIL_PARAM(Text, ctx, "") AXIL_PARAM(Text, dtype, "float32")
AXIL_OPERATOR(_zeros, "", One, "", AXIL_PARAM(Ints, shape, {}) AXIL_ELEMENTS)
AXIL_OPERATOR(_ones, "", One, "", AXIL_PARAM(Ints, shape, {}) AXIL_ELEMENTS)
AXIL_OPERATOR(_full, "", One, "", AXIL_PARAM(Ints, shape, {}) AXIL_ELEMENTS AXIL_NEEDS(Float, value))
AXIL_OPERATOR(_eye, "", One, "", AXIL_NEEDS(Int, N) AXIL_PARAM(Int, M, 0) AXIL_PARAM(Int, k, 0) AXIL_ELEMENTS)
AXIL_OPERATOR(_arange, "_npi_arange", One, "",
  AXIL_NEEDS(Float, start) AXIL_PARAM(MaybeFloat, stop, None) AXIL_PARAM(Float, step, 1) AXIL_PARAM(Int, repeat, 1)
  AXIL_PARAM(Bool, infer_range, false) AXIL_ELEMENTS)
AXIL_OPERATOR(_contrib_arange_like, "", One, "data",
  AXIL_PARAM(Float, start, 0) AXIL_PARAM(Float, step, 1) AXIL_PARAM(Int, repeat, 1) AXIL_PARAM(Text, ctx, "")
  AXIL_PARAM(MaybeInt, axis, None))
AXIL_UNARY(zeros_like, "")
AXIL_UNARY(ones_like, "")

// Detection

#define AXIL_VARIANCES AXIL_PARAM(Floats, variances, {0.1, 0.1, 0.2, 0.2})
AXIL_OPERATOR(_contrib_MultiBoxPrior, "MultiBoxPrior", One, "data",
  AXIL_PARAM(Floats, sizes, {1}) AXIL_PARAM(Floats, ratios, {1}) AXIL_PARAM(Bool, clip, false)
  AXIL_PARAM(Floats, steps, {-1, -1}) AXIL_PARAM(Floats, offsets, {0.5, 0.5}))
AXIL_OPERATOR(_contrib_MultiBoxDetection, "MultiBoxDetection", One, "cls_prob loc_pred anchor",
  AXIL_PARAM(Bool, clip, true) AXIL_PARAM(Float, threshold, 0.01) AXIL_PARAM(Int, background_id, 0)
  AXIL_PARAM(Float, nms_threshold, 0.5) AXIL_PARAM(Bool, force_suppress, false) AXIL_VARIANCES
  AXIL_PARAM(Int, nms_topk, -1))
AXIL_OPERATOR(_contrib_MultiBoxTarget, "MultiBoxTarget", Many, "anchor label cls_pred",
  AXIL_PARAM(Float, overlap_threshold, 0.5) AXIL_PARAM(Float, ignore_label, -1)
  AXIL_PARAM(Float, negative_mining_ratio, -1) AXIL_PARAM(Float, negative_mining_thresh, 0.5)
  AXIL_PARAM(Int, minimum_negative_samples, 0) AXIL_VARIANCES)
AXIL_OPERATOR(_contrib_box_nms, "_contrib_box_non_maximum_suppression", One, "data",
  AXIL_PARAM(Float, overlap_thresh, 0.5) AXIL_PARAM(Float, valid_thresh, 0) AXIL_PARAM(Int, topk, -1)
  AXIL_PARAM(Int, coord_start, 2) AXIL_PARAM(Int, score_index, 1) AXIL_PARAM(Int, id_index, -1)
  AXIL_PARAM(Int, background_id, -1) AXIL_PARAM(Bool, force_suppress, false) AXIL_PARAM(Text, in_format, "corner")
  AXIL_PARAM(Text, out_format, "corner"))
AXIL_OPERATOR(_contrib_box_iou, "", One, "lhs rhs", AXIL_PARAM(Text, format, "corner"))
AXIL_OPERATOR(_contrib_box_decode, "", One, "data anchors",
  AXIL_PARAM(Float, std0, 1) AXIL_PARAM(Float, std1, 1) AXIL_PARAM(Float, std2, 1) AXIL_PARAM(Float, std3, 1)
  AXIL_PARAM(Float, clip, -1) AXIL_PARAM(Text, format, "center"))
#define AXIL_PROPOSAL(name, others) \
  AXIL_OPERATOR(name, others, Many, "cls_prob bbox_pred im_info", \
    AXIL_PARAM(Int, rpn_pre_nms_top_n, 6000) AXIL_PARAM(Int, rpn_post_nms_top_n, 300) \
    AXIL_PARAM(Float, threshold, 0.7) AXIL_PARAM(Int, rpn_min_size, 16) AXIL_PARAM(Floats, scales, {4, 8, 16, 32}) \
    AXIL_PARAM(Floats, ratios, {0.5, 1, 2}) AXIL_PARAM(Int, feature_stride, 16) \
    AXIL_PARAM(Bool, output_score, false) AXIL_PARAM(Bool, iou_loss, false))
AXIL_PROPOSAL(_contrib_Proposal, "Proposal")
AXIL_PROPOSAL(_contrib_MultiProposal, "")
AXIL_OPERATOR(ROIPooling, "", One, "data rois", AXIL_NEEDS(Ints, pooled_size) AXIL_NEEDS(Float, spatial_scale))
AXIL_OPERATOR(_contrib_ROIAlign, "", One, "data rois",
  AXIL_NEEDS(Ints, pooled_size) AXIL_NEEDS(Float, spatial_scale) AXIL_PARAM(Int, sample_ratio, -1)
  AXIL_PARAM(Bool, position_sensitive, false) AXIL_PARAM(Bool, aligned, false))

// Random numbers: from one distribution, in the shape of an array, and from a distribution for each element

#define AXIL_DRAWS AXIL_PARAM(Ints, shape, {}) AXIL_PARAM(Text, ctx, "") AXIL_PARAM(Text, dtype, "None")
#define AXIL_DISTRIBUTION(name, others, others_for_each, inputs, ...) \
  AXIL_OPERATOR(random_##name, others, One, "", __VA_ARGS__ AXIL_DRAWS) \
  AXIL_OPERATOR(_random_##name##_like, "", One, "data", __VA_ARGS__) \
  AXIL_OPERATOR(sample_##name, others_for_each, One, inputs, \
    AXIL_PARAM(Ints, shape, {}) AXIL_PARAM(Text, dtype, "None"))
AXIL_DISTRIBUTION(uniform, "_random_uniform uniform", "_sample_uniform", "low high",
  AXIL_PARAM(Float, low, 0) AXIL_PARAM(Float, high, 1))
AXIL_DISTRIBUTION(normal, "_random_normal normal", "_sample_normal", "mu sigma",
  AXIL_PARAM(Float, loc, 0) AXIL_PARAM(Float, scale, 1))
AXIL_DISTRIBUTION(gamma, "_random_gamma", "_sample_gamma", "alpha beta",
  AXIL_PARAM(Float, alpha, 1) AXIL_PARAM(Float, beta, 1))
AXIL_DISTRIBUTION(exponential, "_random_exponential", "_sample_exponential", "lam", AXIL_PARAM(Float, lam, 1))
AXIL_DISTRIBUTION(poisson, "_random_poisson", "_sample_poisson", "lam", AXIL_PARAM(Float, lam, 1))
AXIL_DISTRIBUTION(negative_binomial, "_random_negative_binomial", "_sample_negative_binomial", "k p",
  AXIL_PARAM(Int, k, 1) AXIL_PARAM(Float, p, 1))
AXIL_DISTRIBUTION(generalized_negative_binomial, "_random_generalized_negative_binomial",
  "_sample_generalized_negative_binomial", "mu alpha", AXIL_PARAM(Float, mu, 1) AXIL_PARAM(Float, alpha, 1))
AXIL_OPERATOR(random_randint, "_random_randint", One, "", AXIL_NEEDS(Int, low) AXIL_NEEDS(Int, high) AXIL_DRAWS)
AXIL_OPERATOR(sample_multinomial, "_sample_multinomial", Many, "data",
  AXIL_PARAM(Ints, shape, {}) AXIL_PARAM(Bool, get_prob, false) AXIL_PARAM(Text, dtype, "int32"))
AXIL_UNARY(shuffle, "_shuffle")

// Random numbers in NumPy mode. A parameter that is None comes from the next input.

#define AXIL_SIZE AXIL_PARAM(Text, size, "None") AXIL_PARAM(Text, ctx, "cpu")
#define AXIL_TWO_PARAMETERS(name, first, second, ...) \
  AXIL_OPERATOR(name, "", One, "input1? input2?", \
    AXIL_NEEDS(MaybeFloat, first) AXIL_NEEDS(MaybeFloat, second) AXIL_SIZE __VA_ARGS__)
AXIL_TWO_PARAMETERS(_npi_uniform, low, high, AXIL_PARAM(Text, dtype, "float32"))
AXIL_TWO_PARAMETERS(_npi_uniform_n, low, high, AXIL_PARAM(Text, dtype, "float32"))
AXIL_TWO_PARAMETERS(_npi_normal, loc, scale, AXIL_PARAM(Text, dtype, "float32"))
AXIL_TWO_PARAMETERS(_npi_normal_n, loc, scale, AXIL_PARAM(Text, dtype, "float32"))
AXIL_TWO_PARAMETERS(_npi_gamma, shape, scale, AXIL_PARAM(Text, dtype, "float32"))
AXIL_TWO_PARAMETERS(_npi_gumbel, loc, scale, )
AXIL_TWO_PARAMETERS(_npi_logistic, loc, scale, )
AXIL_OPERATOR(_npi_exponential, "", One, "input1?", AXIL_PARAM(MaybeFloat, scale, 1) AXIL_SIZE)
AXIL_OPERATOR(_npi_rayleigh, "", One, "input1?", AXIL_PARAM(MaybeFloat, scale, 1) AXIL_SIZE)
AXIL_OPERATOR(_npi_weibull, "", One, "input1?", AXIL_PARAM(MaybeFloat, a, None) AXIL_SIZE)
AXIL_OPERATOR(_npi_pareto, "", One, "input1?", AXIL_PARAM(MaybeFloat, a, None) AXIL_SIZE)
AXIL_OPERATOR(_npi_powerd, "", One, "input1?", AXIL_PARAM(MaybeFloat, a, None) AXIL_SIZE)
AXIL_OPERATOR(_npi_bernoulli, "", One, "input1?",
  AXIL_NEEDS(MaybeFloat, prob) AXIL_NEEDS(MaybeFloat, logit) AXIL_SIZE AXIL_PARAM(Text, dtype, "float32")
  AXIL_NEEDS(Bool, is_logit))
AXIL_OPERATOR(_npi_multinomial, "", One, "a?",
  AXIL_NEEDS(Int, n) AXIL_PARAM(Text, pvals, "None") AXIL_PARAM(Text, size, "None"))
AXIL_OPERATOR(_npi_choice, "", One, "input1? input2?",
  AXIL_NEEDS(MaybeInt, a) AXIL_SIZE AXIL_PARAM(Bool, replace, true) AXIL_PARAM(Bool, weighted, false))

// Sampling pictures at positions that data gives

AXIL_OPERATOR(GridGenerator, "", One, "data", AXIL_NEEDS(Text, transform_type) AXIL_PARAM(Ints, target_shape, {0, 0}))
AXIL_OPERATOR(BilinearSampler, "", One, "data grid", AXIL_PARAM(MaybeBool, cudnn_off, None))
AXIL_OPERATOR(SpatialTransformer, "", One, "data loc",
  AXIL_PARAM(Ints, target_shape, {0, 0}) AXIL_NEEDS(Text, transform_type) AXIL_NEEDS(Text, sampler_type)
  AXIL_PARAM(MaybeBool, cudnn_off, None))
#define AXIL_DEFORMATION \
  AXIL_KERNEL AXIL_NEEDS(Int, num_filter) AXIL_PARAM(Int, num_group, 1) AXIL_PARAM(Int, num_deformable_group, 1) \
  AXIL_PARAM(Int, workspace, 1024) AXIL_PARAM(Bool, no_bias, false)
AXIL_OPERATOR(_contrib_DeformableConvolution, "", One, "data offset weight bias?",
  AXIL_DEFORMATION AXIL_PARAM(Text, layout, "None"))
AXIL_OPERATOR(_contrib_ModulatedDeformableConvolution, "", One, "data offset mask weight bias?",
  AXIL_DEFORMATION AXIL_PARAM(Int, im2col_step, 64) AXIL_PARAM(Text, layout, "None"))

// Gluon's transforms of pictures

AXIL_UNARY(_image_to_tensor, "")
AXIL_OPERATOR(_image_normalize, "", One, "data", AXIL_PARAM(Floats, mean, {0, 0, 0, 0}) AXIL_PARAM(Floats, std, {1, 1, 1, 1}))
AXIL_OPERATOR(_image_crop, "", One, "data",
  AXIL_NEEDS(Int, x) AXIL_NEEDS(Int, y) AXIL_NEEDS(Int, width) AXIL_NEEDS(Int, height))
AXIL_OPERATOR(_image_resize, "", One, "data",
  AXIL_PARAM(Ints, size, {}) AXIL_PARAM(Bool, keep_ratio, false) AXIL_PARAM(Int, interp, 1))
AXIL_UNARY(_image_flip_left_right, "")
AXIL_UNARY(_image_flip_top_bottom, "")
AXIL_UNARY(_image_random_flip_left_right, "")
AXIL_UNARY(_image_random_flip_top_bottom, "")
#define AXIL_JITTER(name) AXIL_OPERATOR(name, "", One, "data", AXIL_NEEDS(Float, min_factor) AXIL_NEEDS(Float, max_factor))
AXIL_JITTER(_image_random_brightness)
AXIL_JITTER(_image_random_contrast)
AXIL_OPERATOR(_image_adjust_lighting, "", One, "data", AXIL_NEEDS(Floats, alpha))
AXIL_OPERATOR(_image_random_lighting, "", One, "data", AXIL_PARAM(Float, alpha_std, 0.05))

// NumPy mode. What works as a classic operator does is another name of that one.

#define AXIL_BOTH_FORMS(name) AXIL_BINARY(_npi_##name, "") AXIL_SCALAR(_npi_##name##_scalar, "")
#define AXIL_ALL_FORMS(name) AXIL_BOTH_FORMS(name) AXIL_SCALAR(_npi_r##name##_scalar, "")
AXIL_BOTH_FORMS(add)
AXIL_BOTH_FORMS(multiply)
AXIL_BOTH_FORMS(equal)
AXIL_BOTH_FORMS(not_equal)
AXIL_BOTH_FORMS(less)
AXIL_BOTH_FORMS(less_equal)
AXIL_BOTH_FORMS(greater)
AXIL_BOTH_FORMS(greater_equal)
AXIL_BOTH_FORMS(bitwise_and)
AXIL_BOTH_FORMS(bitwise_or)
AXIL_BOTH_FORMS(bitwise_xor)
AXIL_ALL_FORMS(subtract)
AXIL_ALL_FORMS(true_divide)
AXIL_ALL_FORMS(mod)
AXIL_ALL_FORMS(power)
AXIL_ALL_FORMS(arctan2)
AXIL_ALL_FORMS(copysign)
AXIL_ALL_FORMS(ldexp)
AXIL_BINARY(_npi_hypot, "")
AXIL_UNARY(_npi_logical_not, "")
AXIL_UNARY(_npi_bitwise_not, "")
AXIL_UNARY(_npi_isnan, "")
AXIL_UNARY(_npi_isinf, "")
AXIL_UNARY(_npi_isposinf, "")
AXIL_UNARY(_npi_isneginf, "")
AXIL_UNARY(_npi_isfinite, "")
AXIL_OPERATOR(_npi_around, "", One, "x", AXIL_PARAM(Int, decimals, 0))
AXIL_OPERATOR(_npi_nan_to_num, "", One, "data",
  AXIL_PARAM(Bool, copy, true) AXIL_PARAM(Float, nan, 0) AXIL_PARAM(MaybeFloat, posinf, None)
  AXIL_PARAM(MaybeFloat, neginf, None))
AXIL_OPERATOR(_npi_where, "", One, "condition x y", )
AXIL_OPERATOR(_npi_where_lscalar, "", One, "condition x", AXIL_PARAM(Float, scalar, 0))
AXIL_OPERATOR(_npi_where_rscalar, "", One, "condition y", AXIL_PARAM(Float, scalar, 0))
AXIL_OPERATOR(_npi_where_scalar2, "", One, "condition", AXIL_PARAM(Float, x, 0) AXIL_PARAM(Float, y, 0))

// A tuple that may be None, which differs from an empty one, is text.
#define AXIL_AXES AXIL_PARAM(Text, axis, "None")
#define AXIL_TYPED_AXES AXIL_AXES AXIL_PARAM(Text, dtype, "None")
#define AXIL_KEEPDIMS AXIL_PARAM(Bool, keepdims, false)
#define AXIL_INITIAL AXIL_KEEPDIMS AXIL_PARAM(MaybeFloat, initial, None)
AXIL_OPERATOR(_np_sum, "", One, "a", AXIL_TYPED_AXES AXIL_INITIAL)
AXIL_OPERATOR(_np_prod, "", One, "a", AXIL_TYPED_AXES AXIL_INITIAL)
AXIL_OPERATOR(_npi_mean, "", One, "a", AXIL_TYPED_AXES AXIL_INITIAL)
AXIL_OPERATOR(_np_max, "", One, "a", AXIL_AXES AXIL_INITIAL)
AXIL_OPERATOR(_np_min, "", One, "a", AXIL_AXES AXIL_INITIAL)
AXIL_OPERATOR(_np_all, "", One, "data", AXIL_AXES AXIL_KEEPDIMS)
AXIL_OPERATOR(_np_any, "", One, "data", AXIL_AXES AXIL_KEEPDIMS)
AXIL_OPERATOR(_npi_var, "", One, "a", AXIL_TYPED_AXES AXIL_PARAM(Int, ddof, 0) AXIL_KEEPDIMS)
AXIL_OPERATOR(_npi_std, "", One, "a", AXIL_TYPED_AXES AXIL_PARAM(Int, ddof, 0) AXIL_KEEPDIMS)
AXIL_OPERATOR(_npi_average, "", Many, "a weights?",
  AXIL_AXES AXIL_PARAM(Bool, returned, false) AXIL_PARAM(Bool, weighted, true))
AXIL_OPERATOR(_npi_norm, "", One, "data", AXIL_PARAM(Float, ord, 2) AXIL_AXES AXIL_KEEPDIMS AXIL_PARAM(Int, flag, -1))
AXIL_OPERATOR(_npi_argmax, "", One, "data", AXIL_PARAM(MaybeInt, axis, None) AXIL_KEEPDIMS)
AXIL_OPERATOR(_npi_argmin, "", One, "data", AXIL_PARAM(MaybeInt, axis, None) AXIL_KEEPDIMS)
AXIL_OPERATOR(_npi_diff, "", One, "a", AXIL_PARAM(Int, n, 1) AXIL_PARAM(Int, axis, -1))
AXIL_OPERATOR(_np_dot, "", One, "a b", )
AXIL_OPERATOR(_npi_matmul, "", One, "a b", )
AXIL_OPERATOR(_npi_tensordot, "", One, "a b", AXIL_NEEDS(Ints, a_axes_summed) AXIL_NEEDS(Ints, b_axes_summed))
AXIL_OPERATOR(_npi_tensordot_int_axes, "", One, "a b", AXIL_NEEDS(Int, axes))
#define AXIL_LIST(name, result, ...) AXIL_OPERATOR(name, "", result, "data...", AXIL_PARAM(MaybeInt, num_args, None) __VA_ARGS__)
AXIL_LIST(_npi_einsum, One, AXIL_PARAM(Text, subscripts, "") AXIL_PARAM(Int, optimize, 0))

AXIL_OPERATOR(_np_reshape, "", One, "a", AXIL_NEEDS(Ints, newshape) AXIL_PARAM(Text, order, "C"))
AXIL_OPERATOR(_np_squeeze, "", One, "a", AXIL_AXES)
AXIL_OPERATOR(_np_moveaxis, "", One, "a", AXIL_NEEDS(Ints, source) AXIL_NEEDS(Ints, destination))
AXIL_OPERATOR(_npi_broadcast_to, "", One, "array", AXIL_PARAM(Ints, shape, {}))
AXIL_OPERATOR(_npi_flip, "", One, "data", AXIL_AXES)
AXIL_OPERATOR(_npi_rot90, "", One, "data", AXIL_PARAM(Int, k, 1) AXIL_PARAM(Text, axes, "None"))
AXIL_OPERATOR(_np_roll, "", One, "data", AXIL_PARAM(Ints, shift, {}) AXIL_AXES)
AXIL_LIST(_np_atleast_1d, Many, )
AXIL_LIST(_np_atleast_2d, Many, )
AXIL_LIST(_np_atleast_3d, Many, )
AXIL_LIST(_npi_concatenate, One, AXIL_PARAM(MaybeInt, axis, 0))
AXIL_LIST(_npi_vstack, One, )
AXIL_LIST(_npi_hstack, One, AXIL_PARAM(Int, dim, 1))
AXIL_LIST(_npi_dstack, One, AXIL_PARAM(Int, dim, 1))
AXIL_LIST(_npi_column_stack, One, )
AXIL_OPERATOR(_npi_hsplit, "", Many, "data", AXIL_SECTIONS)
AXIL_OPERATOR(_npi_dsplit, "", Many, "data", AXIL_SECTIONS)
AXIL_OPERATOR(_npi_pad, "", One, "data",
  AXIL_NEEDS(Text, pad_width) AXIL_PARAM(Text, mode, "constant") AXIL_PARAM(Float, constant_value, 0)
  AXIL_PARAM(Text, reflect_type, "even"))
#define AXIL_DIAGONAL AXIL_PARAM(Int, offset, 0) AXIL_PARAM(Int, axis1, 0) AXIL_PARAM(Int, axis2, 1)
AXIL_OPERATOR(_np_diagonal, "", One, "data", AXIL_DIAGONAL)
AXIL_OPERATOR(_np_trace, "", One, "data", AXIL_DIAGONAL)
AXIL_OPERATOR(_np_diag, "", One, "data", AXIL_PARAM(Int, k, 0))
AXIL_OPERATOR(_np_diagflat, "", One, "data", AXIL_PARAM(Int, k, 0))
AXIL_OPERATOR(_npi_tril, "", One, "data", AXIL_PARAM(Int, k, 0))
AXIL_UNARY(_npx_nonzero, "")

AXIL_OPERATOR(_npi_zeros, "", One, "", AXIL_PARAM(Ints, shape, {}) AXIL_ELEMENTS)
AXIL_OPERATOR(_npi_ones, "", One, "", AXIL_PARAM(Ints, shape, {}) AXIL_ELEMENTS)
AXIL_OPERATOR(_npi_identity, "", One, "", AXIL_PARAM(Ints, shape, {}) AXIL_ELEMENTS)
AXIL_OPERATOR(_npi_full_like, "", One, "a",
  AXIL_NEEDS(Float, fill_value) AXIL_PARAM(Text, ctx, "") AXIL_PARAM(Text, dtype, "None"))
AXIL_OPERATOR(_npi_eye, "", One, "", AXIL_NEEDS(Int, N) AXIL_PARAM(MaybeInt, M, None) AXIL_PARAM(Int, k, 0) AXIL_ELEMENTS)
#define AXIL_SPACING AXIL_NEEDS(Float, start) AXIL_NEEDS(Float, stop) AXIL_NEEDS(Int, num) AXIL_PARAM(Bool, endpoint, true)
AXIL_OPERATOR(_linspace, "", One, "", AXIL_SPACING AXIL_ELEMENTS)
AXIL_OPERATOR(_npi_logspace, "", One, "", AXIL_SPACING AXIL_PARAM(Float, base, 10) AXIL_ELEMENTS)
AXIL_OPERATOR(_npi_indices, "", One, "",
  AXIL_NEEDS(Ints, dimensions) AXIL_PARAM(Text, dtype, "int32") AXIL_PARAM(Text, ctx, ""))

// Quantised operators. "data..." stands for the tensors, and then the least and the greatest value of each that is quantised.

AXIL_OPERATOR(_contrib_quantize, "", Many, "data min_range max_range", AXIL_PARAM(Text, out_type, "uint8"))
AXIL_OPERATOR(_contrib_quantize_v2, "", Many, "data", AXIL_PARAM(Text, out_type, "int8") AXIL_CALIBRATION)
AXIL_OPERATOR(_contrib_quantize_asym, "", Many, "data", AXIL_CALIBRATION)
AXIL_OPERATOR(_contrib_requantize, "", Many, "data min_range max_range", AXIL_PARAM(Text, out_type, "int8") AXIL_CALIBRATION)
AXIL_OPERATOR(_contrib_dequantize, "", One, "data min_range max_range", AXIL_PARAM(Text, out_type, "float32"))
AXIL_OPERATOR(_contrib_quantized_conv, "", Many, "data...", AXIL_CONVOLUTION)
AXIL_OPERATOR(_contrib_quantized_fully_connected, "", Many, "data...", AXIL_DENSE)
AXIL_OPERATOR(_contrib_quantized_embedding, "", Many, "data weight min_weight max_weight", AXIL_TABLE)
AXIL_OPERATOR(_contrib_quantized_rnn, "", Many, "data parameters state state_cell data_scale data_shift",
  AXIL_RECURRENCE AXIL_PARAM(Bool, quantized, true))
AXIL_OPERATOR(_contrib_quantized_pooling, "", Many, "data min_data max_data", AXIL_POOLING)
AXIL_OPERATOR(_contrib_quantized_act, "", Many, "data min_data max_data", AXIL_NEEDS(Text, act_type))
AXIL_OPERATOR(_contrib_quantized_flatten, "", Many, "data min_data max_data", )
AXIL_OPERATOR(_contrib_quantized_batch_norm, "", Many, "data gamma beta moving_mean moving_var min_data max_data",
  AXIL_STATISTICS AXIL_PARAM(Int, axis, 1) AXIL_PARAM(Bool, cudnn_off, false) AXIL_CALIBRATION)
AXIL_LIST(_contrib_quantized_concat, Many, AXIL_PARAM(Int, dim, 1))
AXIL_OPERATOR(_contrib_quantized_elemwise_add, "", Many, "lhs rhs lhs_min lhs_max rhs_min rhs_max", AXIL_CALIBRATION)
AXIL_OPERATOR(_contrib_quantized_elemwise_mul, "", Many, "lhs rhs lhs_min lhs_max rhs_min rhs_max",
  AXIL_CALIBRATION AXIL_PARAM(Bool, enable_float_output, false))

// Fusions for MKL-DNN. Each holds the graph that it stands for, which the parameters that begin with "with_" only describe.

#define AXIL_FUSION(name, ...) \
  AXIL_OPERATOR(name, "", Many, "data...", \
    AXIL_PARAM(Bool, quantized, false) AXIL_PARAM(Bool, enable_float_output, false) AXIL_CALIBRATION __VA_ARGS__)
AXIL_FUSION(_sg_mkldnn_conv,
  AXIL_PARAM(Bool, with_bn, false) AXIL_PARAM(Bool, with_act, false) AXIL_PARAM(Bool, with_relu, false)
  AXIL_PARAM(Bool, with_sum, false) AXIL_PARAM(Bool, with_postsum_act, false)
  AXIL_PARAM(Bool, with_postsum_relu, false) AXIL_PARAM(Bool, dedup_sum, false)
  AXIL_PARAM(Bool, weight_channelwise_scale, true))
AXIL_FUSION(_sg_mkldnn_fully_connected,
  AXIL_PARAM(Bool, with_eltwise, false) AXIL_PARAM(Bool, with_relu, false) AXIL_PARAM(Bool, with_sum, false)
  AXIL_PARAM(MaybeBool, channel_wise_quantize, None))
AXIL_FUSION(_sg_mkldnn_selfatt_qk, AXIL_NEEDS(Int, heads))
AXIL_FUSION(_sg_mkldnn_selfatt_valatt, AXIL_NEEDS(Int, heads))

// Control flow. These hold graphs, so they occur in models only.

#define AXIL_COUNTS AXIL_PARAM(MaybeInt, num_args, None) AXIL_NEEDS(Int, num_outputs)
AXIL_OPERATOR(_foreach, "", Many, "data...",
  AXIL_COUNTS AXIL_NEEDS(Int, num_out_data) AXIL_NEEDS(Ints, in_state_locs) AXIL_NEEDS(Ints, in_data_locs)
  AXIL_NEEDS(Ints, remain_locs))
AXIL_OPERATOR(_while_loop, "", Many, "data...",
  AXIL_COUNTS AXIL_NEEDS(Int, num_out_data) AXIL_NEEDS(Int, max_iterations) AXIL_NEEDS(Ints, cond_input_locs)
  AXIL_NEEDS(Ints, func_input_locs) AXIL_NEEDS(Ints, func_var_locs))
AXIL_OPERATOR(_cond, "", Many, "data...",
  AXIL_COUNTS AXIL_NEEDS(Ints, cond_input_locs) AXIL_NEEDS(Ints, then_input_locs) AXIL_NEEDS(Ints, else_input_locs))

#undef AXIL_UNARY
#undef AXIL_BINARY
#undef AXIL_SCALAR
#undef AXIL_REDUCTION
#undef AXIL_CUDNN
#undef AXIL_KERNEL
#undef AXIL_POOL
#undef AXIL_POOL_STEPS
#undef AXIL_STATISTICS
#undef AXIL_BATCH_NORM
#undef AXIL_SOFTMAX
#undef AXIL_TRANSPOSES
#undef AXIL_ELEMENTS
#undef AXIL_VARIANCES
#undef AXIL_PROPOSAL
#undef AXIL_DRAWS
#undef AXIL_DISTRIBUTION
#undef AXIL_SIZE
#undef AXIL_TWO_PARAMETERS
#undef AXIL_CONVOLUTION
#undef AXIL_DENSE
#undef AXIL_TABLE
#undef AXIL_RECURRENCE
#undef AXIL_POOLING
#undef AXIL_SECTIONS
#undef AXIL_CALIBRATION
#undef AXIL_DEFORMATION
#undef AXIL_JITTER
#undef AXIL_BOTH_FORMS
#undef AXIL_ALL_FORMS
#undef AXIL_AXES
#undef AXIL_TYPED_AXES
#undef AXIL_KEEPDIMS
#undef AXIL_INITIAL
#undef AXIL_LIST
#undef AXIL_DIAGONAL
#undef AXIL_SPACING
#undef AXIL_FUSION
#undef AXIL_COUNTS
#undef AXIL_OPERATOR
#undef AXIL_PARAM
#undef AXIL_NEEDS

// clang-format on
