#include "serve/wire/route.h"

#include <algorithm>
#include <charconv>

namespace axil::cli::serve {
namespace {

/// A percent sign that starts no escape stands for itself.
std::string percent_decoded(std::string_view text) {
  std::string decoded;
  while (!text.empty()) {
    const std::string_view digits = text.substr(1, 2);
    uint8_t byte = 0;
    const bool is_escape = text[0] == '%' && digits.size() == 2 &&
                           std::from_chars(digits.begin(), digits.end(), byte, 16).ptr == digits.end();
    decoded += is_escape ? static_cast<char>(byte) : text[0];
    text.remove_prefix(is_escape ? 3 : 1);
  }
  return decoded;
}

bool take_prefix(std::string_view& path, std::string_view prefix) {
  if (!path.starts_with(prefix)) return false;
  path.remove_prefix(prefix.size());
  return true;
}

std::string take_segment(std::string_view& path) {
  const std::string_view segment = path.substr(0, path.find('/'));
  path.remove_prefix(segment.size());
  return percent_decoded(segment);
}

Endpoint server_endpoint(std::string_view path) {
  if (path == "/v2/health/live") return Endpoint::Live;
  if (path == "/v2/health/ready") return Endpoint::Ready;
  if (path == "/v2/models") return Endpoint::ModelList;
  if (path == "/v2") return Endpoint::ServerMetadata;
  return path == "/metrics" ? Endpoint::Metrics : Endpoint::Unknown;
}

Endpoint model_endpoint(std::string_view ending) {
  if (ending == "/infer") return Endpoint::Infer;
  if (ending == "/ready") return Endpoint::ModelReady;
  if (ending == "/config") return Endpoint::ModelConfig;
  return ending.empty() ? Endpoint::ModelMetadata : Endpoint::Unknown;
}

}  // namespace

Route route_of(std::string_view target) {
  std::string_view path = target.substr(0, target.find('?'));
  if (take_prefix(path, "http://")) take_segment(path);  // the form that is meant for proxies
  if (path.ends_with('/')) path.remove_suffix(1);
  if (!take_prefix(path, "/v2/models/")) return {server_endpoint(path)};

  Route route;
  route.model = take_segment(path);
  if (take_prefix(path, "/versions/")) route.version = take_segment(path);
  route.endpoint = model_endpoint(path);
  return route;
}

}  // namespace axil::cli::serve
