import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import org.deeplearning4j.nn.conf.*;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.conf.layers.Convolution3D.DataFormat;
import org.deeplearning4j.nn.conf.layers.convolutional.*;
import org.deeplearning4j.nn.conf.layers.misc.*;
import org.deeplearning4j.nn.conf.layers.objdetect.Yolo2OutputLayer;
import org.deeplearning4j.nn.conf.layers.recurrent.*;
import org.deeplearning4j.nn.conf.layers.util.*;
import org.deeplearning4j.nn.conf.layers.variational.VariationalAutoencoder;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.activations.IActivation;
import org.nd4j.linalg.activations.impl.*;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

/** DL4J's layers. */
final class LayerCases extends ModelCases {
  private static final InputType VECTOR = InputType.feedForward(5);
  private static final InputType SERIES = InputType.recurrent(3, 7);
  private static final InputType PICTURE = InputType.convolutional(5, 6, 2);

  LayerCases(Recorder recorder) {
    super(recorder);
  }

  void record() {
    dense();
    activations();
    for (CNN2DFormat format : CNN2DFormat.values()) pictures(format);
    for (DataFormat format : DataFormat.values()) volumes(format);
    for (RNNFormat format : RNNFormat.values()) recurrence(format);
    series();
    attention();
    sequenceClassifiers();
  }

  static DenseLayer dense(int size) {
    return new DenseLayer.Builder().nOut(size).build();
  }

  static OutputLayer output(int size) {
    return new OutputLayer.Builder().nOut(size).activation(Activation.SOFTMAX).build();
  }

  private void dense() {
    chain("dense", VECTOR, dense(4), new DropoutLayer(0.5), new DenseLayer.Builder().nOut(3).hasBias(false).build(), output(2));
    chain("dense_layer_norm", VECTOR, new DenseLayer.Builder().nOut(4).hasLayerNorm(true).build());
    chain("loss", VECTOR, dense(3), new LossLayer.Builder(LossFunction.MCXENT).activation(Activation.SOFTMAX).build());
    chain("center_loss", VECTOR, new CenterLossOutputLayer.Builder().nOut(3).activation(Activation.SOFTMAX).build());
    chain("auto_encoder", VECTOR, new AutoEncoder.Builder().nOut(3).build(), output(2));
    chain("variational", VECTOR, new VariationalAutoencoder.Builder().encoderLayerSizes(4, 6).decoderLayerSizes(3, 4).nOut(2)
        .pzxActivationFunction(Activation.SOFTSIGN).build(), output(2));
    chain("element_wise_multiplication", VECTOR, new ElementWiseMultiplicationLayer.Builder().nOut(5).build());
    chain("frozen", VECTOR, new FrozenLayer(dense(4)), new FrozenLayerWithBackprop(dense(3)), new MaskLayer(), output(2));
    chain("batch_norm", VECTOR, new BatchNormalization.Builder().eps(0.01).build(),
        new BatchNormalization.Builder().useLogStd(false).build(),
        new BatchNormalization.Builder().lockGammaBeta(true).gamma(2).beta(0.5).build());
    chain("flat_picture", InputType.convolutionalFlat(4, 5, 2), shape(2, 40), new ConvolutionLayer.Builder(2, 2).nOut(2).build(), output(3));
    chain("prelu", PICTURE, new PReLULayer.Builder().inputShape(2, 5, 6).sharedAxes(2).build());
    chain("yolo", InputType.convolutional(2, 3, 14),
        new Yolo2OutputLayer.Builder().boundingBoxPriors(Nd4j.createFromArray(new double[][] {{1, 2}, {3, 1.5}})).build());
    chain("locally_connected_2d", PICTURE, new LocallyConnected2D.Builder().kernelSize(2, 3).stride(2, 1).nOut(2).build());
    for (DataType type : List.of(DataType.DOUBLE, DataType.HALF)) {
      recorder.add("dl4j/of_" + type, (folder, random) -> record(folder, random,
          network(defaults().dataType(type), VECTOR, dense(4), output(2)), Recorder.uniform(random, -2, 2, 2, 5).castTo(type)));
    }
    recorder.add("dl4j/embedding", (folder, random) -> record(folder, random,
        network(defaults(), null, new EmbeddingLayer.Builder().nIn(6).nOut(3).hasBias(true).build()),
        Nd4j.createFromArray(new float[][] {{5}, {0}, {2}})));
    recorder.add("dl4j/embedding_sequence", (folder, random) -> record(folder, random,
        network(defaults(), null, new EmbeddingSequenceLayer.Builder().nIn(6).nOut(3).build(), new LSTM.Builder().nIn(3).nOut(2).build()),
        Nd4j.createFromArray(new float[][] {{5, 1, 1, 3}, {0, 2, 4, 5}})));
  }

