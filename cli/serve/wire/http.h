// HTTP/1.1 as bytes, with no sockets. Boost.Beast does the parsing, and only http.cc includes it.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "serve/wire/message.h"

namespace axil::cli::serve {

/// The most bytes in a request's line and headers together.
inline constexpr size_t kLongestHead = 16 << 10;
/// How every response begins.
inline constexpr std::string_view kStatusLineStart = "HTTP/1.1 ";

/// Reads one request from bytes as they arrive. What is malformed or too large throws a Refusal.
class RequestReader {
 public:
  RequestReader(size_t max_body, BufferPool& pool);
  ~RequestReader();

  /// Returns how many bytes it has used. The rest, which are fewer than kLongestHead unless it has stopped at
  /// the end of the head or the body, must be offered again.
  size_t feed(std::string_view bytes);

  bool has_head() const;
  bool is_done() const;
  /// As much of it as is known.
  const RequestHead& head() const;
  Body take_body();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The status line and the headers.
std::string head_text(const Response& response, bool keep_alive);

}  // namespace axil::cli::serve
