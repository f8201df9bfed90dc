import static org.nd4j.linalg.indexing.NDArrayIndex.all;
import static org.nd4j.linalg.indexing.NDArrayIndex.interval;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.Consumer;
import org.deeplearning4j.nn.conf.*;
import org.deeplearning4j.nn.conf.ComputationGraphConfiguration.GraphBuilder;
import org.deeplearning4j.nn.conf.graph.*;
import org.deeplearning4j.nn.conf.graph.rnn.*;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.conf.layers.convolutional.Cropping1D;
import org.deeplearning4j.nn.conf.layers.misc.*;
import org.deeplearning4j.nn.conf.layers.recurrent.*;
import org.deeplearning4j.nn.conf.layers.util.*;
import org.deeplearning4j.nn.conf.preprocessor.*;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.nn.weights.WeightInit;
import org.deeplearning4j.util.ModelSerializer;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.api.preprocessor.NormalizerStandardize;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.NoOp;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

/** DL4J's masks, in "masks/", and its rnnTimeStep, in "steps/". */
final class SequenceCases extends ModelCases {
  private static final InputType SERIES = InputType.recurrent(3, 7);

  SequenceCases(Recorder recorder) {
    super(recorder);
  }

  void record() {
    for (RNNFormat format : RNNFormat.values()) {
      maskedRecurrence(format);
      maskingValues(format);
      stepping(format);
    }
    maskedSeries();
    maskedWindows();
    maskedIndices();
    maskedVertices();
    maskedNormalizer();
    recorder.add("float64/series", (folder, random) -> record(folder, random,
        network(defaults().dataType(DataType.DOUBLE), SERIES, new Convolution1DLayer.Builder(2).nOut(4).build(), lstm(RNNFormat.NCW),
            new LSTM.Builder().nOut(3).activation(Activation.CUBE).build(), perStep(RNNFormat.NCW)),
        Recorder.uniform(random, -2, 2, 2, 3, 7).castTo(DataType.DOUBLE)));
  }

  /** No padding, then padding at the end, at the start, and in the middle. */
  private static INDArray mask() {
    return Nd4j.createFromArray(new float[][] {
        {1, 1, 1, 1, 1, 1, 1}, {1, 1, 1, 0, 0, 0, 0}, {0, 0, 0, 1, 1, 1, 1}, {1, 1, 0, 0, 1, 1, 0}});
  }

  /** For a second input. Its padding is at the end, which is all that ReverseTimeSeriesVertex takes. */
  private static INDArray otherMask() {
    return Nd4j.createFromArray(new float[][] {
        {1, 1, 0, 0, 0, 0, 0}, {1, 1, 1, 1, 1, 0, 0}, {1, 1, 1, 1, 1, 1, 1}, {1, 0, 1, 1, 0, 0, 0}});
  }

  private static INDArray batch(Random random, InputType type) {
    long[] shape = type.getShape(true);
    shape[0] = 4;
    return Recorder.uniform(random, -2, 2, shape);
  }

  private static LSTM lstm(RNNFormat format) {
    return new LSTM.Builder().nOut(4).dataFormat(format).build();
  }

  private static SimpleRnn simple(RNNFormat format) {
    return new SimpleRnn.Builder().nOut(4).dataFormat(format).build();
  }

  private static RnnOutputLayer perStep(RNNFormat format) {
    return new RnnOutputLayer.Builder().nOut(2).activation(Activation.SOFTMAX).dataFormat(format).build();
  }

  private static GlobalPoolingLayer average() {
    return new GlobalPoolingLayer(PoolingType.AVG);
  }

  private void masked(String name, InputType type, Layer... layers) {
    recorder.add("masks/" + name, (folder, random) -> masked(folder, random, network(defaults(), type, layers), batch(random, type)));
  }

  private static void masked(Path folder, Random random, MultiLayerNetwork network, INDArray input) throws Exception {
    save(folder, random, network);
    mendLearnedAttention(network, input);
    Recorder.save(folder, "in", unnamed(input, mask()));
    Recorder.save(folder, "out", unnamed(network.output(input, false, mask(), null)));
  }

