import java.util.List;
import org.deeplearning4j.nn.conf.graph.*;
import org.deeplearning4j.nn.conf.graph.rnn.*;
import org.deeplearning4j.nn.conf.*;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.conf.preprocessor.*;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.modelimport.keras.preprocessors.TensorFlowCnnToFeedForwardPreProcessor;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.preprocessors.*;
import org.deeplearning4j.util.ModelSerializer;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.MultiDataSet;
import org.nd4j.linalg.dataset.api.preprocessor.*;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

/** DL4J's vertices, preprocessors and normalisers. */
final class VertexCases extends ModelCases {
  private static final InputType VECTOR = InputType.feedForward(4);
  private static final InputType SERIES = InputType.recurrent(3, 4);
  private static final InputType PICTURE = InputType.convolutional(3, 4, 2);

  VertexCases(Recorder recorder) {
    super(recorder);
  }

  void record() {
    vertices();
    attention();
    preprocessors();
    kerasPreprocessors();
    normalizers();
  }

  private void vertices() {
    // The vertices are declared out of order, and there are enough of them for Java's hash order to matter.
    graph("branching", List.of(VECTOR, VECTOR), g -> {
      g.addLayer("out", LayerCases.output(2), "merge").addVertex("merge", new MergeVertex(), "left", "right", "b");
      for (int i = 0; i < 10; i++) g.addLayer("deep" + i, LayerCases.dense(2), i == 0 ? "b" : "deep" + (i - 1));
      g.addLayer("right", LayerCases.dense(3), "a").addLayer("side", LayerCases.dense(2), "a", "deep9");
      for (int i = 0; i < 3; i++) g.addLayer("tail" + i, LayerCases.dense(2), i == 0 ? "side" : "tail" + (i - 1));
      g.addLayer("left", LayerCases.dense(3), "a").setOutputs("out", "tail2");
    });
    graph("element_wise", List.of(VECTOR, VECTOR), g -> {
      for (var op : ElementWiseVertex.Op.values()) g.addVertex(op.name(), new ElementWiseVertex(op), "a", "b");
      g.setOutputs("Add", "Subtract", "Product", "Average", "Max");
    });
    graph("vector_vertices", List.of(VECTOR, VECTOR), g -> g.addVertex("scale", new ScaleVertex(1.5), "a")
        .addVertex("shift", new ShiftVertex(0.5), "a").addVertex("subset", new SubsetVertex(1, 2), "a")
        .addVertex("l2", new L2Vertex(), "a", "b").addVertex("unit", new L2NormalizeVertex(), "a")
        .addVertex("stack", new StackVertex(), "a", "b").addVertex("unstack", new UnstackVertex(1, 2), "stack")
        .addVertex("reshape", new ReshapeVertex(-1, 2, 2), "a")
        .addVertex("columns", new ReshapeVertex('f', new int[] {-1, 2, 2}, null), "a")
        .addVertex("frozen", new FrozenVertex(new ScaleVertex(2)), "b")
        .setOutputs("scale", "shift", "subset", "l2", "unit", "unstack", "reshape", "columns", "frozen"));
    graph("series_vertices", List.of(SERIES, VECTOR), g -> g.addVertex("last", new LastTimeStepVertex("a"), "a")
        .addVertex("reverse", new ReverseTimeSeriesVertex(), "a").addVertex("repeat", new DuplicateToTimeSeriesVertex("a"), "b")
        .addVertex("merge", new MergeVertex(), "reverse", "repeat").setOutputs("last", "merge"));
    graph("picture_vertices", List.of(PICTURE), g -> g.addVertex("helper", new PoolHelperVertex(), "a")
        .addVertex("unit", new L2NormalizeVertex(), "a")
        .addVertex("flat", new PreprocessorVertex(new CnnToFeedForwardPreProcessor(3, 4, 2)), "a").setOutputs("helper", "unit", "flat"));
    graph("merge_of_channels_last", List.of(InputType.convolutional(3, 4, 2, CNN2DFormat.NHWC)), g -> g
        .addLayer("conv", new ConvolutionLayer.Builder(1, 1).nOut(3).dataFormat(CNN2DFormat.NHWC).build(), "a")
        .addVertex("merge", new MergeVertex(), "a", "conv").setOutputs("merge"));
  }

  private void attention() {
    List<InputType> unlike = List.of(InputType.recurrent(3, 2), InputType.recurrent(4, 5), InputType.recurrent(2, 5));
    graph("attention_vertex", unlike, g -> g.addVertex("attention", new AttentionVertex.Builder().nInQueries(3).nInKeys(4)
        .nInValues(2).nOut(6).nHeads(2).projectInput(true).build(), "a", "b", "c").setOutputs("attention"));
    graph("attention_vertex_wide_heads", List.of(SERIES), g -> g.addVertex("attention", new AttentionVertex.Builder().nInQueries(3)
        .nInKeys(3).nInValues(3).nOut(2).nHeads(3).headSize(4).projectInput(true).build(), "a", "a", "a").setOutputs("attention"));
    graph("attention_vertex_unprojected", List.of(InputType.recurrent(3, 2), SERIES), g -> g.addVertex("attention",
        new AttentionVertex.Builder().nInQueries(3).nInKeys(3).nInValues(3).nOut(3).nHeads(1).projectInput(false).build(),
        "a", "b", "b").setOutputs("attention"));
  }

  private void alone(String name, InputType type, InputPreProcessor preprocessor) {
    graph(name, List.of(type), g -> g.addVertex("result", new PreprocessorVertex(preprocessor), "a").setOutputs("result"));
  }

