#include "axil/session.h"

#include <algorithm>
#include <atomic>

#include "api/execution.h"
#include "api/inputs.h"
#include "api/session/carried.h"
#include "api/session/pairs.h"
#include "api/session/turn.h"

namespace axil {
namespace api {

/// What all copies of a session share.
struct Wiring {
  std::shared_ptr<const Model::State> model;
  StatePairs pairs;
  std::vector<Carried> carried;
  std::vector<Value> inputs;
  std::vector<Value> outputs;
  // Where those are among the model's.
  std::vector<size_t> input_places;
  std::vector<size_t> output_places;
  std::optional<size_t> branch_flag;
};

}  // namespace api

using api::Carried;
using api::Wiring;

namespace {

std::shared_ptr<const Wiring> wire(std::shared_ptr<const Model::State> model, StatePairs pairs) {
  auto wiring = std::make_shared<Wiring>();
  wiring->carried = api::describe_carried(model->program->graph(), pairs);
  for (size_t i = 0; i < model->inputs.size(); ++i) {
    if (std::ranges::count(wiring->carried, i, &Carried::input) > 0) continue;
    Value& input = wiring->inputs.emplace_back(model->inputs[i]);
    wiring->input_places.push_back(i);
    if (input.name != api::kBranchFlag || input.dtype != DType::Bool) continue;
    input.optional = true;
    wiring->branch_flag = i;
  }
  for (size_t i = 0; i < model->outputs.size(); ++i) {
    if (pairs.contains(model->outputs[i].name)) continue;
    wiring->outputs.push_back(model->outputs[i]);
    wiring->output_places.push_back(i);
  }
  wiring->model = std::move(model);
  wiring->pairs = std::move(pairs);
  return wiring;
}

int64_t batch_size_of(const Wiring& wiring, std::span<const Datum> inputs) {
  for (const size_t place : wiring.input_places) {
    if (!inputs[place].is_tensor() || place == wiring.branch_flag) continue;
    const int axis = wiring.model->inputs[place].layout.batch_axis().value_or(0);
    if (axis < inputs[place].tensor().rank()) return inputs[place].tensor().dim(axis);
  }
  return 1;
}

}  // namespace

struct Session::State {
  std::shared_ptr<const Wiring> wiring;
  std::vector<runtime::Cache> caches;  ///< For each carried tensor. Undefined before the first run.
  mutable std::atomic_flag busy;

  const std::string& name_of(size_t index) const {
    return wiring->model->inputs[wiring->carried[index].input].name;
  }

  bool has_past() const {
    const auto is_filled = [](const runtime::Cache& cache) {
      return cache.content.defined() && cache.content.size() > 0;
    };
    return std::ranges::any_of(caches, is_filled);
  }

  /// All the inputs of the model, in its order.
  std::vector<Datum> feed(const Inputs& given) const {
    for (const auto& [name, datum] : given) {
      const bool is_state = std::ranges::count(wiring->inputs, name, &Value::name) == 0 &&
                            std::ranges::count(wiring->model->inputs, name, &Value::name) > 0;
      check(!is_state, "input {} is state, which the session feeds itself", quote(name));
    }
    std::vector<Datum> own = api::in_order(wiring->inputs, given);
    std::vector<Datum> all(wiring->model->inputs.size());
    for (size_t i = 0; i < own.size(); ++i) all[wiring->input_places[i]] = std::move(own[i]);
    if (const auto place = wiring->branch_flag; place && all[*place].is_absent()) {
      const Shape ones(wiring->model->inputs[*place].shape.value_or(Dims{1}).size(), 1);
      all[*place] = Tensor::scalar(has_past()).reshape(ones);
    }

    for (size_t i = 0; i < caches.size(); ++i) {
      if (caches[i].content.defined()) all[wiring->carried[i].input] = caches[i].content;
    }
    std::optional<api::InitialShapes> initial;
    for (const Carried& carried : wiring->carried) {
      if (!all[carried.input].is_absent()) continue;
      if (!initial) initial.emplace(wiring->model->program->graph(), all, batch_size_of(*wiring, all));
      all[carried.input] = Tensor::zeros(wiring->model->inputs[carried.input].dtype, initial->of(carried));
    }
    return all;
  }

  runtime::Cache successor(size_t index, const Datum& result) const {
    const runtime::Cache& cache = caches[index];
    const Tensor& next = result.tensor();
    if (cache.storage.defined()) {
      const bool grew_in_place =
          next.bytes() == cache.storage.bytes() && next.strides() == cache.storage.strides();
      if (grew_in_place) return {next, cache.storage};
      if (wiring->carried[index].kind == Carried::Kind::Settled && next.size() == 0) return cache;
    }
    return runtime::Cache::of(api::unshared(next).dense());
  }

  Outputs step(const Inputs& given) {
    std::vector<Datum> inputs = feed(given);
    runtime::CacheLoan loan(caches);
    const std::vector<Datum> results = api::execute(*wiring->model, std::move(inputs), nullptr, &loan);

    std::vector<Outputs::Entry> entries;
    for (size_t i = 0; i < wiring->outputs.size(); ++i) {
      const Value& output = wiring->outputs[i];
      entries.emplace_back(output.name, api::as_output(output, results[wiring->output_places[i]]));
    }
    std::vector<runtime::Cache> next;
    next.reserve(caches.size());
    for (size_t i = 0; i < caches.size(); ++i)
      next.push_back(successor(i, results[wiring->carried[i].output]));
    // Nothing can fail from here on.
    loan.commit();
    caches = std::move(next);
    return Outputs(std::move(entries));
  }