  private void maskedRecurrence(RNNFormat format) {
    InputType type = InputType.recurrent(3, 7, format);
    String suffix = "_" + format;
    masked("lstm" + suffix, type, lstm(format), perStep(format));
    masked("simple_rnn" + suffix, type, simple(format),
        new RnnLossLayer.Builder(LossFunction.MCXENT).activation(Activation.SOFTMAX).dataFormat(format).build());
    masked("graves_bidirectional" + suffix, type, new GravesBidirectionalLSTM.Builder().nOut(4).dataFormat(format).build());
    masked("bidirectional_lstm" + suffix, type, new Bidirectional(lstm(format)), simple(format));
    masked("bidirectional_simple_rnn" + suffix, type, new Bidirectional(Bidirectional.Mode.ADD, simple(format)));
    masked("last_of_lstm" + suffix, type, new LastTimeStep(lstm(format)), LayerCases.output(2));
    masked("last_of_both" + suffix, type, new LastTimeStep(new Bidirectional(lstm(format))));
    masked("both_of_last" + suffix, type, new Bidirectional(new LastTimeStep(
        new LSTM.Builder().nOut(4).weightInit(WeightInit.ZERO).activation(Activation.TANH).updater(new NoOp()).dataFormat(format).build())));
    masked("dense_between" + suffix, type, lstm(format), LayerCases.dense(3), new DropoutLayer(0.5), simple(format));
    // In a batch, DL4J gives this layer's rows the masks of other rows.
    recorder.add("masks/time_distributed" + suffix, (folder, random) -> {
      MultiLayerNetwork network = network(defaults(), type, new TimeDistributed(LayerCases.dense(4), format), lstm(format));
      INDArray input = batch(random, type);
      save(folder, random, network);
      INDArray[] rows = new INDArray[4];
      Arrays.setAll(rows, n -> network.output(input.get(interval(n, n + 1)).dup(), false, mask().get(interval(n, n + 1)).dup(), null));
      Recorder.save(folder, "in", unnamed(input, mask()));
      Recorder.save(folder, "out", unnamed(Nd4j.concat(0, rows)));
    });
  }

  private void maskedSeries() {
    RNNFormat format = RNNFormat.NCW;
    for (PoolingType kind : PoolingType.values()) {
      masked("global_pool_" + kind, SERIES, new GlobalPoolingLayer.Builder(kind).pnorm(3).build(), LayerCases.output(2));
    }
    masked("uncollapsed_pool", SERIES, lstm(format), new GlobalPoolingLayer.Builder().collapseDimensions(false).build());
    masked("last_of_graves", SERIES, new LastTimeStep(new GravesLSTM.Builder().nOut(4).activation(Activation.RELU)
        .gateActivationFunction(Activation.HARDSIGMOID).build()));
    masked("last_of_other_gates", SERIES, new LastTimeStep(new LSTM.Builder().nOut(4).gateActivationFunction(Activation.SOFTSIGN).build()));
    masked("last_of_simple_rnn", SERIES, new LastTimeStep(simple(format)));
    masked("mask_layer", SERIES, new GravesLSTM.Builder().nOut(4).build(), new ActivationLayer(Activation.SIGMOID), new MaskLayer());
    masked("batch_norm", SERIES, LayerCases.dense(3), new BatchNormalization(), simple(format));
    masked("frozen", SERIES, new FrozenLayer(simple(format)), new FrozenLayerWithBackprop(simple(format)), average());
    masked("rows", SERIES, new ElementWiseMultiplicationLayer.Builder().nOut(3).build(), new AutoEncoder.Builder().nOut(3).build(),
        lstm(format), LayerCases.output(2));
    masked("self_attention", SERIES, new SelfAttentionLayer.Builder().nOut(4).nHeads(2).projectInput(true).build(), average());
    masked("self_attention_unprojected", SERIES, new SelfAttentionLayer.Builder().nIn(3).nOut(3).nHeads(1).projectInput(false).build());
    masked("learned_attention", SERIES,
        new LearnedSelfAttentionLayer.Builder().nOut(4).nHeads(2).nQueries(3).projectInput(true).build(), average());
    masked("recurrent_attention", SERIES, new RecurrentAttentionLayer.Builder().nOut(4).nHeads(2).projectInput(true).build(), average());
  }

  private void maskedWindows() {
    for (ConvolutionMode mode : List.of(ConvolutionMode.Truncate, ConvolutionMode.Same, ConvolutionMode.Causal)) {
      for (int stride : new int[] {1, 2}) {
        masked("conv1d_" + mode + "_" + stride, SERIES, new Convolution1DLayer.Builder(2).stride(stride).dilation(stride)
            .padding(mode == ConvolutionMode.Truncate ? 1 : 0).nOut(4).convolutionMode(mode).build(), average());
      }
      if (mode == ConvolutionMode.Causal) continue;
      masked("pool1d_" + mode, SERIES,
          new Subsampling1DLayer.Builder(PoolingType.MAX).kernelSize(3).stride(2).convolutionMode(mode).build(), new MaskLayer());
    }
    masked("conv1d_NWC", InputType.recurrent(3, 7, RNNFormat.NWC),
        new Convolution1DLayer.Builder(3).nOut(4).rnnDataFormat(RNNFormat.NWC).build(), simple(RNNFormat.NWC));
    masked("padded_and_cropped", SERIES, new ZeroPadding1DLayer(2, 0),
        new Cropping1D(0, 2), average());
  }

