package axil;

/**
 * What the library uses of axil/c_api.h, in JNA's direct mapping. Addresses and each size_t are longs, as Axil is
 * built for 64 bits only, and a result comes in an array of one element. Only such types keep a call near 0.1 µs.
 */
final class CApi {
  static final int ANY = -1;
  static final int ERROR_CANCELLED = 5;

  static {
    NativeLoader.bind(CApi.class);
  }

  private CApi() {}

  // base.h
  static native String axil_error_message(long error);
  static native int axil_error_kind(long error);
  static native void axil_error_free(long error);

  // tensor.h
  static native long axil_tensor_create(int dtype, long[] shape, int rank, long[] tensor);
  static native long axil_tensor_allocate(int dtype, long[] shape, int rank, long[] tensor);
  static native long axil_tensor_wrap(int dtype, long[] shape, long strides, int rank, long data, long[] tensor);
  static native long axil_tensor_share(long tensor, long[] shared);
  static native void axil_tensor_free(long tensor);
  static native int axil_tensor_dtype(long tensor);
  static native int axil_tensor_rank(long tensor);
  static native long axil_tensor_shape(long tensor);
  static native long axil_tensor_data(long tensor);
  static native long axil_tensor_read(long tensor, int dtype, long count, long buffer);
  static native long axil_tensor_get_string(long tensor, long index, long[] text, long[] length);
  static native long axil_tensor_set_string(long tensor, long index, byte[] text, long length);
  static native long axil_list_name(long list, long index);
  static native long axil_list_get(long list, long index, long[] tensor);
  static native void axil_list_free(long list);

  // value.h
  static native long axil_value_name(long value);
  static native int axil_value_dtype(long value);
  static native int axil_value_rank(long value);
  static native long axil_value_size(long value, int axis);
  static native String axil_value_layout(long value);
  static native int axil_value_is_sequence(long value);
  static native int axil_value_is_optional(long value);
  static native long axil_value_keys(long value);
  static native long axil_value_dim(long value, int axis, long[] dim);
  static native String axil_dim_formula(long dim);
  static native long axil_dim_symbol(long dim, long index);
  static native long axil_dim_evaluate(long dim, long[] symbols, long[] sizes, long count, long[] result);
  static native long axil_dim_substitute(long dim, long[] symbols, long[] sizes, long count, long[] result);
  static native void axil_dim_free(long dim);

  // tensor_type.h
  static native long axil_type_merge(long first, long second, long[] merged);
  static native long axil_type_to_proto(long type, int isDelimited, long[] bytes);
  static native long axil_type_from_proto(byte[] bytes, long size, int isDelimited, long[] type);
  static native long axil_shape_to_proto(long shape, int isDelimited, long[] bytes);
  static native long axil_shape_from_proto(byte[] bytes, long size, int isDelimited, long[] shape);
  static native void axil_type_free(long type);
  static native void axil_shape_free(long shape);
  static native void axil_bytes_free(long bytes);

  // options.h
  static native long axil_options_create(long[] options);
  static native void axil_options_free(long options);
  static native long axil_options_set_interrupt(long options, double seconds, long cancelled, long context);
  static native long axil_options_set_weights(long options, long path);
  static native long axil_options_set_normalizer(long options, int isApplied);
  static native long axil_options_set_masks(long options, int hasMasks);
  static native long axil_options_set_states(long options, int hasStates);
  static native long axil_options_set_input_type(long options, long name, long type);
  static native long axil_options_set_layout(long options, long name, long layout);
  static native long axil_options_set_size(long options, long symbol, long size);
  static native long axil_options_add_output(long options, long name);
  static native long axil_options_set_threads(long options, int threads);
  static native long axil_options_set_memory_limit(long options, long bytes);
  static native long axil_options_set_optimize(long options, int isOptimized);
  static native long axil_options_set_opset(long options, int opset);
  static native long axil_options_set_simplify(long options, int isSimplified);
  static native long axil_options_set_float32(long options, int isNarrowed);
  static native long axil_options_set_standard(long options, int isStandard);
  static native long axil_options_set_check(long options, int isChecked);
  static native long axil_options_add_input(long options, long name, long tensor);
  static native long axil_options_set_tolerance(long options, double tolerance);
  static native long axil_options_add_sample(long options, long[] names, long[] inputs, long count);
  static native long axil_options_set_min_cosine(long options, double cosine);
  static native long axil_options_set_max_tokens(long options, long count);
  static native long axil_options_set_temperature(long options, double temperature);
  static native long axil_options_set_top_k(long options, long count);
  static native long axil_options_set_top_p(long options, double probability);
  static native long axil_options_set_repetition_penalty(long options, double penalty);
  static native long axil_options_set_seed(long options, long seed);
  static native long axil_options_set_stop(long options, long[] tokens, long count);

