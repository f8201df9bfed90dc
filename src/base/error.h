// Formatting and throwing messages.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <type_traits>

#include "axil/error.h"

namespace axil {

/// Text from a file, made safe to show: control characters, bidirectional overrides and bytes that are not
/// UTF-8 become escapes.
std::string escape(std::string_view text);
/// The same in double quotes, and cut short if it is very long.
std::string quote(std::string_view text);

namespace detail {

/// Adapts a value for fmt: anything with a to_string() of its own, and lists of such as "[1,2]".
template <class T>
decltype(auto) printable(const T& value) {
  if constexpr (std::is_arithmetic_v<T> || std::is_convertible_v<const T&, std::string_view>) {
    return (value);
  } else if constexpr (requires { to_string(value); }) {
    return to_string(value);
  } else {
    std::string text;
    for (const auto& item : value) text += fmt::format("{}{}", text.empty() ? "" : ",", printable(item));
    return "[" + text + "]";
  }
}

}  // namespace detail

template <class... Args>
using Format = fmt::format_string<decltype(detail::printable(std::declval<const Args&>()))...>;

template <class... Args>
std::string str(Format<Args...> format, const Args&... args) {
  return fmt::format(format, detail::printable(args)...);
}

[[noreturn]] void throw_error(const std::string& message);
/// Throws the public class of the error's kind, or of `kind` if it has none.
[[noreturn]] void rethrow_as(ErrorKind kind, const Error& error);

/// Runs `work`, and gives `kind` to an Error that has none. Only the public interface knows whether it is the
/// model or the input that a failure further in must be blamed on.
template <class Work>
auto classified(ErrorKind kind, const Work& work) try {
  return work();
} catch (const Error& error) {
  rethrow_as(kind, error);
}

template <class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(Format<Args...> format, const Args&... args) {
  throw_error(str<Args...>(format, args...));
}

/// Throws an Error unless `condition` holds. The message is formatted only then.
template <class... Args>
void check(bool condition, Format<Args...> format, const Args&... args) {
  if (!condition) [[unlikely]] {
    fail<Args...>(format, args...);
  }
}

}  // namespace axil