  private void maskedIndices() {
    for (long[] shape : List.of(shape(4, 7), shape(4, 1, 7))) {
      recorder.add("masks/embedding_sequence_" + shape.length, (folder, random) -> masked(folder, random,
          network(defaults(), null, new EmbeddingSequenceLayer.Builder().nIn(6).nOut(3).hasBias(true).build(),
              new LSTM.Builder().nIn(3).nOut(2).build()), indices(random, shape)));
    }
    recorder.add("masks/embedding", (folder, random) -> {
      MultiLayerNetwork network = new MultiLayerNetwork(defaults()
          .list(new EmbeddingLayer.Builder().nIn(6).nOut(3).build(), new LSTM.Builder().nIn(3).nOut(2).build(), average())
          .inputPreProcessor(0, new RnnToFeedForwardPreProcessor()).inputPreProcessor(1, new FeedForwardToRnnPreProcessor()).build());
      network.init();
      masked(folder, random, network, indices(random, 4, 1, 7));
    });
  }

  private static INDArray indices(Random random, long... shape) {
    return Recorder.uniform(random, 0, 5.9, shape).castTo(DataType.INT).castTo(DataType.FLOAT);
  }

  /** A graph of two series, a and b. The arrays are in the order a, its mask, b, its mask. */
  private void maskedGraph(String name, InputType type, Consumer<GraphBuilder> build) {
    recorder.add("masks/" + name, (folder, random) -> {
      GraphBuilder builder = defaults().graphBuilder().addInputs("a", "b").setInputTypes(type, type);
      build.accept(builder);
      ComputationGraph graph = new ComputationGraph(builder.build());
      graph.init();
      save(folder, random, graph);
      INDArray[] inputs = {batch(random, type), batch(random, type)};
      Recorder.save(folder, "in", unnamed(inputs[0], mask(), inputs[1], otherMask()));
      Recorder.save(folder, "out", unnamed(graph.output(false, inputs, new INDArray[] {mask(), otherMask()})));
    });
  }

  /** Shows the mask that leaves a vertex. */
  private static void shown(GraphBuilder g, GraphVertex vertex, String... inputs) {
    String name = "vertex" + g.getNetworkOutputs().size();
    List<String> outputs = new ArrayList<>(g.getNetworkOutputs());
    outputs.add(name + "_shown");
    g.addVertex(name, vertex, inputs).addLayer(name + "_shown", new MaskLayer(), name).setOutputs(outputs.toArray(String[]::new));
  }

  private void maskedVertices() {
    maskedGraph("joining_vertices", SERIES, g -> {
      // A MaskLayer takes the bits of the bools that this vertex gives for floats.
      g.addVertex("merge", new MergeVertex(), "a", "b").addLayer("merged", simple(RNNFormat.NCW), "merge").setOutputs("merged");
      shown(g, new ElementWiseVertex(ElementWiseVertex.Op.Add), "a", "b");
      shown(g, new StackVertex(), "a", "b");
      shown(g, new UnstackVertex(1, 2), "vertex2");
      shown(g, new SubsetVertex(1, 2), "b");
      shown(g, new ScaleVertex(2), "a");
      shown(g, new ShiftVertex(1), "b");
    });
    maskedGraph("time_vertices", SERIES, g -> {
      shown(g, new LastTimeStepVertex("a"), "a");
      shown(g, new DuplicateToTimeSeriesVertex("b"), "vertex0");
      shown(g, new ReverseTimeSeriesVertex("b"), "a");
      shown(g, new ReverseTimeSeriesVertex(), "a");
      g.addLayer("unmasked", new MaskZeroLayer(lstm(RNNFormat.NCW), 0), "b");
      shown(g, new MergeVertex(), "a", "unmasked");
    });
    maskedGraph("attention_vertex", SERIES, g -> {
      AttentionVertex.Builder attention = new AttentionVertex.Builder().nInQueries(3).nInKeys(3).nInValues(3).nOut(3).nHeads(1);
      g.addVertex("across", attention.projectInput(true).build(), "a", "b", "b").addLayer("pooled", average(), "across")
          .addVertex("mixed", attention.projectInput(false).build(), "b", "a", "b").setOutputs("across", "pooled", "mixed");
    });
    maskedGraph("pictures_in_series", InputType.recurrent(12, 7), g -> g
        .addLayer("conv", new ConvolutionLayer.Builder(2, 2).nIn(2).nOut(2).build(), new RnnToCnnPreProcessor(3, 2, 2), "a")
        .addLayer("rnn", simple(RNNFormat.NCW), "conv").addLayer("other", average(), "b").setOutputs("rnn", "other"));
  }