  // model.h
  static native void axil_model_free(long model);
  static native long axil_model_input(long model, long index);
  static native long axil_model_output(long model, long index);
  static native long axil_model_label(long model, long index);
  static native long axil_model_metadata(long model, long index);
  static native int axil_model_threads(long model);
  static native int axil_model_independent_samples(long model);
  static native long axil_model_run_with(
      long model, long[] names, long[] inputs, long count, long options, long[] outputs);

  // session.h
  static native long axil_session_create(long model, long pairs, long count, long[] session);
  static native long axil_session_copy(long session, long[] copy);
  static native void axil_session_free(long session);
  static native long axil_session_input(long session, long index);
  static native long axil_session_output(long session, long index);
  static native long axil_session_pair(long session, long index);
  static native long axil_session_run(
      long session, long[] names, long[] inputs, long count, long options, long[] outputs);
  static native long axil_session_state(long session, long[] state);
  static native long axil_session_set_state(long session, long[] names, long[] state, long count);
  static native long axil_session_reset(long session);
  static native long axil_session_truncate(long session, long length);

  // generator.h
  static native long axil_generator_load(long path, long options, long[] generator);
  static native long axil_generator_create(long model, long[] generator);
  static native void axil_generator_free(long generator);
  static native String axil_generator_folder(long generator);
  static native long axil_generator_context_length(long generator);
  static native long axil_generator_generate(
      long generator, long[] prompt, long length, long options, long[] generation);
  static native long axil_generation_next(long generation, long options, long[] token);
  static native long axil_generation_ending(long generation, int[] ending);
  static native void axil_generation_free(long generation);

  // graph.h
  static native long axil_graph_read(long path, long options, long[] graph);
  static native long axil_graph_read_bytes(long bytes, long size, long options, long[] graph);
  static native void axil_graph_free(long graph);
  static native String axil_graph_format(long graph);
  static native int axil_graph_takes_masks(long graph);
  static native int axil_graph_has_states(long graph);
  static native long axil_graph_input(long graph, long index);
  static native long axil_graph_output(long graph, long index);
  static native long axil_graph_value(long graph, long index);
  static native long axil_graph_constraint(long graph, long index);
  static native long axil_graph_unsupported(long graph, long index);
  static native long axil_graph_label(long graph, long index);
  static native long axil_graph_metadata(long graph, long index);
  static native long axil_graph_independent_samples(long graph, int[] areIndependent);
  static native long axil_graph_parameter_count(long graph, long[] count);
  static native long axil_graph_flops(long graph, long[] flops);
  static native long axil_graph_peak_memory(long graph, long[] symbols, long[] sizes, long count, long[] bytes);
  static native long axil_graph_weights(long graph, long[] weights);
  static native long axil_graph_compile(long graph, long options, long[] model);

  // verify.h
  static native long axil_graph_verify(long graph, long other, long options, long[] verification);
  static native long axil_graph_save(long graph, long path, long options, long[] verification);
  static native long axil_graph_float64_caveat(long graph, long[] caveat);
  static native void axil_verification_free(long verification);

  // quantize.h
  static native long axil_graph_quantize(long graph, long path, int to, long options, long[] report);
  static native void axil_quantize_report_free(long report);

  // ui_log.h
  static native long axil_ui_log_read(long path, long[] log);
  static native long axil_graph_to_ui_log(long graph, long[] log);
  static native long axil_ui_log_write(long log, long path);
  static native void axil_ui_log_free(long log);

  // nd.h
  static native long axil_nd_invoke(
      long name, long[] inputs, long inputCount, long[] keys, long[] values, long parameterCount, long out,
      long[] results);
  static native long axil_nd_view(long name, long input, long[] keys, long[] values, long parameterCount, long[] view);
  static native long axil_nd_load(long path, long[] arrays);
  static native long axil_nd_save(long path, long[] names, long[] arrays, long count);
}
