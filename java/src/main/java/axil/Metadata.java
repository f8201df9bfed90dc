package axil;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Collections;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.LongUnaryOperator;

/** Copies the axil_metadata of a graph or a model. */
final class Metadata {
  private Metadata() {}

  static Map<String, String> read(LongUnaryOperator entryAt) {
    Map<String, String> texts = new TreeMap<>();
    for (StructReader entry : Call.untilNull(entryAt, StructReader::new)) {
      texts.put(entry.text(), new String(entry.bytes(), UTF_8));
    }
    return Collections.unmodifiableMap(texts);
  }
}