  void check_truncation(int64_t length) const {
    check(length >= 0, "a length cannot be {}", length);
    for (size_t i = 0; i < caches.size(); ++i) {
      const Carried& carried = wiring->carried[i];
      check(carried.kind != Carried::Kind::Recurrent,
            "state {} does not keep its earlier positions, so it cannot be truncated; keep a copy() instead",
            quote(name_of(i)));
      if (carried.kind == Carried::Kind::Settled) continue;
      const int64_t held = caches[i].content.defined() ? caches[i].content.dim(*carried.axis) : 0;
      check(length <= held, "cannot keep {} positions of {}, which has {}", length, quote(name_of(i)), held);
    }
  }
};

StatePairs Model::state_pairs() const { return api::pairs_by_name(inputs(), outputs()); }

StatePairs Graph::state_pairs() const { return api::pairs_by_name(inputs(), outputs()); }

Session Model::session(const std::optional<StatePairs>& state) const {
  return classified(ErrorKind::Input, [&] {
    StatePairs pairs = state ? *state : state_pairs();
    check(state || !pairs.empty(),
          "no output is named as the next value of an input, so say which are state, as {{output: input}}");
    api::check_pairs(pairs, inputs(), outputs());
    auto session = std::make_unique<Session::State>();
    session->caches.resize(pairs.size());
    session->wiring = wire(state_, std::move(pairs));
    return Session(std::move(session));
  });
}

Session::Session(std::unique_ptr<State> state) : state_(std::move(state)) {}
Session::Session(Session&& other) noexcept = default;
Session& Session::operator=(Session&& other) noexcept = default;
Session::~Session() = default;

const std::vector<Value>& Session::inputs() const { return state_->wiring->inputs; }

const std::vector<Value>& Session::outputs() const { return state_->wiring->outputs; }

const StatePairs& Session::pairs() const { return state_->wiring->pairs; }

Outputs Session::run(const Inputs& inputs, const Interrupt& interrupt) {
  const api::Turn turn(state_->busy, "session");
  std::optional<Outputs> outputs;
  api::as_a_run(*state_->wiring->model, interrupt, [&] { outputs = state_->step(inputs); });
  return *std::move(outputs);
}

Inputs Session::state() const {
  const api::Turn turn(state_->busy, "session");
  Inputs copies;
  for (size_t i = 0; i < state_->caches.size(); ++i) {
    const Tensor& content = state_->caches[i].content;
    if (content.defined()) copies.emplace(state_->name_of(i), content.clone());
  }
  return copies;
}

void Session::set_state(const Inputs& state) {
  const api::Turn turn(state_->busy, "session");
  classified(ErrorKind::Input, [&] {
    const Model::State& model = *state_->wiring->model;
    std::vector<runtime::Cache> caches = state_->caches;
    for (const auto& [name, datum] : api::arranged(model.inputs, state)) {
      const auto input = std::ranges::find(model.inputs, name, &Value::name);
      const std::vector<Carried>& carried = state_->wiring->carried;
      const auto place = std::ranges::find(carried, input - model.inputs.begin(), &Carried::input);
      check(place != carried.end(), "input {} is not state", quote(name));
      api::check_fits(model, *input, datum);
      caches[place - carried.begin()] = runtime::Cache::of(datum.tensor().clone());
    }
    state_->caches = std::move(caches);
  });
}

void Session::reset() {
  const api::Turn turn(state_->busy, "session");
  std::ranges::fill(state_->caches, runtime::Cache());
}

Session Session::copy() const {
  const api::Turn turn(state_->busy, "session");
  auto twin = std::make_unique<State>();
  twin->wiring = state_->wiring;
  for (const auto& [content, storage] : state_->caches)
    twin->caches.push_back(content.defined() ? runtime::Cache::of(content.clone()) : runtime::Cache());
  return Session(std::move(twin));
}

bool Session::can_truncate() const {
  return std::ranges::count(state_->wiring->carried, Carried::Kind::Recurrent, &Carried::kind) == 0;
}

void Session::truncate(int64_t length) {
  if (length == 0) return reset();
  const api::Turn turn(state_->busy, "session");
  classified(ErrorKind::Input, [&] { state_->check_truncation(length); });
  for (size_t i = 0; i < state_->caches.size(); ++i) {
    const Carried& carried = state_->wiring->carried[i];
    Tensor& content = state_->caches[i].content;
    if (carried.kind == Carried::Kind::Growing) content = content.slice(*carried.axis, 0, length);
    if (carried.kind != Carried::Kind::Addressed) continue;
    const Tensor rest = content.slice(*carried.axis, length, content.dim(*carried.axis) - length);
    rest.copy_from(Tensor::zeros(rest.dtype(), {}).broadcast_to(rest.shape()));
  }
}

}  // namespace axil
