// What stands between the sockets and the models.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>

#include "serve/limits.h"
#include "serve/wire/message.h"

namespace axil::cli::serve {

/// A request that has arrived whole, and the way back to its client.
struct Exchange {
  RequestHead head;
  Body body;
  /// Any thread may call it.
  std::function<void(Response)> reply;
  /// Set once nobody waits for the reply: the client has gone, or has been told that the time is up.
  std::atomic<bool> is_abandoned = false;
};

using ExchangePtr = std::shared_ptr<Exchange>;

/// The network's one thread calls these, so they must be quick. What they throw becomes the response.
class Handler {
 public:
  virtual ~Handler() = default;

  /// Refuses what it can before the body is read. `is_surplus` is for a connection past the limit.
  virtual void screen(const RequestHead& head, bool is_surplus) = 0;
  /// Nothing if the response will come through `reply`.
  virtual std::optional<Response> answer(const ExchangePtr& exchange) = 0;
  /// Called many times a second, for what depends on time alone.
  virtual void tick() = 0;
  /// Learns how each request has ended.
  virtual void record(const RequestHead& head, int status, Seconds time) = 0;
};

}  // namespace axil::cli::serve
