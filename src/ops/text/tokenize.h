#pragma once

#include "ops/common.h"

namespace re2 {
class RE2;
}

namespace axil::ops {

/// (x) -> [..., most]: the tokens of each string of UTF-8. If no string has any, the last axis is empty.
class Tokenize {
 public:
  static constexpr std::string_view kName = "Tokenize";

  enum class Mode : uint8_t {
    Characters,
    Matches,     ///< Tokens are the longest matches of the one pattern.
    Separators,  ///< Each pattern in turn cuts the tokens that those before it have left.
  };
  struct Rules {
    Mode mode;
    std::vector<std::string> patterns;
    int64_t least_characters = 1;  ///< Shorter tokens are dropped.
    std::string padding;
    bool marks_ends = false;  ///< Puts the tokens of a string between the characters STX and ETX.
  };

  /// Throws unless the patterns are in RE2's syntax.
  explicit Tokenize(Rules rules);
  const Rules& rules() const { return rules_; }

  static Types infer(Inference& in);
  std::vector<Datum> evaluate(DynamicCall& call) const;

 private:
  Rules rules_;
  std::vector<std::shared_ptr<const re2::RE2>> regexes_;
};

}  // namespace axil::ops
