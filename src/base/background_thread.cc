#include "base/background_thread.h"

#include <pthread.h>

#include <csignal>
#include <exception>
#include <thread>
#include <utility>

namespace axil {

bool start_background_thread(std::function<void()> work) noexcept {
  // A new thread inherits this mask.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  bool has_started = true;
  try {
    std::thread(std::move(work)).detach();
  } catch (const std::exception&) {
    has_started = false;
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return has_started;
}

}  // namespace axil
