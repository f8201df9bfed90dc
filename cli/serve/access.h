#pragma once

#include <cstdint>
#include <string>

#include "serve/wire/message.h"

namespace axil::cli::serve {

/// Who may use the server.
class Access {
 public:
  /// For a server on loopback: any program, but no web page, as browsers let every site reach loopback.
  static Access local();
  /// Those who send the bearer token that is in the file.
  static Access with_token(const std::string& path);
  static Access open();

  /// Throws a Refusal for anybody else.
  void admit(const RequestHead& head) const;

 private:
  enum class Rule : uint8_t { Local, Token, Open };

  explicit Access(Rule rule, std::string token = {}) : rule_(rule), token_(std::move(token)) {}

  Rule rule_;
  std::string token_;
};

}  // namespace axil::cli::serve
