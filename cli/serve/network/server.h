#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "serve/network/handler.h"

namespace axil::cli::serve {

/// An HTTP/1.1 server on one thread. Boost.Asio does the waiting, and only this folder includes it.
class HttpServer {
 public:
  /// Finds the address, but does not listen yet. Port 0 stands for any that is free.
  HttpServer(const std::string& host, uint16_t port, const Limits& limits, BufferPool& pool);
  ~HttpServer();

  bool is_loopback() const;
  /// Returns the URL.
  std::string listen();

  /// Serves until SIGTERM, SIGINT or stop(), and then finishes the requests that have begun. A second signal
  /// ends the process at once.
  void run(Handler& handler);
  /// Any thread may call it.
  void stop();

  /// For the handler.
  size_t connections() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace axil::cli::serve
