#include "base/error.h"

#include <fmt/format.h>

namespace axil {

std::string escape(std::string_view text) {
  const std::string safe = fmt::format("{:?}", text);
  return safe.substr(1, safe.size() - 2);
}

std::string quote(std::string_view text) {
  constexpr size_t kLongest = 1000;
  return fmt::format("{:?}{}", text.substr(0, kLongest), text.size() > kLongest ? "..." : "");
}

void throw_error(const std::string& message) { throw Error(message); }

void rethrow_as(ErrorKind kind, const Error& error) {
  switch (error.kind() == ErrorKind::Other ? kind : error.kind()) {
    case ErrorKind::Input: throw InputError(error.what());
    case ErrorKind::Model: throw ModelError(error.what());
    case ErrorKind::Unsupported: throw UnsupportedError(error.what());
    case ErrorKind::MemoryLimit: throw MemoryLimitError(error.what());
    case ErrorKind::Cancelled: throw Cancelled(error.what());
    case ErrorKind::Other: break;
  }
  throw Error(error.what());
}

}  // namespace axil
