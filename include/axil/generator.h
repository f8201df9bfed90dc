#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "axil/model.h"

#pragma GCC visibility push(default)
namespace axil {

/// What is left out comes from the configuration in the model's folder.
struct GenerateOptions {
  std::optional<int64_t> max_tokens;  ///< Of new ones.
  std::optional<double> temperature;  ///< 0 always takes the likeliest token.
  std::optional<int64_t> top_k;       ///< Draws among that many of the likeliest. 0 is for all.
  std::optional<double> top_p;        ///< Draws among the fewest that together are this likely.
  /// Over 1, it lowers the chance of tokens that the text has already.
  std::optional<double> repetition_penalty;
  std::optional<uint64_t> seed;
  /// Tokens that end the text, and are not given out. With an empty list it never stops early.
  std::optional<std::vector<int64_t>> stop;
};

/// One text in the making. It is for one thread at a time.
class Generation {
 public:
  enum class Ending : uint8_t { None, StopToken, MaxTokens, FullContext };

  struct State;
  explicit Generation(std::unique_ptr<State> state);
  Generation(Generation&& other) noexcept;
  Generation& operator=(Generation&& other) noexcept;
  ~Generation();

  /// Computes the next token, or nothing at the end. After a call that was cancelled, another goes on from
  /// there.
  std::optional<int64_t> next(const Interrupt& interrupt = {});
  Ending ending() const;

 private:
  std::unique_ptr<State> state_;
};

/// Generates tokens with a language model. Any number of threads may share it.
///
/// It keeps the cache of the latest text, so a prompt that starts as that did, such as the next turn of a
/// chat, costs only its new part.
class Generator {
 public:
  struct State;

  /// `path` is a folder from ONNX Runtime GenAI's builder or from Optimum's exporter, or a model's file in
  /// one.
  explicit Generator(const std::filesystem::path& path, const CompileOptions& options = {},
                     const Interrupt& interrupt = {});
  /// With no configuration: it is greedy, and knows no stop token and no limit of the context.
  explicit Generator(const Model& model);

  /// Checks the prompt and the options. The work is done as the tokens are asked for.
  Generation generate(std::span<const int64_t> prompt, const GenerateOptions& options = {}) const;

  /// Where the configuration was found, and the tokenizer may be. Empty if there is none.
  const std::filesystem::path& folder() const;
  /// The most tokens in a prompt and its continuation together, if that is known.
  std::optional<int64_t> context_length() const;

 private:
  std::shared_ptr<State> state_;
};

}  // namespace axil
#pragma GCC visibility pop