  private void maskedNormalizer() {
    recorder.add("masks/normalized", (folder, random) -> {
      MultiLayerNetwork network = network(defaults(), SERIES, lstm(RNNFormat.NCW), average());
      DataSet data = new DataSet(batch(random, SERIES).add(5), Nd4j.zeros(4, 4), mask(), null);
      NormalizerStandardize normalizer = new NormalizerStandardize();
      normalizer.fit(data);
      ModelSerializer.addNormalizerToModel(save(folder, random, network), normalizer);
      Recorder.save(folder, "in", unnamed(data.getFeatures(), mask()));
      normalizer.transform(data);
      Recorder.save(folder, "out", unnamed(network.output(data.getFeatures(), false, mask(), null)));
    });
  }

  /** Has `value` in every feature of the padding, and in one feature of a step that is not padding. */
  private static INDArray padded(Random random, RNNFormat format, double value) {
    INDArray live = mask().reshape(4, 1, 7);
    INDArray input = batch(random, SERIES).mul(live).add(live.rsub(1).mul(value));
    input.putScalar(0, 1, 2, value);
    return format == RNNFormat.NCW ? input : input.permute(0, 2, 1).dup('c');
  }

  private void withMaskingValue(String name, RNNFormat format, double value, Layer... layers) {
    recorder.add("dl4j/mask_zero_" + name + "_" + format, (folder, random) ->
        record(folder, random, network(defaults(), InputType.recurrent(3, 7, format), layers), padded(random, format, value)));
  }

  private void maskingValues(RNNFormat format) {
    withMaskingValue("stacked", format, 0, new MaskZeroLayer(lstm(format), 0), new MaskZeroLayer(lstm(format), 0), perStep(format));
    withMaskingValue("simple_rnn", format, -1, new MaskZeroLayer(simple(format), -1));
    withMaskingValue("within_last", format, 0.5, new LastTimeStep(new MaskZeroLayer(lstm(format), 0.5)));
    if (format == RNNFormat.NWC) return;
    withMaskingValue("around_last", format, 0, new MaskZeroLayer(new LastTimeStep(lstm(format)), 0));
    withMaskingValue("around_both", format, 0, new MaskZeroLayer(new Bidirectional(lstm(format)), 0));
    withMaskingValue("conv1d", format, 0, new MaskZeroLayer(new Convolution1DLayer.Builder(2).nOut(2).build(), 0));
    recorder.add("masks/mask_zero", (folder, random) -> masked(folder, random,
        network(defaults(), SERIES, new MaskZeroLayer(lstm(format), 0), average()), batch(random, SERIES)));
  }

  /** Steps 0, 1 to 3, and 4 to 6 are one call each. The results are joined. */
  private void stepped(String name, RNNFormat format, Layer... layers) {
    recorder.add("steps/" + name + "_" + format, (folder, random) -> {
      MultiLayerNetwork network = network(defaults(), InputType.recurrent(3, 7, format), layers);
      save(folder, random, network);
      INDArray input = padded(random, format, 0);
      boolean stepsLast = format == RNNFormat.NCW;
      INDArray[] parts = List.of(interval(0, 1), interval(1, 4), interval(4, 7)).stream()
          .map(steps -> network.rnnTimeStep((stepsLast ? input.get(all(), all(), steps) : input.get(all(), steps, all())).dup()).dup())
          .toArray(INDArray[]::new);
      Recorder.save(folder, "in", unnamed(input));
      Recorder.save(folder, "out", unnamed(Nd4j.concat(stepsLast ? 2 : 1, parts)));
    });
  }

  private void stepping(RNNFormat format) {
    stepped("lstm", format, lstm(format), LayerCases.dense(3), new GravesLSTM.Builder().nOut(3).dataFormat(format).build(), perStep(format));
    stepped("other_function", format, new LSTM.Builder().nOut(4).activation(Activation.SELU).dataFormat(format).build());
    if (format == RNNFormat.NWC) return;
    stepped("simple_rnn", format, simple(format), new SimpleRnn.Builder().nOut(3).activation(Activation.SWISH).build());
    stepped("wrapped", format, new MaskZeroLayer(lstm(format), 0), new FrozenLayer(lstm(format)));
  }
}
