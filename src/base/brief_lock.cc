#include "base/brief_lock.h"

#include <pthread.h>

#include <array>
#include <cstdint>

#include "base/memory.h"

namespace axil {
namespace {

struct alignas(kAlignment) Stripe {
  std::mutex mutex;
};

// A prime, so that aligned addresses spread over all of them.
constinit std::array<Stripe, 37> stripes;

void lock_all() {
  for (Stripe& stripe : stripes) stripe.mutex.lock();
}

void unlock_all() {
  for (Stripe& stripe : stripes) stripe.mutex.unlock();
}

[[maybe_unused]] const int kRegistered = pthread_atfork(lock_all, unlock_all, unlock_all);

}  // namespace

std::unique_lock<std::mutex> brief_lock(const void* object) {
  return std::unique_lock(stripes[reinterpret_cast<uintptr_t>(object) % stripes.size()].mutex);
}

}  // namespace axil
