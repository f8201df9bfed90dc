package axil;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalDouble;
import java.util.OptionalLong;

/** What {@link Graph#quantize} has gained and lost. */
public final class QuantizeReport {
  private final long bytesBefore;
  private final long bytesAfter;
  private final OptionalDouble secondsBefore;
  private final OptionalDouble secondsAfter;
  private final OptionalDouble cosine;
  private final OptionalDouble top1Agreement;
  private final long calibrationSamples;
  private final long heldOutSamples;
  private final long narrowedLayers;
  private final Map<String, String> floatLayers = new LinkedHashMap<>();
  private final List<String> notes;

  private QuantizeReport(StructReader struct) {
    bytesBefore = struct.int64();
    bytesAfter = struct.int64();
    secondsBefore = struct.realUnlessNaN();
    secondsAfter = struct.realUnlessNaN();
    cosine = struct.realUnlessNaN();
    top1Agreement = struct.realUnlessNaN();
    calibrationSamples = struct.int64();
    heldOutSamples = struct.int64();
    narrowedLayers = struct.int64();
    struct.list(layer -> floatLayers.put(layer.text(), layer.text()));
    notes = struct.texts();
  }

  /** Takes over an axil_quantize_report. */
  static QuantizeReport adopt(long address) {
    return StructReader.take(address, CApi::axil_quantize_report_free, QuantizeReport::new);
  }

  /** Empty for a model in memory. */
  public OptionalLong bytesBefore() {
    return bytesBefore < 0 ? OptionalLong.empty() : OptionalLong.of(bytesBefore);
  }

  public long bytesAfter() {
    return bytesAfter;
  }

  /** The median time of a run on one sample. */
  public OptionalDouble secondsBefore() {
    return secondsBefore;
  }

  public OptionalDouble secondsAfter() {
    return secondsAfter;
  }

  /** For the worst output, the mean over the held-out samples. */
  public OptionalDouble cosine() {
    return cosine;
  }

  /** The share of rows of class scores whose best class stays the same, if the model has such an output. */
  public OptionalDouble top1Agreement() {
    return top1Agreement;
  }

  public long calibrationSamples() {
    return calibrationSamples;
  }

  public long heldOutSamples() {
    return heldOutSamples;
  }

  public long narrowedLayers() {
    return narrowedLayers;
  }

  /** The layers that were left in float, each with the reason. */
  public Map<String, String> floatLayers() {
    return Collections.unmodifiableMap(floatLayers);
  }

  /** Sentences for the user. */
  public List<String> notes() {
    return notes;
  }

  @Override
  public String toString() {
    String loss = cosine.isPresent() ? ", cosine " + cosine.getAsDouble() : "";
    return bytesAfter + " bytes" + loss + ", left in float: " + floatLayers + ", notes: " + notes;
  }
}
