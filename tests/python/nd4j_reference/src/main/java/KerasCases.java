import java.util.Arrays;
import java.util.StringJoiner;
import org.deeplearning4j.nn.conf.WorkspaceMode;
import org.deeplearning4j.nn.modelimport.keras.KerasSequentialModel;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.nd4j.linalg.api.ndarray.INDArray;

/** Networks as DL4J's own import from Keras builds them, with the preprocessors and wrappers that it chooses. */
final class KerasCases extends ModelCases {
  private static final String WEIGHTED = "'use_bias': true, 'kernel_initializer': {'class_name': 'Zeros', 'config': {}}";
  private static final String RECURRENT = "LSTM 'units': 3, 'activation': 'tanh', 'recurrent_activation': 'sigmoid', 'dropout': 0.0, "
      + "'recurrent_dropout': 0.0, 'unit_forget_bias': true, 'recurrent_initializer': {'class_name': 'Zeros', 'config': {}}, "
      + "'go_backwards': false, 'unroll': false, " + WEIGHTED + ", 'return_sequences': ";
  private static final String DENSE = "Dense 'units': 2, 'activation': 'softmax', " + WEIGHTED;
  private static final String FLATTEN = "Flatten 'data_format': 'channels_last'";

  KerasCases(Recorder recorder) {
    super(recorder);
  }

  void record() {
    imported("flatten_first", shape(2, 4, 3), FLATTEN, DENSE);
    imported("conv2d", shape(2, 5, 4, 2), convolution("2D", "[2, 2]", "[1, 1]"), FLATTEN, DENSE);
    imported("conv1d", shape(2, 6, 2), convolution("1D", "[2]", "[1]"), FLATTEN, DENSE);
    imported("vector_to_picture", shape(2, 24), "Reshape 'target_shape': [3, 4, 2]", convolution("2D", "[2, 2]", "[1, 1]"));
    imported("vector_to_series", shape(2, 12), "Reshape 'target_shape': [4, 3]", RECURRENT + false, DENSE);
    imported("lstm_flattened", shape(2, 5, 2), RECURRENT + true, FLATTEN, DENSE);
    imported("permuted", shape(2, 4, 4), "Permute 'dims': [2, 1]", RECURRENT + true);
    imported("masking", shape(2, 5, 2), "Masking 'mask_value': 0.0", RECURRENT + true);
  }

  private static String convolution(String rank, String kernel, String ones) {
    return "Conv" + rank + " 'filters': 3, 'kernel_size': " + kernel + ", 'strides': " + ones + ", 'dilation_rate': " + ones
        + ", 'padding': 'valid', 'data_format': 'channels_last', 'activation': 'tanh', " + WEIGHTED;
  }

  /** Each layer is its class, a blank, and its settings. */
  private void imported(String name, long[] shape, String... layers) {
    recorder.add("dl4j/keras_import_" + name, (folder, random) -> {
      StringJoiner list = new StringJoiner(", ");
      String input = "'batch_input_shape': " + Arrays.toString(shape).replaceFirst("\\d+", "null") + ", ";
      for (int i = 0; i < layers.length; i++) {
        String[] parts = layers[i].split(" ", 2);
        list.add("{'class_name': '%s', 'config': {'name': 'layer%d', %s%s}}".formatted(parts[0], i, i == 0 ? input : "", parts[1]));
      }
      String json = "{'class_name': 'Sequential', 'keras_version': '2.4.0', 'backend': 'tensorflow', 'config': {'layers': [" + list + "]}}";
      MultiLayerNetwork network = new KerasSequentialModel().modelBuilder().modelJson(json.replace('\'', '"'))
          .enforceTrainingConfig(false).buildSequential().getMultiLayerNetwork(false);
      // With workspaces, M2.1 fails in the IdentityLayer that it makes of a Masking layer.
      network.getLayerWiseConfigurations().setInferenceWorkspaceMode(WorkspaceMode.NONE);
      INDArray features = Recorder.uniform(random, -2, 2, shape);
      features.slice(1).slice(0).assign(0);
      record(folder, random, network, features);
    });
  }
}
