#include "fuzz/requests.h"

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "serve/wire/compression.h"
#include "serve/wire/documents.h"
#include "serve/wire/http.h"
#include "serve/wire/inference_response.h"
#include "serve/wire/refusal.h"
#include "serve/wire/route.h"

namespace axil::fuzz {
namespace {

using namespace cli::serve;

constexpr size_t kMaxBody = 100'000;

void require(bool promise) {
  if (!promise) std::abort();
}

Response echo(Body body, std::optional<uint64_t> json_length) {
  static const std::vector<Value> kOutputs = {{"x"}, {"y"}};
  const InferenceRequest request = decode_request(std::move(body), json_length, kOutputs);
  std::vector<Outputs::Entry> entries;
  for (const Value& output : kOutputs) {
    const auto input = request.inputs.find(output.name);
    entries.emplace_back(output.name, input == request.inputs.end() ? Datum() : input->second);
  }
  return encode_response("m", request, Outputs(std::move(entries)));
}

/// Whatever came, the response must be JSON, the fault must not be the server's, and no memory may stay
/// counted.
template <class Work>
bool is_answered(const Work& work) {
  BufferPool pool(10 * kMaxBody);
  Response response;
  try {
    response = work(pool);
  } catch (const std::exception& error) {
    response = error_response(error);
  }
  require(response.status != static_cast<int>(Fault::Internal));
  require(response.content_type != "application/json" || nlohmann::json::accept(response.body.bytes));
  require(pool.used() == response.body.lease.size());
  head_text(response, true);
  response.body.lease.resize(0);
  return response.status == 200;
}

}  // namespace

void exercise_inference(std::string_view json, std::string_view binary) {
  is_answered(
      [&](BufferPool& pool) { return echo({std::string(json).append(binary), Lease(pool)}, json.size()); });
}

void exercise_connection(std::string_view bytes) {
  const size_t piece = bytes.size() % 2 == 0 ? bytes.size() : 1 + bytes.size() % 61;
  const auto answer_next = [&](BufferPool& pool) {
    RequestReader reader(kMaxBody, pool);
    for (size_t arrived = 0; !reader.is_done();) {
      const bool has_all = arrived == bytes.size();
      arrived = std::min(arrived + piece, bytes.size());
      const size_t used = reader.feed(bytes.substr(0, arrived));
      if (has_all && used == 0 && !reader.is_done()) refuse(Fault::TooSlow, "no more comes");
      bytes.remove_prefix(used);
      arrived -= used;
    }
    const RequestHead& head = reader.head();
    if (route_of(head.target).endpoint != Endpoint::Infer) return health("live", true);
    check_encoding(head.content_encoding);
    Body body = reader.take_body();
    require(head.content_length.value_or(body.bytes.size()) == body.bytes.size());
    if (!head.content_encoding.empty()) body = decompressed(body, kMaxBody);
    return echo(std::move(body), head.json_length);
  };
  while (is_answered(answer_next)) {
  }
}

}  // namespace axil::fuzz
