package axil;

import static axil.Fixtures.*;
import static org.junit.jupiter.api.Assertions.*;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CancellationException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class GeneratorTest {
  /** A decoder of three tokens. The likeliest after each is the next one. */
  static final byte[] COUNTING =
      onnx(
          input("input_ids", 7, "N", "T"), input("past_key_values.0.key", 7, "N", "P"),
          "initializer {name: 'table' data_type: 1 dims: [3, 3] float_data: [0, 1, 0, 0, 0, 1, 1, 0, 0]}",
          node("Gather", "table input_ids", "logits"),
          node("Concat", "past_key_values.0.key input_ids", "present.0.key", "attribute {name: 'axis' type: INT i: 1}"),
          output("logits"), output("present.0.key"));

  static long[] tokens(Generator generator, GenerateOptions options) {
    try (Generation text = generator.generate(new long[] {0}, options.maxTokens(30))) {
      return text.tokens().toArray();
    }
  }

  @Test
  void generatesUntilALimitOrAStopToken() {
    Generator generator = Generator.of(Model.load(COUNTING));
    Generation text = generator.generate(new long[] {2, 0}, new GenerateOptions().maxTokens(4));
    Generation stopped = generator.generate(new long[] {0}, new GenerateOptions().stop(0));
    assertEquals(Optional.empty(), generator.folder());
    generator.close();

    assertEquals(OptionalLong.of(1), text.next());
    assertEquals(Generation.Ending.NONE, text.ending());
    assertArrayEquals(new long[] {2, 0, 1}, text.tokens().toArray());
    assertEquals(Generation.Ending.MAX_TOKENS, text.ending());
    assertArrayEquals(new long[] {1, 2}, stopped.tokens().toArray());
    assertEquals(Generation.Ending.STOP_TOKEN, stopped.ending());
  }

  @Test
  void drawsAsItsOptionsSay() {
    Generator generator = Generator.of(Model.load(COUNTING));
    long[] greedy = tokens(generator, new GenerateOptions());
    long[] drawn = tokens(generator, new GenerateOptions().temperature(5).seed(1));
    assertArrayEquals(drawn, tokens(generator, new GenerateOptions().temperature(5).seed(1)));
    assertFalse(Arrays.equals(greedy, drawn));
    assertArrayEquals(greedy, tokens(generator, new GenerateOptions().temperature(5).topK(1)));
    assertArrayEquals(greedy, tokens(generator, new GenerateOptions().temperature(5).topP(0.1)));
    assertThrows(AxilException.class, () -> tokens(generator, new GenerateOptions().repetitionPenalty(-1)));

    Generation endless = generator.generate(new long[] {0}, new GenerateOptions().timeout(Duration.ofMillis(20)));
    assertThrows(CancellationException.class, () -> endless.tokens().sum());
  }

  @Test
  void takesTheConfigurationOfAFolder(@TempDir Path folder) throws IOException {
    Files.write(folder.resolve("model.onnx"), COUNTING);
    Files.writeString(folder.resolve("config.json"), "{\"eos_token_id\": 2, \"max_position_embeddings\": 9}");
    Generator generator = Generator.load(folder, new CompileOptions().threads(1));
    assertEquals(Optional.of(folder), generator.folder());
    assertEquals(OptionalLong.of(9), generator.contextLength());
    assertArrayEquals(new long[] {1}, generator.generate(new long[] {0}).tokens().toArray());
    assertRefused("no text decoder", () -> Generator.load(SHAPES));
  }
}
