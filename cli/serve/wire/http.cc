#include "serve/wire/http.h"

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/status.hpp>
#include <boost/beast/http/string_body.hpp>
#include <charconv>

#include "base/text.h"
#include "serve/wire/refusal.h"

namespace axil::cli::serve {
namespace {

namespace http = boost::beast::http;

uint64_t parse_json_length(std::string_view text) {
  uint64_t length = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), length);
  if (error != std::errc() || end != text.end())
    refuse(Fault::BadRequest, "Inference-Header-Content-Length is {}, which is no length", quote(text));
  return length;
}

[[noreturn]] void refuse_long_head() {
  refuse(Fault::HeadTooLarge, "the request's headers are over the limit of {} bytes", kLongestHead);
}

}  // namespace

struct RequestReader::State {
  size_t max_body;
  Lease lease;
  http::request_parser<http::string_body> parser;
  RequestHead head;
  size_t head_bytes = 0;

  [[noreturn]] void refuse_large_body() const {
    refuse(Fault::TooLarge, "the request's body is over the {} bytes of --max-body", max_body);
  }

  void read_head() {
    const auto& message = parser.get();
    head.method = message.method_string();
    head.target = message.target();
    head.host = message[http::field::host];
    head.authorization = message[http::field::authorization];
    head.has_origin = message.count(http::field::origin) > 0;
    head.content_encoding = lower_case(message[http::field::content_encoding]);
    if (head.content_encoding == "identity") head.content_encoding.clear();
    head.expects_continue =
        message.version() > 10 && lower_case(message[http::field::expect]) == "100-continue";
    if (const auto length = message.find("Inference-Header-Content-Length"); length != message.end())
      head.json_length = parse_json_length(length->value());

    // With any other, a proxy and this server could disagree on where the request ends.
    for (auto [field, end] = message.equal_range(http::field::transfer_encoding); field != end; ++field) {
      if (lower_case(field->value()) != "chunked")
        refuse(Fault::BadRequest, "the only Transfer-Encoding is chunked, not {}", quote(field->value()));
    }
    if (!parser.chunked()) head.content_length = parser.content_length().value_or(0);
    if (head.content_length > max_body) refuse_large_body();
    parser.body_limit(max_body);
    head.keep_alive = parser.keep_alive();
  }

  /// One step of the parser. Returns how many bytes it has used, and whether it needs more than it was given.
  std::pair<size_t, bool> put(std::string_view bytes) {
    boost::beast::error_code error;
    const size_t used = parser.put(boost::asio::buffer(bytes.data(), bytes.size()), error);
    if (error == http::error::body_limit) refuse_large_body();
    if (error == http::error::header_limit) refuse_long_head();
    const bool needs_more = error == http::error::need_more;
    if (error && !needs_more) refuse(Fault::BadRequest, "the request is not valid HTTP: {}", error.message());
    if (needs_more && bytes.size() - used >= kLongestHead) refuse_long_head();
    return {used, needs_more};
  }

  size_t feed_head(std::string_view bytes) {
    const size_t used = put(bytes).first;
    head_bytes += used;
    if (head_bytes > kLongestHead) refuse_long_head();
    if (parser.is_header_done()) read_head();
    return used;
  }

  size_t feed_body(std::string_view bytes) {
    std::string& body = parser.get().body();
    // Pages are touched, and so counted, only as the bytes arrive.
    if (body.empty()) body.reserve(head.content_length.value_or(0) + Body::kPadding);
    size_t fed = 0;
    while (fed < bytes.size() && !parser.is_done()) {
      const auto [used, needs_more] = put(bytes.substr(fed, kLongestHead));
      fed += used;
      if (needs_more && used == 0) break;
    }
    lease.resize(body.size());
    return fed;
  }
};

RequestReader::RequestReader(size_t max_body, BufferPool& pool) : state_(new State{max_body, Lease(pool)}) {
  state_->parser.header_limit(kLongestHead);
  // The true limit is set once the head is read, so that a refusal can tell which model it was for.
  state_->parser.body_limit(UINT64_MAX);
}

RequestReader::~RequestReader() = default;

size_t RequestReader::feed(std::string_view bytes) {
  return has_head() ? state_->feed_body(bytes) : state_->feed_head(bytes);
}

bool RequestReader::has_head() const { return state_->parser.is_header_done(); }

bool RequestReader::is_done() const { return state_->parser.is_done(); }

const RequestHead& RequestReader::head() const { return state_->head; }

Body RequestReader::take_body() { return {std::move(state_->parser.get().body()), std::move(state_->lease)}; }

std::string head_text(const Response& response, bool keep_alive) {
  const std::string_view reason = http::obsolete_reason(http::int_to_status(response.status));
  return str("{}{} {}\r\nContent-Type: {}\r\nContent-Length: {}\r\nConnection: {}\r\n{}\r\n",
             kStatusLineStart, response.status, reason, response.content_type, response.body.bytes.size(),
             keep_alive ? "keep-alive" : "close", response.headers);
}

}  // namespace axil::cli::serve
