package axil;

import static axil.Fixtures.*;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toList;
import static org.junit.jupiter.api.Assertions.*;

import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.nd4j.graph.FlatArray;
import org.nd4j.graph.UIAddName;
import org.nd4j.graph.UIGraphStructure;
import org.nd4j.graph.UIOp;
import org.nd4j.graph.UIVariable;
import org.nd4j.graph.VarType;
import org.nd4j.graph.ui.LogFileWriter;

class UiLogTest {
  static final Instant NOON = Instant.parse("2020-02-02T12:00:00.123Z");
  static final UiOp SCALE =
      UiOp.newBuilder("scale", "multiply").inputs("x", "k").outputs("y").controlDeps("warm_up")
          .uiLabelExtra("größer").build();

  @TempDir Path folder;

  UiLog read(byte[] content) throws Exception {
    return UiLog.read(Files.write(folder.resolve("read.log"), content));
  }

  static List<String> texts(int count, IntFunction<String> text) {
    return IntStream.range(0, count).mapToObj(text).collect(toList());
  }

  /** In the words of the program that recorded ND4J. */
  static List<String> described(UiLog log) {
    List<String> lines = new ArrayList<>();
    log.variables().forEach(variable -> lines.add("variable\t" + variable.name()));
    for (UiOp op : log.ops()) {
      lines.add(String.join("\t", "op", op.name(), op.opName(), String.join(",", op.inputs()),
          String.join(",", op.outputs()), String.join(",", op.controlDeps()), op.uiLabelExtra()));
    }
    for (UiScalar event : log.scalars()) {
      lines.add("scalar\t" + event.name() + "\t" + event.iteration() + "\t" + event.value());
    }
    return lines;
  }

  @Test
  void readsWhatNd4jWrote() throws Exception {
    for (String name : List.of("training/log", "logs/log")) {
      List<String> want = new String(recordedByNd4j(name + ".txt"), UTF_8).lines().collect(toList());
      assertEquals(want, described(read(recordedByNd4j(name))));
    }
    byte[] content = recordedByNd4j("logs/log");
    UiLog log = read(content);
    UiVariable factors =
        log.variables().stream().filter(variable -> variable.name().equals("factors")).findAny().orElseThrow();
    assertEquals(UiVariable.Kind.CONSTANT, factors.kind());
    assertArrayEquals(new float[] {2, 3}, factors.constantValue().orElseThrow().toFloatArray());
    assertEquals(List.of("a", "b", "c"), log.histograms().get(0).labels());
    UiHistogram last = log.histograms().get(2);
    assertEquals(List.of(Instant.ofEpochMilli(3000), 3, 1), List.of(last.timestamp(), last.iteration(), last.epoch()));
    assertEquals("[4.0, 0.0, 7.0][0.0, 1.0, 10.0][1.0, 10.0, 100.0]", "" + last.counts() + last.lower() + last.upper());
    assertFalse(log.isUnfinished());
    assertTrue(read(Arrays.copyOf(content, content.length - 1)).isUnfinished());
  }

  @Test
  void nd4jReadsALogThatWasBuilt() throws Exception {
    Path file = folder.resolve("built.log");
    UiLog.newBuilder()
        .inputs("x")
        .outputs("y")
        .add(UiVariable.newBuilder("x", UiVariable.Kind.PLACEHOLDER).type(TensorType.of(DType.Float32, "N", 2))
            .inputsForOp("scale").build())
        .add(SCALE)
        .add(new UiScalar("loss", NOON, 3, 1, 0.25))
        .build()
        .save(file);

    LogFileWriter reader = new LogFileWriter(file.toFile());
    LogFileWriter.StaticInfo info = reader.readStatic();
    UIGraphStructure graph = (UIGraphStructure) info.getData().get(0).getSecond();
    UIOp op = graph.ops(0);
    assertEquals(List.of("x", "y"), List.of(graph.inputs(0), graph.outputs(0)));
    assertEquals(List.of("scale", "multiply", "größer"), List.of(op.name(), op.opName(), op.uiLabelExtra()));
    assertEquals(List.of("x", "k"), texts(op.inputsLength(), op::inputs));
    assertEquals(List.of("y"), texts(op.outputsLength(), op::outputs));
    assertEquals(List.of("warm_up"), texts(op.controlDepsLength(), op::controlDeps));
    UIVariable x = graph.variables(0);
    assertEquals(List.of(VarType.PLACEHOLDER, org.nd4j.graph.DType.FLOAT), List.of(x.type(), x.datatype()));
    assertEquals(List.of(-1L, 2L, "scale"), List.of(x.shape(0), x.shape(1), x.inputsForOp(0)));

    var events = reader.readEvents(info.getFileOffset());
    var loss = events.get(1).getFirst();
    assertEquals("loss", ((UIAddName) events.get(0).getSecond()).name());
    assertEquals(List.of(NOON.toEpochMilli(), 3, 1), List.of(loss.timestamp(), loss.iteration(), loss.epoch()));
    FlatArray value = (FlatArray) events.get(1).getSecond();
    assertEquals(0.25, value.bufferAsByteBuffer().order(ByteOrder.BIG_ENDIAN).getDouble());
  }

  @Test
  void theLogOfAGraphCanBeChangedAndSaved() {
    Graph graph = Graph.read(GraphTest.CONVOLUTION);
    UiLog log = graph.toUiLog();
    UiOp stem = log.ops().get(0);
    assertEquals("stem: [features] = Conv[x, w]", stem.toString());
    assertEquals(graph.outputs().get(0).shape().orElseThrow().toString(), stem.uiLabelExtra());

    List<UiOp> ops = List.of(stem.toBuilder().uiLabelExtra("first").build(), SCALE);
    log.toBuilder()
        .ops(ops)
        .add(UiVariable.newBuilder("k", UiVariable.Kind.CONSTANT)
            .constantValue(Tensor.of(new long[] {2, 3}, 2)).build())
        .add(new UiHistogram("spread", NOON, 1, 0, List.of(4.0), List.of(-1.0), List.of(1.0)))
        .add(new UiHistogram("classes", NOON, 1, 0, List.of(5.0), List.of("cat")))
        .build()
        .save(folder.resolve("changed.log"));
    UiLog saved = UiLog.read(folder.resolve("changed.log"));
    assertEquals(ops, saved.ops());
    assertArrayEquals(new long[] {2, 3}, saved.variables().get(4).constantValue().orElseThrow().toLongArray());
    assertEquals(List.of(-1.0), saved.histograms().get(0).lower());
    assertEquals(List.of("cat"), saved.histograms().get(1).labels());
    assertRefused("is not a SameDiff UI log", () -> UiLog.read(SHAPES));
  }
}
