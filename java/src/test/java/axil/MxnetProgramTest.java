package axil;

import static axil.Fixtures.assertRefused;
import static axil.NDArrayTest.CPU;
import static axil.NDArrayTest.assertHolds;
import static axil.NDArrayTest.counting;
import static org.junit.jupiter.api.Assertions.*;

import java.util.List;
import java.util.stream.DoubleStream;
import org.junit.jupiter.api.Test;

/** The ways in which programs for MXNet's Java interface spell things. */
@SuppressWarnings({"static", "try"})
class MxnetProgramTest {
  private static final NDArray$ NDArray = NDArray$.MODULE$;

  @Test
  void theModuleHasEveryStaticMethod() {
    NDArray ones = NDArray.ones(new Context("cpu", 0), List.of(1, 4));
    assertEquals(4, ones.shape().apply(1));
    assertHolds(NDArray.softmax(new softmaxParam(ones))[0], 0.25f, 0.25f, 0.25f, 0.25f);
    assertHolds(NDArray.norm(new normParam(ones))[0], 2);
    assertHolds(NDArray.elemwise_add(ones, ones, null)[0], 2, 2, 2, 2);
    assertHolds(NDArray.power(2f, counting(3)), 1, 2, 4);
    assertHolds(NDArray.maximum(1f, counting(3)), 1, 1, 2);
    assertHolds(NDArray.notEqual(counting(3), 1f), 1, 0, 1);
    assertHolds(NDArray.onehotEncode(counting(2), NDArray.empty(CPU, new int[] {2, 3})), 1, 0, 0, 0, 1, 0);
  }

  @Test
  void paramClassesAreAlsoInsideTheModule() {
    NDArray[] halves = NDArray.split(NDArray.new splitParam(counting(1, 2, 2), 2).setAxis(2));
    assertEquals(new NDArray(new float[] {1, 3}, new Shape(1, 2), CPU), halves[1].reshape(new int[] {0, -3}));
  }

  @Test
  void randomOperatorsDrawAnewEachTime() {
    random_uniformParam uniform = new random_uniformParam().setLow(1.0f).setHigh(3.0f).setShape(new Shape(100, 100));
    NDArray drawn = NDArray.random_uniform(uniform)[0];
    var statistics = DoubleStream.of(drawn.toFloat64Array()).summaryStatistics();
    assertTrue(statistics.getMin() >= 1 && statistics.getMax() <= 3);
    assertEquals(2, statistics.getAverage(), 0.05);
    assertNotEquals(drawn, NDArray.random_uniform(uniform)[0]);

    random_normalParam narrow = new random_normalParam().setLoc(5.0).setScale(1e-9f).setShape(new Shape(2));
    assertHolds(NDArray.random_normal(narrow)[0], 5, 5);
    NDArray low = counting(2);
    assertHolds(NDArray.sample_uniform(new sample_uniformParam(low, low).setShape(new Shape(2)))[0], 0, 0, 1, 1);
  }

  @Test
  void thereIsOnlyTheCpu() {
    assertEquals(Context.cpu(), new Context("cpu", 0));
    assertEquals(AxilException.Kind.UNSUPPORTED, assertRefused("only on the CPU", Context::gpu).kind());
    assertRefused("no device gpu(1)", () -> new Context("gpu", 1));
  }

  @Test
  void aScopeClosesTheArraysThatWereMadeInIt() {
    NDArray before = counting(2);
    NDArray inner;
    NDArray moved;
    try (ResourceScope outer = new ResourceScope()) {
      try (ResourceScope scope = new ResourceScope()) {
        inner = before.add(1);
        moved = inner.multiply(2);
        scope.moveToOuterScope(moved);
      }
      assertTrue(inner.isDisposed());
      assertHolds(moved, 2, 4);
    }
    assertTrue(moved.isDisposed());
    assertHolds(before.add(1), 1, 2);
  }
}
