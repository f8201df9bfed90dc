package axil;

import static axil.Fixtures.assertRefused;
import static org.junit.jupiter.api.Assertions.*;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import onnx.Onnx;
import org.junit.jupiter.api.Test;
import org.nd4j.ir.TensorNamespace;
import org.nd4j.ir.TensorNamespace.TensorShapeProto;
import org.nd4j.ir.TensorNamespace.TypeProto;

class TensorTypeTest {
  static Object[] randomSizes(Random random) {
    Object[] sizes = new Object[random.nextInt(6)];
    for (int axis = 0; axis < sizes.length; axis++) {
      long number = random.nextLong() >>> (1 + random.nextInt(63));
      Object[] choices = {null, 0L, number, "größe".repeat(1 + random.nextInt(30))};
      sizes[axis] = choices[random.nextInt(choices.length)];
    }
    return sizes;
  }

  static TensorShapeProto shapeOfNd4j(Object... sizes) {
    TensorShapeProto.Builder shape = TensorShapeProto.newBuilder();
    for (Object size : sizes) {
      TensorShapeProto.Dimension.Builder dim = shape.addDimBuilder();
      if (size instanceof String) {
        dim.setDimParam((String) size);
      } else if (size != null) {
        dim.setDimValue((Long) size);
      }
    }
    return shape.build();
  }

  @Test
  void nd4jAndAxilReadEachOthersShapes() throws IOException {
    Random random = new Random(1);
    List<Object[]> all = new ArrayList<>();
    ByteArrayOutputStream ours = new ByteArrayOutputStream();
    ByteArrayOutputStream theirs = new ByteArrayOutputStream();
    for (int i = 0; i < 100; i++) {
      Object[] sizes = randomSizes(random);
      all.add(sizes);
      assertEquals(shapeOfNd4j(sizes), TensorShapeProto.parseFrom(TensorShape.of(sizes).toByteArray()));
      assertEquals(Arrays.asList(sizes), TensorShape.parseFrom(shapeOfNd4j(sizes).toByteArray()).sizes());
      TensorShape.of(sizes).writeDelimitedTo(ours);
      shapeOfNd4j(sizes).writeDelimitedTo(theirs);
    }
    assertArrayEquals(theirs.toByteArray(), ours.toByteArray());
    InputStream stream = new ByteArrayInputStream(theirs.toByteArray());
    for (Object[] sizes : all) {
      assertEquals(TensorShape.of(sizes), TensorShape.parseDelimitedFrom(stream));
    }
    assertNull(TensorShape.parseDelimitedFrom(stream));
  }

  @Test
  void nd4jAndAxilReadEachOthersTypes() throws IOException {
    TypeProto.Builder proto = TypeProto.newBuilder();
    TensorType.Builder type = TensorType.newBuilder();
    proto.getTensorTypeBuilder().setElemType(TensorNamespace.DataType.FLOAT16);
    assertExchanged(proto, type.setElemType(DType.Float16));
    proto.getTensorTypeBuilder().setShape(shapeOfNd4j("N", 3L, null));
    assertExchanged(proto, type.setShape("N", 3, null));
    proto.getTensorTypeBuilder().clearElemType();
    assertExchanged(proto, type.clearElemType());
    proto.getTensorTypeBuilder().setShape(shapeOfNd4j());
    assertExchanged(proto, type.setShape());
    proto.getTensorTypeBuilder().clearShape();
    assertExchanged(proto, type.clearShape());
    assertEquals(type.build(), TensorType.parseFrom(TypeProto.getDefaultInstance().toByteArray()));
  }

  static void assertExchanged(TypeProto.Builder theirs, TensorType.Builder ours) throws IOException {
    ByteArrayOutputStream stream = new ByteArrayOutputStream();
    ours.build().writeDelimitedTo(stream);
    theirs.build().writeDelimitedTo(stream);
    ours.build().writeTo(stream);
    InputStream written = new ByteArrayInputStream(stream.toByteArray());
    assertEquals(theirs.build(), TypeProto.parseDelimitedFrom(written));
    assertEquals(ours.build(), TensorType.parseDelimitedFrom(written));
    assertEquals(ours.build(), TensorType.parseFrom(written));
    assertArrayEquals(theirs.build().toByteArray(), Onnx.TypeProto.parseFrom(ours.build().toByteArray()).toByteArray());
  }

  @Test
  void mergingAddsWhatIsKnownOrChangesNothing() {
    TensorType.Builder builder = TensorType.newBuilder().setShape(null, "C", 5, "H");
    assertRefused("axis 2", () -> builder.mergeFrom(TensorType.of(DType.Int8, 1, 1, 6, 1)));
    assertRefused("ranks", () -> builder.mergeShape(TensorShape.of(1)));
    assertEquals("?[?,C,5,H]", builder.build().toString());
    builder.mergeFrom(TensorType.of(DType.Float32, "N", 3, "W", "T"));
    assertEquals(TensorType.of(DType.Float32, "N", 3, 5, "H"), builder.build());
    assertRefused("element types", () -> builder.mergeFrom(TensorType.of(DType.Int8, null, null, null, null)));
    assertEquals("[N,3,5,9]", builder.build().shape().orElseThrow().withSize(-1, 9).toString());
    assertEquals(Optional.empty(), builder.clear().build().shape());
  }

  @Test
  void refusesBadSizesAndBytes() {
    assertRefused("not \"-1\"", () -> TensorShape.of(-1));
    assertRefused("not \"\"", () -> TensorShape.of(""));
    assertRefused("not a long[]", () -> TensorShape.of((Object) new long[] {1, 2}));
    assertRefused("no axis 1", () -> TensorShape.of(4).withSize(1, 2));
    assertRefused("truncated", () -> TensorType.parseFrom(new byte[] {0x0a, 9, 8}));
    for (byte[] cut : new byte[][] {{3, 0x0a}, {(byte) 0x80}}) {
      assertThrows(EOFException.class, () -> TensorShape.parseDelimitedFrom(new ByteArrayInputStream(cut)));
    }
    byte[] huge = {-1, -1, -1, -1, 0x7f};
    assertThrows(IOException.class, () -> TensorType.parseDelimitedFrom(new ByteArrayInputStream(huge)));
  }
}
