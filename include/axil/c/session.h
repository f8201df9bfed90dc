// A model together with the state that it carries from run to run. See axil/session.h.
#pragma once

#include "axil/c/model.h"

// NOLINTBEGIN(modernize-*)
AXIL_BEGIN_C

/// It serves one thread at a time, and refuses a second.
typedef struct axil_session axil_session;

/// An output that is state, and the input that it feeds in the next run.
typedef struct axil_state_pair {
  const char* output;
  const char* input;
} axil_state_pair;

/// If `pairs` is null, they are those that the names show, as `h_out` and `h`. The state starts as zeros, and
/// a cache as empty. The session shares the model's weights, and may outlive it.
axil_error* axil_session_create(const axil_model* model, const axil_state_pair* pairs, size_t count,
                                axil_session** session);
/// A session with the same state, which goes its own way from here.
axil_error* axil_session_copy(const axil_session* session, axil_session** copy);
void axil_session_free(axil_session* session);

/// These give null past the last one. The inputs and outputs are the model's, without the state.
const axil_value* axil_session_input(const axil_session* session, size_t index);
const axil_value* axil_session_output(const axil_session* session, size_t index);
const axil_state_pair* axil_session_pair(const axil_session* session, size_t index);

/// As axil_model_run_with. A run that fails or is cancelled leaves the state as it was.
axil_error* axil_session_run(axil_session* session, const char* const* names, axil_tensor* const* inputs,
                             size_t count, const axil_options* options, axil_list** outputs);

/// A copy of the state, by the names of its inputs. What has been neither run nor set is left out.
axil_error* axil_session_state(const axil_session* session, axil_list** state);
/// Replaces the parts that are named with copies of these tensors.
axil_error* axil_session_set_state(axil_session* session, const char* const* names, axil_tensor* const* state,
                                   size_t count);
/// Back to the start.
axil_error* axil_session_reset(axil_session* session);
/// Keeps the first `length` positions of each cache. Fails if any state cannot be taken back like that.
axil_error* axil_session_truncate(axil_session* session, int64_t length);

AXIL_END_C
// NOLINTEND(modernize-*)
