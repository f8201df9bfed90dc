#include "serve/network/connection.h"

#include <poll.h>

#include <boost/asio/post.hpp>
#include <cstring>

#include "serve/wire/documents.h"
#include "serve/wire/refusal.h"

namespace axil::cli::serve {
namespace {

using boost::system::error_code;

/// Longer than the 60 s of the usual load balancers, so that it is they who close an idle connection.
constexpr Seconds kKeepAlive{75};
constexpr Seconds kSurplusPatience{1};
/// Once the server is stopping, for a request that may already be on its way.
constexpr Seconds kLastCall{0.25};
/// A client must move this many bytes within each client timeout, so that a trickle holds nothing.
constexpr size_t kLeastProgress = 64 << 10;
/// To read past a longer body would cost more than a new connection.
constexpr uint64_t kLongestSkip = 1 << 20;

}  // namespace

Connection::Connection(Socket socket, Site& site)
    : socket_(std::move(socket)), site_(site), is_surplus_(site.connections >= site.limits.max_connections) {}

void Connection::start() {
  if (!is_surplus_) ++site_.connections;
  error_code ignored;
  socket_.set_option(boost::asio::ip::tcp::no_delay(true), ignored);
  socket_.non_blocking(true, ignored);
  enter(Phase::Idle);
  receive();
}

void Connection::enter(Phase phase) {
  phase_ = phase;
  phase_start_ = last_progress_ = now();
  bytes_since_progress_ = 0;
}

void Connection::note_progress(size_t bytes) {
  bytes_since_progress_ += bytes;
  if (bytes_since_progress_ < kLeastProgress) return;
  bytes_since_progress_ = 0;
  last_progress_ = now();
}

/// How long the phase may go without progress.
Seconds Connection::patience() const {
  const Limits& limits = site_.limits;
  if (phase_ == Phase::Waiting) return limits.timeout;
  if (site_.is_stopping && (phase_ == Phase::Idle || phase_ == Phase::Lingering)) return kLastCall;
  if (is_surplus_) return kSurplusPatience;
  const bool may_rest = phase_ == Phase::Idle && has_answered_ && site_.connections < limits.max_connections;
  return may_rest ? kKeepAlive : limits.client_timeout;
}

void Connection::patrol(Instant time) {
  const Seconds longest_phase = std::max(patience(), site_.limits.timeout);
  const bool is_late = time - last_progress_ > patience() || time - phase_start_ > longest_phase;
  if (phase_ == Phase::Waiting && has_client_left()) return close();
  if (!is_late) return;

  if (phase_ == Phase::Waiting) {
    abandon();
    const std::string message = str("there was no answer within the {:g} s of --timeout", patience().count());
    return respond(error_response(Refusal(Fault::Unavailable, message)));
  }
  if (phase_ == Phase::Reading) {
    const Response response = error_response(Refusal(Fault::TooSlow, "the request came too slowly"));
    site_.handler.record(reader_->head(), response.status, time - request_start_);
    reader_.reset();
    send_at_once(head_text(response, false) + response.body.bytes);
  }
  if (phase_ == Phase::Writing) {
    // Otherwise the kernel would go on holding what the client has not read.
    error_code ignored;
    socket_.set_option(Socket::linger(true, 0), ignored);
  }
  close();
}

void Connection::receive() {
  if (!unread_.empty()) std::memmove(buffer_.data(), unread_.data(), unread_.size());
  const auto on_bytes = [this, self = shared_from_this()](error_code error, size_t count) {
    if (error || !is_open()) return close();
    unread_ = {buffer_.data(), unread_.size() + count};
    note_progress(count);
    advance();
  };
  socket_.async_read_some(boost::asio::buffer(buffer_) + unread_.size(), on_bytes);
}

void Connection::advance() {
  const size_t skipped = std::min<uint64_t>(bytes_to_skip_, unread_.size());
  bytes_to_skip_ -= skipped;
  unread_.remove_prefix(skipped);
  // Old clients end a body with a line break that its length leaves out. It begins no request.
  if (phase_ == Phase::Idle)
    unread_.remove_prefix(std::min(unread_.find_first_not_of("\r\n"), unread_.size()));
  if (unread_.empty()) return receive();

  if (phase_ == Phase::Idle) {
    enter(Phase::Reading);
    request_start_ = phase_start_;
    reader_.emplace(site_.limits.max_body, site_.pool);
  }
  try {
    if (!parse()) return receive();
    dispatch();
  } catch (const std::exception& error) {
    respond(error_response(error));
  }
}

/// Whether the request is complete.
bool Connection::parse() {
  if (!reader_->has_head()) {
    keep_alive_ = false;
    feed_reader();
    if (!reader_->has_head()) return false;
    const RequestHead& head = reader_->head();

    // If the head is refused, the connection can go on only where it is sure which bytes to skip.
    bytes_to_skip_ = head.content_length.value_or(UINT64_MAX);
    keep_alive_ = head.keep_alive && !head.expects_continue && bytes_to_skip_ <= kLongestSkip;
    site_.handler.screen(head, is_surplus_);
    bytes_to_skip_ = 0;
    keep_alive_ = false;
    if (head.expects_continue && !reader_->is_done() && !send_at_once("HTTP/1.1 100 Continue\r\n\r\n"))
      refuse(Fault::TooSlow, "the client has not read its earlier responses");
  }
  feed_reader();
  return reader_->is_done();
}

void Connection::feed_reader() { unread_.remove_prefix(reader_->feed(unread_)); }

void Connection::dispatch() {
  keep_alive_ = reader_->head().keep_alive;
  exchange_ = std::make_shared<Exchange>();
  exchange_->head = reader_->head();
  exchange_->body = reader_->take_body();
  exchange_->reply = [connection = weak_from_this(), exchange = std::weak_ptr(exchange_),
                      executor = socket_.get_executor()](Response response) {
    boost::asio::post(executor,
                      [connection, exchange = exchange.lock(), response = std::move(response)]() mutable {
                        const std::shared_ptr<Connection> self = connection.lock();
                        if (self && self->exchange_ == exchange) self->respond(std::move(response));
                      });
  };
  std::optional<Response> response = site_.handler.answer(exchange_);
  if (response) return respond(*std::move(response));
  enter(Phase::Waiting);
}

void Connection::respond(Response response) {
  enter(Phase::Writing);
  site_.handler.record(reader_->head(), response.status, phase_start_ - request_start_);
  keep_alive_ = keep_alive_ && !is_surplus_ && !site_.is_stopping;
  response_head_ = head_text(response, keep_alive_);
  if (reader_->head().method == "HEAD") response.body.bytes.clear();
  response_ = std::move(response);
  reader_.reset();
  exchange_.reset();
  send();
}

void Connection::send() {
  const size_t sent_of_body = bytes_sent_ - std::min(bytes_sent_, response_head_.size());
  const std::array<boost::asio::const_buffer, 2> rest = {
      boost::asio::buffer(response_head_) + bytes_sent_,
      boost::asio::buffer(response_.body.bytes) + sent_of_body};
  socket_.async_write_some(rest, [this, self = shared_from_this()](error_code error, size_t count) {
    if (error || !is_open()) return close();
    bytes_sent_ += count;
    note_progress(count);
    if (bytes_sent_ < response_head_.size() + response_.body.bytes.size()) return send();
    finish_response();
  });
}

void Connection::finish_response() {
  std::exchange(response_, {});  // unlike an assignment, this frees the string
  bytes_sent_ = 0;
  has_answered_ = true;
  enter(keep_alive_ ? Phase::Idle : Phase::Lingering);
  if (!keep_alive_) {
    // To close with bytes unread would reset the connection, and the client could lose the response.
    error_code ignored;
    socket_.shutdown(Socket::shutdown_send, ignored);
    bytes_to_skip_ = UINT64_MAX;
  }
  advance();
}

bool Connection::send_at_once(std::string_view bytes) {
  error_code error;
  return socket_.write_some(boost::asio::buffer(bytes), error) == bytes.size();
}

/// A client that has only finished sending looks like one that has left, until it is sent something: then the
/// latter resets the connection. So it is sent the first bytes of its response, which are always the same.
bool Connection::has_client_left() {
  const auto events = [&] {
    pollfd question{socket_.native_handle(), POLLRDHUP, 0};
    poll(&question, 1, 0);
    return question.revents;
  };
  if (events() == 0) return false;
  if (bytes_sent_ == 0) {
    if (!send_at_once(kStatusLineStart)) return true;
    bytes_sent_ = kStatusLineStart.size();
  }
  return (events() & (POLLERR | POLLHUP)) != 0;
}

void Connection::abandon() {
  if (exchange_) std::exchange(exchange_, nullptr)->is_abandoned = true;
}

void Connection::close() {
  if (!is_open()) return;
  if (reader_ && reader_->has_head())
    site_.handler.record(reader_->head(), static_cast<int>(Fault::ClientGone), now() - request_start_);
  reader_.reset();
  abandon();
  if (!is_surplus_) --site_.connections;
  error_code ignored;
  socket_.close(ignored);
}

}  // namespace axil::cli::serve
