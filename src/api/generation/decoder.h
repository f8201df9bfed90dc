#pragma once

#include "api/generation/config.h"
#include "axil/graph.h"
#include "axil/session.h"

namespace axil::api {

/// Throws unless these are the inputs and outputs of a decoder with a cache, which runs on tokens alone.
void check_decoder(const std::vector<Value>& inputs, const std::vector<Value>& outputs,
                   const DecoderNames& names);

/// The same decoder, which gives only its cache and the logits of the last token.
Graph for_generation(const Graph& graph, const DecoderNames& names);

/// A session of a decoder, which knows the tokens in its cache.
class Decoder {
 public:
  Decoder(const Model& model, const DecoderConfig& config);

  /// The logits of the token after `text`. Only what the cache lacks of it is computed.
  std::vector<float> logits_after(std::span<const int64_t> text);

 private:
  void rewind_to(std::span<const int64_t> text);
  int64_t next_piece(int64_t tokens_left) const;
  Inputs inputs_for(std::span<const int64_t> tokens) const;

  Session session_;
  DecoderNames names_;
  bool has_branches_;
  int64_t short_context_;
  std::vector<int64_t> cached_;
  bool is_long_ = false;  // whether the cache is for a text past the short context
};

}  // namespace axil::api