  private void activations() {
    graph("activations", List.of(InputType.feedForward(16)), g -> {
      List<IActivation> functions = new ArrayList<>(List.of(new ActivationLReLU(0.3), new ActivationELU(0.6),
          new ActivationGELU(true), new ActivationThresholdedReLU(0.4), new ActivationReLU(3.0, 0.5, 0.2), new ActivationReLU(null, null, 0.2)));
      for (Activation activation : Activation.values()) functions.add(activation.getActivationFunction());
      g.addVertex("wide", new org.deeplearning4j.nn.conf.graph.ScaleVertex(4), "a");
      String[] names = new String[functions.size()];
      for (int i = 0; i < names.length; i++) {
        g.addLayer(names[i] = i + "_" + functions.get(i).getClass().getSimpleName(), new ActivationLayer(functions.get(i)), "wide");
      }
      g.setOutputs(names);
    });
  }

  private void pictures(CNN2DFormat format) {
    InputType type = InputType.convolutional(5, 6, 2, format);
    for (ConvolutionMode mode : List.of(ConvolutionMode.Truncate, ConvolutionMode.Same)) {
      String suffix = "_" + mode + "_" + format;
      int pad = mode == ConvolutionMode.Same ? 0 : 1;
      chain("conv2d" + suffix, type, new ConvolutionLayer.Builder(2, 3).stride(2, 1).padding(pad, 0).dilation(1, 2).nOut(3)
          .convolutionMode(mode).dataFormat(format).build(), output(3));
      chain("deconv2d" + suffix, type, new Deconvolution2D.Builder(3, 2).stride(2, 1).padding(pad, 0).nOut(3)
          .convolutionMode(mode).dataFormat(format).build());
      chain("depthwise" + suffix, type, new DepthwiseConvolution2D.Builder(2, 3).stride(2, 1).padding(pad, 0).depthMultiplier(2)
          .convolutionMode(mode).dataFormat(format).build());
      chain("separable" + suffix, type, new SeparableConvolution2D.Builder(2, 3).stride(2, 1).padding(pad, 0).depthMultiplier(2)
          .nOut(3).convolutionMode(mode).dataFormat(format).build());
      graph("pools" + suffix, List.of(type), g -> {
        for (PoolingType kind : List.of(PoolingType.MAX, PoolingType.AVG, PoolingType.PNORM)) {
          g.addLayer(kind.name(), new SubsamplingLayer.Builder(kind).kernelSize(2, 3).stride(2, 1).padding(pad, pad).pnorm(3)
              .convolutionMode(mode).dataFormat(format).build(), "a");
        }
        g.addLayer("padded", new SubsamplingLayer.Builder(PoolingType.AVG).kernelSize(3, 3).padding(pad, pad)
            .avgPoolIncludePadInDivisor(true).convolutionMode(mode).dataFormat(format).build(), "a");
        g.setOutputs("MAX", "AVG", "PNORM", "padded");
      });
    }
    chain("resizing_" + format, type, new ZeroPaddingLayer.Builder(1, 0, 2, 1).dataFormat(format).build(),
        new Cropping2D.Builder(0, 2, 1, 5).dataFormat(format).build(),
        new Upsampling2D.Builder().size(new int[] {1, 2}).dataFormat(format).build(),
        new SpaceToDepthLayer.Builder().blocks(2).dataFormat(format).build());
    chain("space_to_batch_" + format, type,
        new SpaceToBatchLayer.Builder(new int[] {2, 3}, new int[][] {{1, 0}, {0, 0}}).dataFormat(format).build());
    chain("norms_" + format, InputType.convolutional(2, 3, 6, format), new BatchNormalization.Builder().dataFormat(format).build(),
        new LocalResponseNormalization.Builder().k(1.5).n(4).alpha(0.3).beta(0.7).dataFormat(format).build(),
        new CnnLossLayer.Builder(LossFunction.MCXENT).activation(Activation.SOFTMAX).format(format).build());
    chain("softmax_of_a_picture_" + format, type,
        new ConvolutionLayer.Builder(2, 2).nOut(3).activation(Activation.SOFTMAX).dataFormat(format).build());
    graph("global_pools_" + format, List.of(type), g -> {
      for (PoolingType kind : PoolingType.values()) g.addLayer(kind.name(), new GlobalPoolingLayer.Builder(kind).pnorm(3).build(), "a");
      g.setOutputs("MAX", "AVG", "SUM", "PNORM");
    });
  }

