package axil;

import com.sun.jna.Callback;
import com.sun.jna.Library;
import com.sun.jna.Pointer;
import com.sun.jna.ptr.LongByReference;
import com.sun.jna.ptr.PointerByReference;

/** What the library uses of axil/c_api.h. A size_t is a long, as Axil is built for 64 bits only. */
interface CApi extends Library {
  CApi C = NativeLoader.load();
  int ERROR_CANCELLED = 5;

  String axil_error_message(Pointer error);
  int axil_error_kind(Pointer error);

  void axil_error_free(Pointer error);

  Pointer axil_tensor_create(int dtype, long[] shape, int rank, PointerByReference tensor);
  void axil_tensor_free(Pointer tensor);
  int axil_tensor_dtype(Pointer tensor);
  int axil_tensor_rank(Pointer tensor);
  Pointer axil_tensor_shape(Pointer tensor);
  Pointer axil_tensor_read(Pointer tensor, int dtype, long count, Object primitiveArray);
  Pointer axil_tensor_write(Pointer tensor, int dtype, long count, Object primitiveArray);
  Pointer axil_tensor_get_string(Pointer tensor, long index, PointerByReference text, LongByReference length);
  Pointer axil_tensor_set_string(Pointer tensor, long index, byte[] text, long length);

  long axil_list_size(Pointer list);
  String axil_list_name(Pointer list, long index);
  Pointer axil_list_get(Pointer list, long index, PointerByReference tensor);
  void axil_list_free(Pointer list);

  Pointer axil_options_create(PointerByReference options);
  void axil_options_free(Pointer options);
  Pointer axil_options_set_weights(Pointer options, String path);
  Pointer axil_options_set_normalizer(Pointer options, int isApplied);
  Pointer axil_options_describe_input(
      Pointer options, String name, int dtype, long[] shape, int rank, String layout);
  Pointer axil_options_set_threads(Pointer options, int threads);

  Pointer axil_model_load(String path, Pointer options, PointerByReference model);
  void axil_model_free(Pointer model);
  Pointer axil_model_input(Pointer model, long index);
  Pointer axil_model_output(Pointer model, long index);
  String axil_model_label(Pointer model, long index);
  interface Question extends Callback {
    int invoke(Pointer context);
  }

  Pointer axil_model_run_until(
      Pointer model, String[] names, Pointer[] inputs, long count, double seconds, Question cancelled,
      Pointer context, PointerByReference outputs);

  String axil_value_name(Pointer value);
  int axil_value_dtype(Pointer value);
  int axil_value_rank(Pointer value);
  long axil_value_size(Pointer value, int axis);
  String axil_value_layout(Pointer value);

  Pointer axil_nd_invoke(
      String name, Pointer[] inputs, long inputCount, String[] keys, String[] values, long parameterCount,
      Pointer out, PointerByReference results);
  Pointer axil_nd_load(String path, PointerByReference arrays);
  Pointer axil_nd_save(String path, String[] names, Pointer[] arrays, long count);
}
