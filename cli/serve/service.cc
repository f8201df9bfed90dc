#include "serve/service.h"

#include <algorithm>

#include "options/command.h"
#include "serve/wire/compression.h"
#include "serve/wire/documents.h"
#include "serve/wire/refusal.h"

namespace axil::cli::serve {
namespace {

void check_method(const RequestHead& head, const Route& route) {
  const bool is_inference = route.endpoint == Endpoint::Infer;
  if (is_inference ? head.method == "POST" : head.method == "GET" || head.method == "HEAD") {
    // Probes need no token, so they must not be a way to fill the buffers.
    if (!is_inference && head.content_length != 0) refuse(Fault::BadRequest, "a {} has no body", head.method);
    return;
  }
  const std::string_view allowed = is_inference ? "POST" : "GET, HEAD";
  throw Refusal(Fault::WrongMethod, str("this URL takes {}, not {}", allowed, head.method),
                str("Allow: {}\r\n", allowed));
}

}  // namespace

void Service::screen(const RequestHead& head, bool is_surplus) {
  const Route route = route_of(head.target);
  if (!route.is_probe()) {
    access_.admit(head);
    if (is_surplus)
      refuse(Fault::Unavailable, "the server has the {} connections of --max-connections",
             server_.connections());
  }
  if (route.endpoint == Endpoint::Unknown) {
    refuse(Fault::NotFound,
           "there is nothing at {}; requests go to /v2/models/NAME/infer, and /v2/models has the names",
           quote(head.target));
  }
  check_method(head, route);
  if (route.endpoint != Endpoint::Infer) return;
  check_encoding(head.content_encoding);
  loaded_at(route);
  model_at(route).scheduler().check_room();
}

std::optional<Response> Service::answer(const ExchangePtr& exchange) {
  const Route route = route_of(exchange->head.target);
  switch (route.endpoint) {
    case Endpoint::Infer: return model_at(route).scheduler().answer(exchange, loaded_at(route));
    case Endpoint::Live: return health("live", true);
    case Endpoint::Ready: return health("ready", is_ready());
    case Endpoint::ModelReady: return model_health(route.model, model_at(route).loaded() != nullptr);
    case Endpoint::ModelMetadata: return model_metadata(route.model, loaded_at(route)->description);
    case Endpoint::ModelConfig: return model_config(route.model, loaded_at(route)->description);
    case Endpoint::ModelList: return model_list(names());
    case Endpoint::ServerMetadata: return server_metadata(version());
    case Endpoint::Metrics: return metrics();
    case Endpoint::Unknown: break;
  }
  fail("a request was not screened");
}

void Service::tick() {
  for (ServedModel& served : models_) served.scheduler().tidy();
}

void Service::record(const RequestHead& head, int status, Seconds time) {
  ++responses_[status];
  const Route route = route_of(head.target);
  ServedModel* served = route.endpoint == Endpoint::Infer ? find(route) : nullptr;
  if (served != nullptr) served->metrics().count_request(status, time);
}

ServedModel* Service::find(const Route& route) const {
  const auto found = std::ranges::find(models_, route.model, &ServedModel::name);
  return found == models_.end() ? nullptr : &*found;
}

ServedModel& Service::model_at(const Route& route) const {
  ServedModel* served = find(route);
  if (served == nullptr)
    refuse(Fault::NotFound, "there is no model {}; /v2/models has the names", quote(route.model));
  if (route.version && route.version != kModelVersion) {
    refuse(Fault::NotFound, "model {} has only version {}, not {}", quote(route.model), kModelVersion,
           quote(*route.version));
  }
  return *served;
}

LoadedModelPtr Service::loaded_at(const Route& route) const {
  LoadedModelPtr loaded = model_at(route).loaded();
  if (!loaded) refuse(Fault::Unavailable, "model {} is still being loaded", quote(route.model));
  return loaded;
}

std::vector<std::string> Service::names() const {
  std::vector<std::string> names;
  for (const ServedModel& served : models_) names.push_back(served.name());
  return names;
}

bool Service::is_ready() const {
  return std::ranges::all_of(models_, [](const ServedModel& served) { return served.loaded() != nullptr; });
}

Response Service::metrics() const {
  Exposition out;
  for (ServedModel& served : models_)
    served.metrics().report(served.loaded() != nullptr, served.scheduler().queue_length(), out);
  for (const auto& [status, count] : responses_)
    out.counter("axil_http_responses_total", "Responses to any URL, by status.", str("code=\"{}\"", status),
                count);
  out.gauge("axil_connections", "Open connections.", "", server_.connections());
  out.gauge("axil_buffer_bytes", "Memory that bodies, inputs and responses hold.", "", pool_.used());
  return {.body = {out.text()}, .content_type = "text/plain; version=0.0.4; charset=utf-8"};
}

}  // namespace axil::cli::serve
