package axil;

import com.sun.jna.Pointer;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalDouble;
import java.util.function.Function;
import java.util.function.LongConsumer;

/** Reads the members of a C struct in the order of their declaration. Each is aligned to its own size. */
final class StructReader {
  private final Pointer start;
  private long offset;

  StructReader(long address) {
    start = new Pointer(address);
  }

  /** Reads a struct that C has handed over, and frees it. */
  static <T> T take(long address, LongConsumer free, Function<StructReader, T> read) {
    try {
      return read.apply(new StructReader(address));
    } finally {
      free.accept(address);
    }
  }

  int int32() {
    return start.getInt(next(Integer.BYTES));
  }

  /** Also a size_t or an address. */
  long int64() {
    return start.getLong(next(Long.BYTES));
  }

  double real() {
    return start.getDouble(next(Double.BYTES));
  }

  OptionalDouble realUnlessNaN() {
    double number = real();
    return Double.isNaN(number) ? OptionalDouble.empty() : OptionalDouble.of(number);
  }

  /** Null stays null. */
  String text() {
    long address = int64();
    return address == 0 ? null : Call.textAt(address);
  }

  /** A pointer and a size. */
  byte[] bytes() {
    Pointer data = new Pointer(int64());
    int size = Math.toIntExact(int64());
    return size == 0 ? new byte[0] : data.getByteArray(0, size);
  }

  /** A pointer to another struct. Null stays null. */
  <T> T pointer(Function<StructReader, T> read) {
    long address = int64();
    return address == 0 ? null : read.apply(new StructReader(address));
  }

  /** A pointer and a count. */
  <T> List<T> list(Function<StructReader, T> read) {
    StructReader array = new StructReader(int64());
    List<T> items = new ArrayList<>();
    for (long count = int64(); items.size() < count; ) {
      items.add(read.apply(array));
    }
    return items;
  }

  List<String> texts() {
    return List.copyOf(list(StructReader::text));
  }

  private long next(int size) {
    long aligned = (offset + size - 1) / size * size;
    offset = aligned + size;
    return aligned;
  }
}
