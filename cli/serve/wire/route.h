// The URLs of the Open Inference Protocol.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace axil::cli::serve {

/// The one version that every model has, also after a reload, so that a URL that names it keeps working.
inline constexpr std::string_view kModelVersion = "1";

enum class Endpoint : uint8_t {
  Unknown,
  Live,
  Ready,
  Metrics,
  ServerMetadata,
  ModelList,
  ModelMetadata,
  ModelConfig,
  ModelReady,
  Infer,
};

struct Route {
  Endpoint endpoint = Endpoint::Unknown;
  /// Decoded. It is only ever compared with the names of the models, and never taken for a path.
  std::string model;
  std::optional<std::string> version;

  bool is_probe() const {
    return endpoint == Endpoint::Live || endpoint == Endpoint::Ready || endpoint == Endpoint::ModelReady;
  }
};

Route route_of(std::string_view target);

}  // namespace axil::cli::serve
