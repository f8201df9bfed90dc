package axil;

import static org.junit.jupiter.api.Assertions.*;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class NDArrayTest {
  static final Context CPU = Context.cpu();

  static NDArray counting(int... sizes) {
    return NDArray.arange(0, new Shape(sizes).product(), 1, 1, CPU, DType.Float32()).reshape(sizes);
  }

  static void assertHolds(NDArray array, float... elements) {
    assertArrayEquals(elements, array.toArray(), 1e-6f);
  }

  @Test
  void swapaxesWritesToOut() {
    NDArray x = counting(2, 1, 3);
    NDArray y = NDArray.zeros(CPU, new int[] {3, 1, 2});
    swapaxesParam param = new swapaxesParam(x);
    assertNull(param.getDim1());
    assertArrayEquals(new NDArray[] {y}, NDArray.swapaxes(param.setDim1(0).setDim2(2).setOut(y)));
    assertHolds(y, 0, 3, 1, 4, 2, 5);
    assertEquals(2, param.getDim2());
    assertSame(x, param.getData());
    assertSame(y, param.getOut());
    assertEquals(x.shape(), NDArray.SwapAxis(new SwapAxisParam(x))[0].shape());
    assertThrows(AxilException.class, () -> NDArray.swapaxes(param.setOut(x)));
  }

  @Test
  void operatorsTakeEveryKindOfArgument() {
    NDArray x = counting(2, 2);
    assertHolds(NDArray.dot(new dotParam(x, x).setTranspose_b(true))[0], 1, 3, 3, 13);
    assertHolds(NDArray.sum(new sumParam(x).setAxis(new Shape(1)))[0], 1, 5);
    assertHolds(NDArray.clip(x, 1e-5f, Float.POSITIVE_INFINITY, null)[0], 1e-5f, 1, 2, 3);
    assertHolds(NDArray.Activation(x.subtract(1), "relu", null)[0], 0, 0, 1, 2);
    assertHolds(NDArray.concat(new NDArray[] {x, x}, 2, null, null)[0], 0, 1, 0, 1, 2, 3, 2, 3);
    assertHolds(NDArray.add_n(new NDArray[] {x, x, x}, null)[0], 0, 3, 6, 9);
    assertHolds(NDArray.slice_axis(x, 1, 1, null, null)[0], 1, 3);
    assertHolds(NDArray.split(new splitParam(x, 2))[1], 1, 3);
    assertHolds(NDArray.FullyConnected(new FullyConnectedParam(x, x, null, 2).setNo_bias(true))[0], 1, 3, 3, 13);
    assertHolds(NDArray.invoke("_rminus_scalar", Map.of("scalar", 1), x)[0], 1, 0, -1, -2);
    contrib_MultiBoxPriorParam priors = new contrib_MultiBoxPriorParam(counting(1, 1, 1, 1));
    assertHolds(NDArray.contrib_MultiBoxPrior(priors.setSizes(new float[] {0.5f}))[0], 0.25f, 0.25f, 0.75f, 0.75f);
  }

  @Test
  void viewsShareElementsAndOutliveTheirSource() {
    NDArray x = counting(2, 3);
    NDArray row = x.at(1);
    NDArray copy = x.copy();
    row.multiplyInplace(10).addInplace(x.at(0));
    x.reshape(-1).slice(0).set(7);
    x.slice(1, 2).reshape(3).at(0).asTensor().asByteBuffer().putFloat(7);
    assertHolds(x, 7, 1, 2, 7, 41, 52);
    assertHolds(copy.greater(3), 0, 0, 0, 0, 1, 1);
    x.close();
    assertHolds(row, 7, 41, 52);
    assertEquals(41, row.at(1).toScalar());
    assertThrows(AxilException.class, () -> copy.at(2));
  }

  @Test
  void operatorsAndTheTransposeCopy() {
    NDArray x = counting(1, 3);
    List<NDArray> copies =
        List.of(
            x.T(), x.copy(), x.asType(DType.Float32), x.copyTo(CPU), NDArray.copyOf(x.asTensor()),
            NDArray.swapaxes(new swapaxesParam(x))[0], NDArray.transpose(x, null, null)[0], NDArray.flatten(x, null)[0],
            NDArray.reshape(new reshapeParam(x).setShape(new Shape(3)))[0], NDArray.expand_dims(x, 0, null)[0],
            NDArray.squeeze(x, null, null)[0], NDArray.slice_axis(x, 0, 0, 1, null)[0]);
    x.set(new float[] {9, 9, 9});
    copies.forEach(copy -> assertHolds(copy, 0, 1, 2));
  }

  @Test
  void equalArraysHaveTheSameShapeAndValues() {
    NDArray x = new NDArray(new float[] {-0f, 1}, new Shape(2), CPU);
    for (NDArray same : List.of(counting(2), counting(2).asType(DType.Int8))) {
      assertEquals(x, same);
      assertEquals(x.hashCode(), same.hashCode());
    }
    assertNotEquals(x, counting(1, 2));
    assertNotEquals(x, x.add(1e-6));
    assertEquals(x.div(0), x.div(0));
    NDArray large = new NDArray(new long[] {1L << 60, (1L << 60) + 1}, new Shape(2), CPU);
    assertNotEquals(large.at(0), large.at(1));
    assertNotEquals(x, new NDArray(new String[] {"0", "1"}, new Shape(2), CPU));
  }

  @Test
  void toStringShowsTheValues() {
    assertEquals("[[0.0, 1.0],\n [2.0, 3.0]]\n<NDArray (2,2) cpu(0) float32>", counting(2, 2).toString());
    assertEquals(
        "[[0, 1, 2, ..., 997, 998, 999],\n [1000, 1001, 1002, ..., 1997, 1998, 1999]]\n<NDArray (2,1000) cpu(0) int32>",
        counting(2, 1000).asType(DType.Int32).toString());
    NDArray closed = counting(2);
    closed.close();
    assertEquals("<NDArray (2) cpu(0) float32, closed>", closed.toString());
  }

  @Test
  void useAfterCloseThrows() {
    NDArray x = counting(2);
    x.close();
    x.dispose();
    assertTrue(x.isDisposed());
    assertThrows(IllegalStateException.class, x::toArray);
    assertThrows(IllegalStateException.class, x::shape);
    assertThrows(IllegalStateException.class, () -> NDArray.relu(x, null));
    assertThrows(IllegalStateException.class, () -> NDArray.relu(counting(2), x));
  }

  @Test
  void elementsKeepTheirType(@TempDir Path folder) {
    long[] large = {(1L << 60) + 1};
    String path = folder.resolve("x.nd").toString();
    NDArray.save(path, Map.of("größe", new NDArray(large, new Shape(1), CPU)));
    assertArrayEquals(large, NDArray.load(path).get("größe").toInt64Array());

    String[] texts = {"駅", "", "a\0b"};
    assertArrayEquals(texts, new NDArray(texts, new Shape(3), CPU).toStringArray());
    assertEquals(DType.Float16, NDArray.ones(new Shape(2), CPU, DType.Float16).dtype());
    assertHolds(new NDArray(new float[0], new Shape(0, 3), CPU));
    assertHolds(new NDArray(new int[] {4}, new Shape(), CPU), 4);
    assertThrows(AxilException.class, () -> new NDArray(new float[5], new Shape(2, 3), CPU));
  }

  @Test
  void layoutsMustFitTheShape() {
    assertEquals("DataDesc[x,(1,5),float32,NT]", new DataDesc("x", new Shape(1, 5), DType.Float32, Layout.NT()).toString());
    assertThrows(AxilException.class, () -> new DataDesc("x", new Shape(1, 5), DType.Float32, Layout.NTC));
    assertEquals(1, DataDesc.getBatchAxis("TNC"));
    assertEquals(0, DataDesc.getBatchAxis(Layout.UNDEFINED));
    assertThrows(AxilException.class, () -> DataDesc.getBatchAxis("CHW"));
  }
}
