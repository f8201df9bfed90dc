#include "system/signals.h"

#include <csignal>

#include "axil/interrupt.h"
#include "base/watch.h"

namespace axil::cli {
namespace {

volatile std::sig_atomic_t received = 0;

}  // namespace

void unwinding_on_signals(FunctionRef<void()> work) {
  struct sigaction note{};
  note.sa_handler = [](int signal) { received = signal; };
  note.sa_flags = SA_RESETHAND;
  for (const int signal : {SIGHUP, SIGINT, SIGTERM}) {
    struct sigaction before{};
    sigaction(signal, nullptr, &before);
    if (before.sa_handler != SIG_IGN) sigaction(signal, &note, nullptr);
  }
  try {
    watched({.cancelled = [] { return received != 0; }}, work);
  } catch (const Cancelled&) {
    std::raise(received);
    throw;
  }
}

}  // namespace axil::cli
