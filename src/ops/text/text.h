// Operators on strings, which hold UTF-8.
#pragma once

#include "ops/common.h"

namespace re2 {
class RE2;
}

namespace axil::ops {

/// (a, b) -> each string of a, followed by that of b. They broadcast.
struct JoinText {
  static constexpr std::string_view kName = "JoinText";

  static Types infer(Inference& in);
  static void run(const Call& call);
  bool operator==(const JoinText&) const = default;
};

/// (x) -> x in upper or lower case, one character at a time.
struct ChangeCase {
  static constexpr std::string_view kName = "ChangeCase";

  bool upper;
  std::string locale;  ///< "C" and "POSIX" know only the letters of ASCII, and any other all of Unicode's.

  static Types infer(Inference& in);
  void run(const Call& call) const;
  bool operator==(const ChangeCase&) const = default;
};

/// (x) -> bool: whether the whole of each string matches a regular expression.
class MatchText {
 public:
  static constexpr std::string_view kName = "MatchText";

  /// Throws unless the pattern is in RE2's syntax.
  explicit MatchText(const std::string& pattern);
  const std::string& pattern() const;

  static Types infer(Inference& in);
  void run(const Call& call) const;
  std::string describe() const;

 private:
  std::shared_ptr<const re2::RE2> regex_;
};

/// (x) -> (parts [..., most], int64 counts [...]), as Python's str.split. Empty strings fill up the parts.
struct SplitText {
  static constexpr std::string_view kName = "SplitText";

  std::string delimiter;    ///< Empty for any run of white space.
  int64_t max_splits = -1;  ///< Negative for no limit.

  static Types infer(Inference& in);
  std::vector<Datum> evaluate(DynamicCall& call) const;
};

}  // namespace axil::ops
