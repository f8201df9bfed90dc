import java.io.File;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Consumer;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.conf.ComputationGraphConfiguration.GraphBuilder;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.Layer;
import org.deeplearning4j.nn.conf.layers.LearnedSelfAttentionLayer;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.layers.samediff.SameDiffLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.nn.workspace.LayerWorkspaceMgr;
import org.deeplearning4j.util.ModelSerializer;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** The means to state a DL4J case in a line. */
abstract class ModelCases {
  final Recorder recorder;

  ModelCases(Recorder recorder) {
    this.recorder = recorder;
  }

  static NeuralNetConfiguration.Builder defaults() {
    return new NeuralNetConfiguration.Builder().activation(Activation.TANH);
  }

  static long[] shape(long... sizes) {
    return sizes;
  }

  static MultiLayerNetwork network(NeuralNetConfiguration.Builder settings, InputType type, Layer... layers) {
    MultiLayerNetwork network = new MultiLayerNetwork(settings.list(layers).setInputType(type).build());
    network.init();
    return network;
  }

  /** A MultiLayerNetwork, run on a batch of two. */
  void chain(String name, InputType type, Layer... layers) {
    chain(name, type, type.getShape(true), layers);
  }

  void chain(String name, InputType type, long[] shape, Layer... layers) {
    shape[0] = 2;
    recorder.add("dl4j/" + name, (folder, random) ->
        record(folder, random, network(defaults(), type, layers), Recorder.uniform(random, -2, 2, shape)));
  }

  /** A ComputationGraph whose inputs are called a, b and so on. */
  void graph(String name, List<InputType> types, Consumer<GraphBuilder> build) {
    recorder.add("dl4j/" + name, (folder, random) -> {
      GraphBuilder builder = defaults().graphBuilder();
      INDArray[] inputs = new INDArray[types.size()];
      for (int i = 0; i < inputs.length; i++) {
        builder.addInputs(Character.toString('a' + i));
        long[] shape = types.get(i).getShape(true);
        shape[0] = 2;
        inputs[i] = Recorder.uniform(random, -2, 2, shape);
      }
      build.accept(builder.setInputTypes(types.toArray(InputType[]::new)));
      ComputationGraph graph = new ComputationGraph(builder.build());
      graph.init();
      record(folder, random, graph, inputs);
    });
  }

  /** Gives every parameter a value of its own, since biases start at zero and gains at one. */
  static File save(Path folder, Random random, Model model) throws Exception {
    if (model.numParams() > 0) {
      model.paramTable().forEach((name, array) ->
          array.assign(Recorder.uniform(random, name.endsWith("var") ? 0.1 : -0.7, 0.7, array.shape())));
    }
    File file = folder.resolve("model").toFile();
    ModelSerializer.writeModel(model, file, false);
    return file;
  }

  static void record(Path folder, Random random, Model model, INDArray... inputs) throws Exception {
    save(folder, random, model);
    run(folder, model, inputs);
  }

  static void run(Path folder, Model model, INDArray... inputs) throws Exception {
    if (model instanceof MultiLayerNetwork network) mendLearnedAttention(network, inputs[0]);
    Recorder.save(folder, "in", unnamed(inputs));
    Recorder.save(folder, "out", unnamed(model instanceof ComputationGraph graph ? graph.output(inputs)
        : new INDArray[] {((MultiLayerNetwork) model).output(inputs[0])}));
  }

  /**
   * M2.1 writes a LearnedSelfAttentionLayer but cannot run it: the operator that works out how often to repeat the
   * queries fails. If that is the first layer, this puts the numbers in its place and leaves the rest to DL4J.
   */
  static void mendLearnedAttention(MultiLayerNetwork network, INDArray input) throws Exception {
    if (!(network.getLayer(0).conf().getLayer() instanceof LearnedSelfAttentionLayer)) return;
    network.getLayer(0).setInput(input, LayerWorkspaceMgr.noWorkspaces());
    Method build = SameDiffLayer.class.getDeclaredMethod("doInit");
    Field graph = SameDiffLayer.class.getDeclaredField("sameDiff");
    build.setAccessible(true);
    graph.setAccessible(true);
    build.invoke(network.getLayer(0));
    SameDiff sd = (SameDiff) graph.get(network.getLayer(0));
    sd.replaceArgFor(1, sd.constant(Nd4j.createFromArray(input.size(0), 1, 1)), sd.getOpById("tile"));
  }

  /** Named by position. */
  static Map<String, INDArray> unnamed(INDArray... arrays) {
    Map<String, INDArray> named = new LinkedHashMap<>();
    for (INDArray array : arrays) named.put("#" + named.size(), array);
    return named;
  }
}
