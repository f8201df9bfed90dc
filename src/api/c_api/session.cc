#include "axil/c/session.h"

#include "api/c_api/handles.h"
#include "axil/session.h"

using namespace axil;
using namespace axil::c_api;

struct axil_session {
  explicit axil_session(Session made)
      : session(std::move(made)),
        inputs(to_handles(session.inputs())),
        outputs(to_handles(session.outputs())) {
    for (const auto& [output, input] : session.pairs()) pairs.push_back({output.c_str(), input.c_str()});
  }

  Session session;
  std::vector<axil_value> inputs;
  std::vector<axil_value> outputs;
  std::vector<axil_state_pair> pairs;  ///< These point into `session`.
};

namespace {

std::optional<StatePairs> to_state_pairs(const axil_state_pair* pairs, size_t count) {
  if (pairs == nullptr && count == 0) return std::nullopt;
  StatePairs inputs_by_output;
  for (const auto& [output, input] : given(pairs, count, "pairs")) {
    const bool is_new = inputs_by_output.emplace(given(output, "output"), given(input, "input")).second;
    if (!is_new) throw InputError(str("output {} is in two pairs", quote(output)));
  }
  return inputs_by_output;
}

}  // namespace

axil_error* axil_session_create(const axil_model* model, const axil_state_pair* pairs, size_t count,
                                axil_session** session) {
  return create(session, [&] { return given(model, "model")->model.session(to_state_pairs(pairs, count)); });
}

axil_error* axil_session_copy(const axil_session* session, axil_session** copy) {
  return create(copy, [&] { return given(session, "session")->session.copy(); });
}

void axil_session_free(axil_session* session) { delete session; }

const axil_value* axil_session_input(const axil_session* session, size_t index) {
  return item_at(session->inputs, index);
}

const axil_value* axil_session_output(const axil_session* session, size_t index) {
  return item_at(session->outputs, index);
}

const axil_state_pair* axil_session_pair(const axil_session* session, size_t index) {
  return item_at(session->pairs, index);
}

axil_error* axil_session_run(axil_session* session, const char* const* names, axil_tensor* const* inputs,
                             size_t count, const axil_options* options, axil_list** outputs) {
  return create(outputs, [&] {
    Session& running = given(session, "session")->session;
    const Interrupt interrupt = or_defaults(options).interrupt();
    return to_arrays(running.run(to_inputs(running.inputs(), names, inputs, count), interrupt));
  });
}

axil_error* axil_session_state(const axil_session* session, axil_list** state) {
  return create(state, [&] {
    const Inputs parts = given(session, "session")->session.state();
    return to_arrays(Outputs({parts.begin(), parts.end()}));
  });
}

axil_error* axil_session_set_state(axil_session* session, const char* const* names, axil_tensor* const* state,
                                   size_t count) {
  return guarded([&] { given(session, "session")->session.set_state(to_inputs({}, names, state, count)); });
}

axil_error* axil_session_reset(axil_session* session) {
  return guarded([&] { given(session, "session")->session.reset(); });
}

axil_error* axil_session_truncate(axil_session* session, int64_t length) {
  return guarded([&] { given(session, "session")->session.truncate(length); });
}
