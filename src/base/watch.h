// Stopping work that takes too long.
#pragma once

#include <optional>

#include "base/function_ref.h"

namespace axil {

struct Interrupt;

/// Unwinds to the watched() call whose time is up or that is cancelled, if there is one. It takes a few
/// nanoseconds, and belongs in each loop whose length the memory that it works on does not bound.
void checkpoint();

/// Runs `work`, and throws Cancelled if a checkpoint in it finds that `interrupt` says so. Calls may nest.
void watched(const Interrupt& interrupt, FunctionRef<void()> work);

/// The same for work that has a result.
template <class Work, class Result = std::invoke_result_t<Work>>
  requires(!std::is_void_v<Result>)
Result watched(const Interrupt& interrupt, const Work& work) {
  std::optional<Result> result;
  watched(interrupt, [&] { result.emplace(work()); });
  return *std::move(result);
}

/// Whether this thread is inside an Interrupt's callback, and so in the middle of other work.
bool is_in_callback();

class Watch;

/// The innermost watch of this thread, or null. The pool's workers take their caller's.
Watch*& current_watch();
/// Does what a checkpoint does, short of unwinding, for a thread that has to wait for others first.
void poll_watches() noexcept;

}  // namespace axil
