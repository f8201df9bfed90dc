package axil;

import static axil.CApi.*;

import java.nio.file.Path;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * Generates tokens with a language model. Any number of threads may share it. It keeps the cache of the latest text, so
 * a prompt that starts as that did, such as the next turn of a chat, costs only its new part.
 */
public final class Generator implements AutoCloseable {
  private final Handle handle;
  private final String folder;
  private final long contextLength;

  private Generator(long generator) {
    handle = new Handle("generator", generator, CApi::axil_generator_free);
    folder = axil_generator_folder(generator);
    contextLength = axil_generator_context_length(generator);
  }

  /** Takes a folder from ONNX Runtime GenAI's builder or from Optimum's exporter, or a model's file in one. */
  public static Generator load(Path path) {
    return load(path, new CompileOptions());
  }

  public static Generator load(Path path, CompileOptions options) {
    try (Call call = new Call()) {
      return new Generator(Call.result(made -> axil_generator_load(call.path(path), options.toNative(call), made)));
    }
  }

  /** With no configuration: it is greedy, and knows no stop token and no limit of the context. */
  public static Generator of(Model model) {
    try (Call call = new Call()) {
      return new Generator(Call.result(made -> axil_generator_create(call.use(model.handle), made)));
    }
  }

  /** Where the configuration was found, and the tokenizer may be. */
  public Optional<Path> folder() {
    return folder.isEmpty() ? Optional.empty() : Optional.of(Path.of(folder));
  }

  /** The most tokens in a prompt and its continuation together, if that is known. */
  public OptionalLong contextLength() {
    return contextLength == ANY ? OptionalLong.empty() : OptionalLong.of(contextLength);
  }

  /** Checks the prompt. The work is done as the tokens are asked for. */
  public Generation generate(long[] prompt) {
    return generate(prompt, new GenerateOptions());
  }

  public Generation generate(long[] prompt, GenerateOptions options) {
    try (Call call = new Call()) {
      long generator = call.use(handle);
      long chosen = options.toNative(call);
      long generation = Call.result(made -> axil_generator_generate(generator, prompt, prompt.length, chosen, made));
      return new Generation(generation, options.timeout());
    }
  }

  /** Generations that have begun can go on. */
  @Override
  public void close() {
    handle.close();
  }
}
