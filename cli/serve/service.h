#pragma once

#include <map>

#include "serve/access.h"
#include "serve/models/served_model.h"
#include "serve/network/server.h"
#include "serve/wire/route.h"

namespace axil::cli::serve {

/// Answers the URLs of the Open Inference Protocol, and /metrics.
class Service : public Handler {
 public:
  Service(ServedModels& models, Access access, const HttpServer& server, const BufferPool& pool)
      : models_(models), access_(std::move(access)), server_(server), pool_(pool) {}

  void screen(const RequestHead& head, bool is_surplus) override;
  std::optional<Response> answer(const ExchangePtr& exchange) override;
  void tick() override;
  void record(const RequestHead& head, int status, Seconds time) override;

 private:
  ServedModel* find(const Route& route) const;
  /// These throw a Refusal if there is none.
  ServedModel& model_at(const Route& route) const;
  LoadedModelPtr loaded_at(const Route& route) const;

  std::vector<std::string> names() const;
  bool is_ready() const;
  Response metrics() const;

  ServedModels& models_;
  Access access_;
  const HttpServer& server_;
  const BufferPool& pool_;
  std::map<int, uint64_t> responses_;  // by status
};

}  // namespace axil::cli::serve
