package axil;

import static axil.Fixtures.*;
import static org.junit.jupiter.api.Assertions.*;

import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class SessionTest {
  /** Appends x to a cache, and gives all that it has seen. */
  static final byte[] APPENDING =
      onnx(
          input("x", 1, "T"), input("before", 1, "P"),
          node("Concat", "before x", "after", "attribute {name: 'axis' type: INT i: 0}"),
          node("Neg", "after", "negated"), output("negated"), output("after"));

  static void assertStep(Session session, float x, float... want) {
    assertArrayEquals(want, session.run(Tensor.of(new float[] {x}, 1)).get("negated").toFloatArray());
  }

  @Test
  void stepsAsRnnTimeStepDoes() throws Exception {
    byte[] file = recordedByNd4j("steps/lstm_NWC/model");
    NDArray series = NDArray.copyOf(npy(recordedByNd4j("steps/lstm_NWC/in0.npy")));
    NDArray want = NDArray.copyOf(npy(recordedByNd4j("steps/lstm_NWC/out0.npy")));
    assertTrue(Graph.read(file).hasStates());
    try (Model model = Model.load(file, new ReadOptions().states(true));
        Session session = model.session()) {
      assertEquals(List.of(1, 1), List.of(session.inputs().size(), session.outputs().size()));
      for (int t = 0; t < series.shape().get(1); t++) {
        Tensors outputs = session.run(NDArray.slice_axis(series, 1, t, t + 1, null)[0].asTensor());
        float[] step = NDArray.slice_axis(want, 1, t, t + 1, null)[0].toArray();
        assertArrayEquals(step, outputs.get(0).toFloatArray(), 1e-5f);
      }
      assertThrows(AxilException.class, () -> session.truncate(1));
    }
  }

  @Test
  void itsStateCanBeCopiedCutAndSet() {
    Session session;
    try (Model model = Model.load(APPENDING)) {
      assertRefused("later", () -> model.session(Map.of("later", "before")));
      session = model.session(Map.of("after", "before"));
    }
    assertEquals(Map.of("after", "before"), session.pairs());
    assertStep(session, 1, -1);
    assertStep(session, 2, -1, -2);
    Session copy = session.copy();
    session.truncate(1);
    assertStep(session, 3, -1, -3);
    assertStep(copy, 4, -1, -2, -4);
    assertArrayEquals(new float[] {1, 3}, session.state().get("before").toFloatArray());

    copy.setState(session.state().asMap());
    session.reset();
    assertStep(session, 5, -5);
    assertStep(copy, 6, -1, -3, -6);
    session.close();
    assertThrows(IllegalStateException.class, session::reset);
  }
}
