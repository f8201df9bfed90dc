#pragma once

#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <memory>
#include <optional>

#include "serve/network/handler.h"
#include "serve/wire/http.h"

namespace axil::cli::serve {

using Executor = boost::asio::io_context::executor_type;
using Socket = boost::asio::basic_stream_socket<boost::asio::ip::tcp, Executor>;

/// What all connections share.
struct Site {
  Handler& handler;
  const Limits& limits;
  BufferPool& pool;
  size_t connections = 0;  ///< Open ones, not counting the surplus.
  bool is_stopping = false;
};

/// One client's socket. It reads a request, has it answered, writes the response, and starts over.
///
/// It has no timer: the server calls patrol() many times a second, which costs a request nothing.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Socket socket, Site& site);

  void start();
  /// Ends what has taken too long, and notices a client that has left while it waits for its answer.
  void patrol(Instant time);
  bool is_open() const { return socket_.is_open(); }

 private:
  enum class Phase : uint8_t { Idle, Reading, Waiting, Writing, Lingering };

  void enter(Phase phase);
  void note_progress(size_t bytes);
  Seconds patience() const;

  void receive();
  void advance();
  bool parse();
  void feed_reader();
  void dispatch();

  void respond(Response response);
  void send();
  void finish_response();
  bool send_at_once(std::string_view bytes);

  bool has_client_left();
  void abandon();
  void close();

  Socket socket_;
  Site& site_;
  bool is_surplus_;  // past the limit, and so good only for a probe or a refusal
  bool has_answered_ = false;

  Phase phase_ = Phase::Idle;
  Instant phase_start_;
  Instant last_progress_;
  size_t bytes_since_progress_ = 0;

  std::array<char, 4 * kLongestHead> buffer_;
  std::string_view unread_;     // a part of buffer_
  uint64_t bytes_to_skip_ = 0;  // the body of a request that was refused by its head
  std::optional<RequestReader> reader_;
  Instant request_start_;
  ExchangePtr exchange_;

  Response response_;
  std::string response_head_;
  size_t bytes_sent_ = 0;
  bool keep_alive_ = false;
};

}  // namespace axil::cli::serve
