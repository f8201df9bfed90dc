package axil;

import static axil.Fixtures.*;
import static org.junit.jupiter.api.Assertions.*;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import org.junit.jupiter.api.Test;

class TensorTest {
  static ByteBuffer direct(int bytes) {
    return ByteBuffer.allocateDirect(bytes).order(ByteOrder.nativeOrder());
  }

  @Test
  void holdsEachOfJavasTypes() {
    assertArrayEquals(new double[] {0.1, -2}, Tensor.of(new double[] {0.1, -2}, 2).toDoubleArray());
    assertArrayEquals(new long[] {Long.MAX_VALUE}, Tensor.of(new long[] {Long.MAX_VALUE}).toLongArray());
    assertArrayEquals(new int[] {-7}, Tensor.of(new int[] {-7}, 1, 1).toIntArray());
    assertArrayEquals(new short[] {-7}, Tensor.of(new short[] {-7}, 1).toShortArray());
    assertArrayEquals(new boolean[] {true, false}, Tensor.of(new boolean[] {true, false}, 2).toBooleanArray());
    assertArrayEquals(new String[] {"駅", "a\0b"}, Tensor.of(new String[] {"駅", "a\0b"}, 2).toStringArray());
    assertArrayEquals(new int[] {255, 1}, Tensor.fromBytes(DType.UInt8, new byte[] {-1, 1}, 2).toIntArray());
    assertArrayEquals(new float[0], Tensor.of(new float[0], 0, 3).toFloatArray());
    assertEquals("int32[1,1]", Tensor.of(new int[1], 1, 1).toString());
  }

  @Test
  void holdsEveryOtherTypeThroughCastsAndBytes() {
    Tensor one = Tensor.of(new float[] {1, 1}, 2);
    for (DType type : DType.values()) {
      if (type != DType.Unknown && type != DType.String) {
        byte[] bytes = one.cast(type).toBytes();
        assertArrayEquals(new float[] {1, 1}, Tensor.fromBytes(type, bytes, 2).toFloatArray(), type.toString());
      }
    }
    assertEquals(0x3c00, one.cast(DType.Float16).asByteBuffer().getShort(2));
    assertEquals(0x3f80, one.cast(DType.BFloat16).asByteBuffer().getShort(2));
  }

  @Test
  void wrapsADirectBufferFromItsPosition() {
    ByteBuffer bytes = direct(16);
    FloatBuffer floats = bytes.asFloatBuffer().position(1).limit(3);
    Tensor typed = Tensor.wrap(floats, 2);
    Tensor raw = Tensor.wrap(DType.Float32, bytes.position(8), 2);
    bytes.putFloat(8, 5);
    assertArrayEquals(new float[] {0, 5}, typed.toFloatArray());
    assertArrayEquals(new float[] {5, 0}, raw.toFloatArray());
    assertTrue(Tensor.wrap(floats.asReadOnlyBuffer(), 2).asByteBuffer().isReadOnly());
    assertArrayEquals(new long[] {9}, Tensor.wrap(direct(8).asLongBuffer().put(0, 9)).toLongArray());
    assertArrayEquals(new int[0], Tensor.wrap(direct(0).asIntBuffer(), 0).toIntArray());
  }

  @Test
  void itsBufferSharesTheElementsAndOutlivesIt() {
    Tensor tensor = Tensor.zeros(DType.Float32, 10_000_000);
    FloatBuffer elements = tensor.asByteBuffer().asFloatBuffer().put(9_999_999, 4);
    assertEquals(4, tensor.asByteBuffer().getFloat(39_999_996));
    tensor.close();
    System.gc();
    assertEquals(4, elements.get(9_999_999));
    assertThrows(IllegalStateException.class, tensor::toFloatArray);
    assertThrows(IllegalStateException.class, tensor::asByteBuffer);
  }

  @Test
  void saysWhatDoesNotFit() {
    assertRefused("5 elements do not fit the shape [2,3]", () -> Tensor.of(new float[5], 2, 3));
    assertRefused("3 elements do not fit the shape [4]", () -> Tensor.wrap(direct(12).asFloatBuffer(), 4));
    assertRefused("whole number", () -> Tensor.fromBytes(DType.Float32, new byte[5], 1));
    assertRefused("only a direct buffer", () -> Tensor.wrap(FloatBuffer.allocate(1)));
    assertRefused("nativeOrder", () -> Tensor.wrap(DType.Float32, ByteBuffer.allocateDirect(4)));
    assertRefused("not aligned", () -> Tensor.wrap(DType.Float32, direct(5).position(1)));
    assertRefused("strings", () -> Tensor.of(new String[] {"1"}).toFloatArray());
    assertRefused("no size in bytes", () -> Tensor.of(new String[] {"1"}).toBytes());
    assertThrows(AxilException.class, () -> Tensor.of(new float[6], -2, -3));
    assertThrows(AxilException.class, () -> Tensor.of(new float[0], 1L << 32, 1L << 32));
    assertThrows(AxilException.class, () -> Tensor.wrap(direct(0).asFloatBuffer(), 1L << 32, 1L << 32));
  }
}
