#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

#include "base/error.h"

namespace axil::cli::serve {

/// The statuses of HTTP with which the server turns a request down.
enum class Fault : uint16_t {
  BadRequest = 400,
  Unauthorized = 401,
  Forbidden = 403,
  NotFound = 404,
  WrongMethod = 405,
  TooSlow = 408,
  TooLarge = 413,
  UnknownEncoding = 415,
  TooMany = 429,
  HeadTooLarge = 431,
  ClientGone = 499,  ///< Only counted, under the number that nginx made usual.
  Internal = 500,
  Unavailable = 503,
};

/// It is no Error, so that it keeps its status on the way through code that rewords those.
class Refusal : public std::runtime_error {
 public:
  Refusal(Fault fault, const std::string& message, std::string headers = {})
      : std::runtime_error(message), fault_(fault), headers_(std::move(headers)) {}

  Fault fault() const { return fault_; }
  /// For the response, each with its CRLF.
  const std::string& headers() const { return headers_; }

 private:
  Fault fault_;
  std::string headers_;
};

template <class... Args>
[[noreturn, gnu::cold]] void refuse(Fault fault, Format<Args...> format, const Args&... args) {
  throw Refusal(fault, str<Args...>(format, args...));
}

}  // namespace axil::cli::serve