  private void kerasPreprocessors() {
    InputType steps = InputType.recurrent(3, 4, RNNFormat.NWC);
    InputType pixels = InputType.convolutional(3, 4, 2, CNN2DFormat.NHWC);
    alone("keras_permute_series", SERIES, new PermutePreprocessor(2, 1));
    alone("keras_permute_picture", pixels, new PermutePreprocessor(3, 1, 2));
    alone("keras_reshape_vector", InputType.feedForward(12), new ReshapePreprocessor(shape(12), shape(2, 3, 2), false, CNN2DFormat.NHWC));
    alone("keras_reshape_picture", pixels, new ReshapePreprocessor(shape(3, 4, 2), shape(12, 2), false, RNNFormat.NWC));
    alone("keras_reshape_with_batch", steps, new ReshapePreprocessor(shape(7, 4, 3), shape(7, 12), true, null));
    graph("keras_flatten_series", List.of(steps), g -> g
        .addLayer("dense", LayerCases.dense(2), new KerasFlattenRnnPreprocessor(3, 4), "a").setOutputs("dense"));
    graph("keras_flatten_picture", List.of(PICTURE), g -> g
        .addLayer("dense", LayerCases.dense(2), new TensorFlowCnnToFeedForwardPreProcessor(3, 4, 2), "a").setOutputs("dense"));
    graph("keras_permute_then_layer", List.of(SERIES), g -> g.addLayer("lstm",
        new LSTM.Builder().nOut(2).build(), new PermutePreprocessor(2, 1), "a").setOutputs("lstm"));
    // A run adds the batch axis to what the preprocessor saves.
    alone("keras_permute_after_a_run", pixels, new PermutePreprocessor(0, 2, 1, 3));
  }

  private void preprocessors() {
    graph("pictures_in_series", List.of(InputType.recurrent(24, 3)), g -> g
        .addLayer("conv", new ConvolutionLayer.Builder(2, 2).nIn(2).nOut(2).build(), new RnnToCnnPreProcessor(3, 4, 2), "a")
        .addLayer("lstm", new LSTM.Builder().nOut(3).build(), "conv").setOutputs("lstm"));
    graph("flat_volume", List.of(InputType.feedForward(24)), g -> g.addLayer("conv",
        new Convolution3D.Builder().kernelSize(2, 2, 2).nIn(2).nOut(2).dataFormat(Convolution3D.DataFormat.NCDHW).build(),
        new FeedForwardToCnn3DPreProcessor(2, 3, 2, 2, true), "a").setOutputs("conv"));
    graph("composed_preprocessors", List.of(InputType.feedForward(24)), g -> g.addLayer("dense", LayerCases.dense(2),
        new ComposableInputPreProcessor(new FeedForwardToCnnPreProcessor(3, 4, 2), new CnnToFeedForwardPreProcessor(3, 4, 2)), "a")
        .setOutputs("dense"));
  }

  private static OutputLayer regression() {
    return new OutputLayer.Builder(LossFunction.MSE).nOut(2).activation(Activation.IDENTITY).build();
  }

  private void normalizers() {
    normalized("standardize", new NormalizerStandardize(), false, VECTOR);
    normalized("standardize_with_labels", new NormalizerStandardize(), true, VECTOR);
    normalized("standardize_pictures", new NormalizerStandardize(), false, PICTURE);
    normalized("min_max_with_labels", new NormalizerMinMaxScaler(-1, 2), true, VECTOR);
    normalized("image_scaler", new ImagePreProcessingScaler(-1, 1), false, PICTURE);
    normalized("multi_standardize", new MultiNormalizerStandardize());
    normalized("multi_min_max", new MultiNormalizerMinMaxScaler(-1, 2));
  }

  private void normalized(String name, DataNormalization normalizer, boolean labels, InputType type) {
    recorder.add("dl4j/" + name, (folder, random) -> {
      MultiLayerNetwork network = network(defaults(), type, regression());
      long[] shape = type.getShape(true);
      shape[0] = 4;
      INDArray input = Recorder.uniform(random, 0, 200, shape);
      normalizer.fitLabel(labels);
      normalizer.fit(new DataSet(input.dup(), Recorder.uniform(random, 10, 50, 4, 2)));
      ModelSerializer.addNormalizerToModel(save(folder, random, network), normalizer);
      Recorder.save(folder, "in", unnamed(input));
      normalizer.transform(input);
      INDArray output = network.output(input);
      if (labels) normalizer.revertLabels(output);
      Recorder.save(folder, "out", unnamed(output));
    });
  }

  private void normalized(String name, AbstractMultiDataSetNormalizer<?> normalizer) {
    recorder.add("dl4j/" + name, (folder, random) -> {
      ComputationGraph graph = new ComputationGraph(defaults().graphBuilder().addInputs("a", "b").setInputTypes(VECTOR, VECTOR)
          .addLayer("out", regression(), "a", "b").setOutputs("out").build());
      graph.init();
      INDArray[] inputs = {Recorder.uniform(random, 0, 200, 4, 4), Recorder.uniform(random, -5, 0, 4, 4)};
      MultiDataSet data = new MultiDataSet(inputs, new INDArray[] {Recorder.uniform(random, 10, 50, 4, 2)});
      normalizer.fitLabel(true);
      normalizer.fit(data);
      ModelSerializer.addNormalizerToModel(save(folder, random, graph), normalizer);
      Recorder.save(folder, "in", unnamed(inputs));
      normalizer.transform(data);
      INDArray[] outputs = graph.output(inputs);
      normalizer.revertLabels(outputs);
      Recorder.save(folder, "out", unnamed(outputs));
    });
  }
}