  private void volumes(DataFormat format) {
    InputType type = InputType.convolutional3D(format, 3, 4, 5, 2);
    for (ConvolutionMode mode : List.of(ConvolutionMode.Truncate, ConvolutionMode.Same)) {
      String suffix = "_" + mode + "_" + format;
      int pad = mode == ConvolutionMode.Same ? 0 : 1;
      chain("conv3d" + suffix, type, new Convolution3D.Builder().kernelSize(2, 2, 3).stride(1, 2, 2).padding(0, 0, pad).nOut(2)
          .convolutionMode(mode).dataFormat(format).build());
      chain("deconv3d" + suffix, type, new Deconvolution3D.Builder().kernelSize(2, 3, 2).stride(1, 2, 1).padding(0, pad, 0).nOut(1)
          .convolutionMode(mode).dataFormat(format).build());
      for (PoolingType kind : List.of(PoolingType.MAX, PoolingType.AVG)) {
        chain("pool3d_" + kind + suffix, type, new Subsampling3DLayer.Builder(kind).kernelSize(2, 2, 3).stride(1, 2, 1)
            .padding(0, 0, pad).convolutionMode(mode).dataFormat(format).build());
      }
    }
    chain("flattened_volume_" + format, type, new Convolution3D.Builder().kernelSize(2, 2, 3).stride(1, 2, 2).nOut(4)
        .convolutionMode(ConvolutionMode.Same).dataFormat(format).build(), output(2));
    chain("upsampling3d_" + format, InputType.convolutional3D(format, 2, 1, 2, 3),
        new Upsampling3D.Builder(format, 2).size(new int[] {1, 2, 3}).build(),
        new Cnn3DLossLayer.Builder(format).lossFunction(LossFunction.MCXENT).activation(Activation.SOFTMAX).build());
    if (format == DataFormat.NCDHW) {
      chain("resizing3d", type, new ZeroPadding3DLayer.Builder(1, 0, 0, 1, 2, 0).build(), new Cropping3D(0, 2, 1, 1, 0, 3));
      chain("global_pool3d", type, new GlobalPoolingLayer.Builder(PoolingType.AVG).collapseDimensions(false).build());
    }
  }

  private void recurrence(RNNFormat format) {
    InputType type = InputType.recurrent(3, 5, format);
    Supplier<LSTM> lstm = () -> new LSTM.Builder().nOut(4).dataFormat(format).build();
    chain("lstm_" + format, type, lstm.get(), new RnnOutputLayer.Builder().nOut(2).activation(Activation.SOFTMAX).dataFormat(format).build());
    chain("graves_lstm_" + format, type, new GravesLSTM.Builder().nOut(4).activation(Activation.SOFTSIGN)
        .gateActivationFunction(Activation.HARDSIGMOID).dataFormat(format).build());
    chain("graves_bidirectional_" + format, type, new GravesBidirectionalLSTM.Builder().nOut(4).dataFormat(format).build());
    chain("simple_rnn_" + format, type, new SimpleRnn.Builder().nOut(4).activation(Activation.RELU).dataFormat(format).build(),
        new RnnLossLayer.Builder(LossFunction.MCXENT).activation(Activation.SOFTMAX).dataFormat(format).build());
    for (Bidirectional.Mode mode : Bidirectional.Mode.values()) chain("bidirectional_" + mode + "_" + format, type, new Bidirectional(mode, lstm.get()));
    chain("last_time_step_" + format, type, new LastTimeStep(lstm.get()), output(2));
    chain("last_of_both_" + format, type, new LastTimeStep(new Bidirectional(lstm.get())));
    chain("time_distributed_" + format, type, new TimeDistributed(dense(4), format));
    chain("dense_between_recurrent_" + format, type, lstm.get(), dense(3), lstm.get());
    chain("repeat_vector_" + format, VECTOR, dense(3), new RepeatVector.Builder().repetitionFactor(3).dataFormat(format).build());
    for (ConvolutionMode mode : List.of(ConvolutionMode.Truncate, ConvolutionMode.Same, ConvolutionMode.Causal)) {
      chain("conv1d_" + mode + "_" + format, InputType.recurrent(3, 7, format), new Convolution1DLayer.Builder(2).stride(2).dilation(2)
          .padding(mode == ConvolutionMode.Truncate ? 1 : 0).nOut(4).convolutionMode(mode).rnnDataFormat(format).build());
    }
    chain("global_pool_of_series_" + format, type, lstm.get(), new GlobalPoolingLayer(PoolingType.MAX));
  }

