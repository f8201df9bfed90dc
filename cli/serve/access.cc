#include "serve/access.h"

#include <algorithm>

#include "base/text.h"
#include "serve/wire/refusal.h"
#include "system/streams.h"

namespace axil::cli::serve {
namespace {

/// Its time depends on the length of `given` alone.
bool is_secret(std::string_view given, std::string_view secret) {
  volatile size_t difference = given.size() ^ secret.size();
  for (size_t i = 0; i < given.size(); ++i)
    difference = difference | static_cast<unsigned char>(given[i] ^ secret[i % secret.size()]);
  return difference == 0;
}

void check_token(std::string_view authorization, std::string_view token) {
  constexpr std::string_view kScheme = "bearer ";
  const bool is_bearer = lower_case(authorization.substr(0, kScheme.size())) == kScheme;
  if (is_bearer && is_secret(trim(authorization.substr(kScheme.size())), token)) return;
  throw Refusal(
      Fault::Unauthorized,
      is_bearer ? "the bearer token is wrong" : "the request needs the header Authorization: Bearer TOKEN",
      "WWW-Authenticate: Bearer\r\n");
}

/// Whether a stranger could own the name, and point it at this machine: DNS rebinding.
bool is_public_name(std::string_view host) {
  if (host.starts_with('[')) return false;
  const std::string name = lower_case(host.substr(0, host.find(':')));
  const bool is_address = name.find_first_not_of("0123456789.") == name.npos;
  return !is_address && name.find('.') != name.npos && !name.ends_with(".localhost");
}

void check_not_from_a_page(const RequestHead& head) {
  constexpr std::string_view kRemedy = "behind a proxy, start the server with --token-file or --no-token";
  if (head.has_origin)
    refuse(Fault::Forbidden, "a request with an Origin comes from a web page; {}", kRemedy);
  if (is_public_name(head.host))
    refuse(Fault::Forbidden, "the Host {} is not a local name; {}", quote(head.host), kRemedy);
}

}  // namespace

Access Access::local() { return Access(Rule::Local); }

Access Access::with_token(const std::string& path) {
  const std::string text = decode_text(read_input(path), quote(path));
  const std::string_view token = trim(text);
  check(!token.empty(), "{} has no token in it", quote(path));
  check(std::ranges::all_of(token, [](char letter) { return letter > ' ' && letter <= '~'; }),
        "{} must hold one token, of printable ASCII without spaces", quote(path));
  return Access(Rule::Token, std::string(token));
}

Access Access::open() { return Access(Rule::Open); }

void Access::admit(const RequestHead& head) const {
  if (rule_ == Rule::Token) check_token(head.authorization, token_);
  if (rule_ == Rule::Local) check_not_from_a_page(head);
}

}  // namespace axil::cli::serve
