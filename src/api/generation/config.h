// What the files beside a language model say about it.
#pragma once

#include <string>

#include "axil/generator.h"

namespace axil::api {

/// The names of a decoder's inputs and of its result.
struct DecoderNames {
  std::string tokens = "input_ids";
  std::string mask = "attention_mask";
  std::string positions = "position_ids";
  std::string logits = "logits";
};

struct DecoderConfig {
  std::filesystem::path folder;
  std::filesystem::path model;
  DecoderNames names;
  std::optional<int64_t> context_length;
  /// With LongRoPE: a text that is longer than this rotates all its keys by other angles.
  std::optional<int64_t> short_context;
  GenerateOptions defaults;
};

/// From a folder, or from a model's file in one.
DecoderConfig read_decoder_config(const std::filesystem::path& path);

}  // namespace axil::api
