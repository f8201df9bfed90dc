package axil;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.function.BiConsumer;

/** Writes what a {@link StructReader} reads, into memory that lives as long as a call. */
final class StructWriter {
  private final Call call;
  private final ByteArrayOutputStream members = new ByteArrayOutputStream();

  private StructWriter(Call call) {
    this.call = call;
  }

  /** The address of the struct that `write` makes of `value`. */
  static <T> long struct(Call call, T value, BiConsumer<T, StructWriter> write) {
    StructWriter writer = new StructWriter(call);
    write.accept(value, writer);
    writer.alignTo(Long.BYTES);
    return call.copy(writer.members.toByteArray());
  }

  StructWriter int32(int value) {
    return append(member(Integer.BYTES).putInt(value));
  }

  StructWriter int64(long value) {
    return append(member(Long.BYTES).putLong(value));
  }

  StructWriter real(double value) {
    return append(member(Double.BYTES).putDouble(value));
  }

  StructWriter text(String text) {
    return int64(text == null ? 0 : call.text(text));
  }

  StructWriter tensor(Tensor tensor) {
    return int64(call.use(tensor));
  }

  <T> StructWriter pointer(T value, BiConsumer<T, StructWriter> write) {
    return int64(value == null ? 0 : struct(call, value, write));
  }

  <T> StructWriter list(List<T> items, BiConsumer<T, StructWriter> write) {
    return pointer(items, (all, array) -> all.forEach(item -> write.accept(item, array))).int64(items.size());
  }

  StructWriter texts(List<String> texts) {
    return list(texts, (text, array) -> array.text(text));
  }

  private static ByteBuffer member(int size) {
    return ByteBuffer.allocate(size).order(ByteOrder.nativeOrder());
  }

  private StructWriter append(ByteBuffer member) {
    alignTo(member.capacity());
    members.writeBytes(member.array());
    return this;
  }

  private void alignTo(int size) {
    while (members.size() % size != 0) {
      members.write(0);
    }
  }
}
