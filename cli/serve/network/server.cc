#include "serve/network/server.h"

#include <sys/resource.h>

#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <csignal>
#include <list>

#include "base/error.h"
#include "serve/network/connection.h"

namespace axil::cli::serve {
namespace {

using boost::asio::ip::tcp;

constexpr std::chrono::milliseconds kPatrolInterval{25};
/// Connections past the limit that are told so. Further ones wait in the kernel's backlog.
constexpr size_t kMostSurplus = 256;

/// The usual soft limit of 1024 would come before --max-connections.
void raise_descriptor_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

/// A name that has both kinds of address, as localhost does, stands for its IPv4 one.
tcp::endpoint resolve(boost::asio::io_context& context, std::string_view host, uint16_t port) {
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  boost::system::error_code error;
  const auto found =
      tcp::resolver(context).resolve(host, std::to_string(port), tcp::resolver::numeric_service, error);
  check(!error && !found.empty(), "cannot find the address {}: {}", quote(host), error.message());
  for (const auto& entry : found) {
    if (entry.endpoint().address().is_v4()) return entry.endpoint();
  }
  return found.begin()->endpoint();
}

std::string url_of(const tcp::endpoint& endpoint) {
  const std::string address = endpoint.address().to_string();
  return str("http://{}:{}", endpoint.address().is_v6() ? "[" + address + "]" : address, endpoint.port());
}

}  // namespace

struct HttpServer::State {
  const Limits& limits;
  BufferPool& pool;
  boost::asio::io_context context{1};
  boost::asio::basic_socket_acceptor<tcp, Executor> acceptor{context.get_executor()};
  boost::asio::basic_signal_set<Executor> signals{context.get_executor()};
  boost::asio::steady_timer timer{context};
  tcp::endpoint endpoint;
  std::optional<Site> site;
  std::list<std::shared_ptr<Connection>> connections;
  bool is_awaiting_clients = false;

  void forget_closed() {
    std::erase_if(connections, [](const auto& connection) { return !connection->is_open(); });
  }

  /// Takes what the backlog has. False if it must pause, for want of room or of descriptors.
  bool accept_waiting() {
    const size_t most = limits.max_connections + kMostSurplus;
    if (connections.size() >= most) forget_closed();
    while (connections.size() < most) {
      boost::system::error_code error;
      Socket socket = acceptor.accept(error);
      if (error)
        return error == boost::asio::error::would_block || error == boost::asio::error::connection_aborted;
      connections.push_back(std::make_shared<Connection>(std::move(socket), *site));
      connections.back()->start();
    }
    return false;
  }

  void await_clients() {
    is_awaiting_clients = accept_waiting();
    if (!is_awaiting_clients) return;
    acceptor.async_wait(tcp::acceptor::wait_read, [this](boost::system::error_code /*error*/) {
      if (acceptor.is_open()) await_clients();
    });
  }

  void patrol() {
    const Instant time = now();
    for (const std::shared_ptr<Connection>& connection : connections) {
      if (connection->is_open()) connection->patrol(time);
    }
    forget_closed();
    site->handler.tick();
    if (site->is_stopping && connections.empty()) return context.stop();
    if (!site->is_stopping && !is_awaiting_clients) await_clients();
    timer.expires_after(kPatrolInterval);
    timer.async_wait([this](boost::system::error_code /*error*/) { patrol(); });
  }

  void begin_to_stop() {
    if (std::exchange(site->is_stopping, true)) return;
    signals.clear();
    accept_waiting();  // to their clients, these have begun
    acceptor.close();
  }
};

HttpServer::HttpServer(const std::string& host, uint16_t port, const Limits& limits, BufferPool& pool)
    : state_(new State{limits, pool}) {
  state_->endpoint = resolve(state_->context, host, port);
}

HttpServer::~HttpServer() = default;

bool HttpServer::is_loopback() const { return state_->endpoint.address().is_loopback(); }

std::string HttpServer::listen() try {
  raise_descriptor_limit();
  std::signal(SIGPIPE, SIG_IGN);  // a reader of the log may leave
  state_->signals.add(SIGTERM);
  state_->signals.add(SIGINT);
  auto& acceptor = state_->acceptor;
  acceptor.open(state_->endpoint.protocol());
  acceptor.set_option(tcp::acceptor::reuse_address(true));
  acceptor.bind(state_->endpoint);
  acceptor.listen();
  acceptor.non_blocking(true);
  return url_of(acceptor.local_endpoint());
} catch (const boost::system::system_error& error) {
  fail("cannot listen on {}: {}", url_of(state_->endpoint), error.code().message());
}

void HttpServer::run(Handler& handler) {
  state_->site.emplace(Site{handler, state_->limits, state_->pool});
  state_->signals.async_wait(
      [this](boost::system::error_code /*error*/, int /*signal*/) { state_->begin_to_stop(); });
  state_->patrol();
  state_->context.run();
}

void HttpServer::stop() {
  boost::asio::post(state_->context, [this] { state_->begin_to_stop(); });
}

size_t HttpServer::connections() const { return state_->site->connections; }

}  // namespace axil::cli::serve
