#include "ops/text/text.h"

#include <re2/re2.h>

#include <algorithm>
#include <locale>

#include "base/watch.h"
#include "graph/inference.h"
#include "tensor/copy.h"

namespace axil::ops {
namespace {

std::span<std::string> strings_of(const Tensor& tensor) {
  return {tensor.data<std::string>(), static_cast<size_t>(tensor.size())};
}

const Dims& text_shape(const Inference& in, size_t index) {
  in.expect_dtype(index, DType::String, "the input");
  return in.shape(index);
}

/// Unicode's rules, whatever the locale of the process is.
const std::locale& unicode_locale() {
  try {
    static const std::locale kLocale("C.UTF-8");
    return kLocale;
  } catch (const std::runtime_error&) {
    fail("changing the case of text needs the system's C.UTF-8 locale");
  }
}

std::string with_ascii_case(std::string text, bool upper) {
  const std::locale& ascii = std::locale::classic();
  for (char& c : text) c = upper ? std::toupper(c, ascii) : std::tolower(c, ascii);
  return text;
}

std::string with_unicode_case(const std::string& text, bool upper) {
  const auto& codec = std::use_facet<std::codecvt<wchar_t, char, std::mbstate_t>>(unicode_locale());
  std::mbstate_t state{};
  std::wstring wide(text.size(), L'\0');
  const char* read = nullptr;
  wchar_t* wide_end = nullptr;
  const auto outcome = codec.in(state, text.data(), text.data() + text.size(), read, wide.data(),
                                wide.data() + wide.size(), wide_end);
  if (outcome != std::codecvt_base::ok || std::mbsinit(&state) == 0) fail("{} is not UTF-8", quote(text));

  for (wchar_t& c : wide) c = upper ? std::toupper(c, unicode_locale()) : std::tolower(c, unicode_locale());

  std::string result(wide.size() * codec.max_length(), '\0');
  const wchar_t* written = nullptr;
  char* end = nullptr;
  codec.out(state, wide.data(), wide_end, written, result.data(), result.data() + result.size(), end);
  return {result.data(), end};
}

Elements<std::string_view> split_text(std::string_view text, std::string_view delimiter, int64_t max_splits) {
  constexpr std::string_view kSpace = " \t\n\v\f\r";
  Elements<std::string_view> parts;
  while (true) {
    if (delimiter.empty()) {
      text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
      if (text.empty()) return parts;
    }
    const size_t end = std::ssize(parts) == max_splits ? text.npos
                       : delimiter.empty()             ? text.find_first_of(kSpace)
                                                       : text.find(delimiter);
    parts.push_back(text.substr(0, end));
    if (end == text.npos) return parts;
    text.remove_prefix(end + delimiter.size());
  }
}

}  // namespace

Types JoinText::infer(Inference& in) {
  return {{DType::String, in.broadcast(text_shape(in, 0), text_shape(in, 1))}};
}

void JoinText::run(const Call& call) {
  const Tensor first = call.in(0).broadcast_to(call.out().shape()).dense();
  const Tensor second = call.in(1).broadcast_to(call.out().shape()).dense();
  spend_on_text(first);
  spend_on_text(second);
  std::ranges::transform(strings_of(first), strings_of(second), strings_of(call.out()).begin(), std::plus());
}

Types ChangeCase::infer(Inference& in) { return {{DType::String, text_shape(in, 0)}}; }

void ChangeCase::run(const Call& call) const {
  spend_on_text(call.in());
  const bool is_ascii = locale == "C" || locale == "POSIX";
  std::ranges::transform(strings_of(call.in()), strings_of(call.out()).begin(), [&](const std::string& text) {
    return is_ascii ? with_ascii_case(text, upper) : with_unicode_case(text, upper);
  });
}

MatchText::MatchText(const std::string& pattern) : regex_(std::make_shared<const RE2>(pattern, RE2::Quiet)) {
  check(regex_->ok(), "pattern {} is not valid: {}", quote(pattern), escape(regex_->error()));
}

const std::string& MatchText::pattern() const { return regex_->pattern(); }

std::string MatchText::describe() const { return quote(pattern()); }

Types MatchText::infer(Inference& in) { return {{DType::Bool, text_shape(in, 0)}}; }

void MatchText::run(const Call& call) const {
  std::ranges::transform(strings_of(call.in()), call.out().data<bool>(), [&](const std::string& text) {
    checkpoint();
    return RE2::FullMatch(text, *regex_);
  });
}

Types SplitText::infer(Inference& in) {
  Dims parts = text_shape(in, 0);
  parts.push_back(in.fresh_symbol("parts"));
  return {{DType::String, parts}, {DType::Int64, in.shape(0)}};
}

std::vector<Datum> SplitText::evaluate(DynamicCall& call) const {
  spend_on_text(call.in());
  Elements<Elements<std::string_view>> rows;
  Elements<int64_t> counts;
  int64_t most = 0;
  for (const std::string& text : strings_of(call.in())) {
    counts.push_back(std::ssize(rows.emplace_back(split_text(text, delimiter, max_splits))));
    most = std::max(most, counts.back());
  }
  Shape shape = call.in().shape();
  shape.push_back(most);
  const Tensor parts = Tensor::empty(DType::String, shape);
  for (size_t i = 0; i < rows.size(); ++i) std::ranges::copy(rows[i], parts.data<std::string>() + i * most);
  return {parts, Tensor::of(call.in().shape(), counts)};
}

}  // namespace axil::ops