  private void series() {
    chain("resizing1d", SERIES, new ZeroPadding1DLayer(1, 2), new Cropping1D(2, 1), new Upsampling1D.Builder(2).build());
    for (PoolingType kind : List.of(PoolingType.MAX, PoolingType.AVG)) {
      chain("pool1d_" + kind, SERIES, new Subsampling1DLayer.Builder(kind).kernelSize(3).stride(2).build());
    }
    chain("lstm_of_another_function", SERIES, new LSTM.Builder().nOut(4).activation(Activation.SELU).build());
    chain("simple_rnn_of_another_function", SERIES, new SimpleRnn.Builder().nOut(4).activation(Activation.SWISH).build());
    chain("locally_connected_1d", SERIES, new LocallyConnected1D.Builder().kernelSize(2).stride(2).nOut(2).build());
  }

  private void attention() {
    chain("self_attention", SERIES, new SelfAttentionLayer.Builder().nOut(4).nHeads(2).projectInput(true).build());
    chain("self_attention_unprojected", SERIES, new SelfAttentionLayer.Builder().nIn(3).nOut(3).nHeads(1).projectInput(false).build());
    chain("learned_attention", SERIES, new LearnedSelfAttentionLayer.Builder().nOut(4).nHeads(2).nQueries(3).projectInput(true).build());
    chain("learned_attention_wide_heads", SERIES,
        new LearnedSelfAttentionLayer.Builder().nOut(2).nHeads(3).headSize(4).nQueries(1).projectInput(true).build(), output(2));
    chain("learned_attention_unprojected", SERIES,
        new LearnedSelfAttentionLayer.Builder().nIn(3).nOut(3).nHeads(1).nQueries(2).projectInput(false).build());
    for (Activation activation : List.of(Activation.TANH, Activation.LEAKYRELU, Activation.SOFTMAX, Activation.GELU)) {
      chain("recurrent_attention_" + activation, SERIES,
          new RecurrentAttentionLayer.Builder().nOut(4).nHeads(2).projectInput(true).activation(activation).build());
    }
    chain("recurrent_attention_wide_heads", SERIES,
        new RecurrentAttentionLayer.Builder().nOut(2).nHeads(3).headSize(4).projectInput(true).hasBias(false).build());
    chain("recurrent_attention_unprojected", SERIES, new RecurrentAttentionLayer.Builder().nIn(3).nOut(3).nHeads(1).projectInput(false).build());
  }

  /** DL4J takes the result of a global pooling for a series still, and so adds preprocessors that do nothing. */
  private void sequenceClassifiers() {
    Supplier<Layer> pool = () -> new GlobalPoolingLayer(PoolingType.AVG);
    Supplier<LSTM> lstm = () -> new LSTM.Builder().nOut(4).build();
    Supplier<Layer> convolution = () -> new Convolution1DLayer.Builder(2).nOut(4).build();
    chain("classifier_lstm", SERIES, lstm.get(), pool.get(), output(2));
    chain("classifier_bidirectional", SERIES, new Bidirectional(lstm.get()), pool.get(), new DropoutLayer(0.5), dense(3), output(2));
    chain("classifier_conv1d", SERIES, convolution.get(), pool.get(), output(2));
    chain("classifier_dense", SERIES, dense(4), pool.get(), output(2));
    chain("classifier_uncollapsed", SERIES, lstm.get(), new GlobalPoolingLayer.Builder().collapseDimensions(false).build(), output(2));
    chain("classifier_norm_after", SERIES, lstm.get(), pool.get(), new BatchNormalization(), output(2));
    chain("classifier_NWC", InputType.recurrent(3, 7, RNNFormat.NWC), new LSTM.Builder().nOut(4).dataFormat(RNNFormat.NWC).build(),
        new GlobalPoolingLayer.Builder().poolingDimensions(1).build(), output(2));
    chain("classifier_attention", SERIES, new SelfAttentionLayer.Builder().nOut(4).nHeads(2).projectInput(true).build(), pool.get(), output(2));
    graph("classifier_merged", List.of(SERIES), g -> g.addLayer("recurrent", lstm.get(), "a").addLayer("window", convolution.get(), "a")
        .addLayer("left", pool.get(), "recurrent").addLayer("right", pool.get(), "window")
        .addLayer("out", output(2), "left", "right").setOutputs("out"));
  }
}
