#pragma once

#include <stop_token>
#include <string>

#include "serve/models/served_model.h"

namespace axil::cli::serve {

/// Loads the models, says on stderr that they are ready at `url`, and then reloads each whose files change,
/// until it is asked to stop. Throws if a model cannot be loaded the first time.
void keep_loaded(ServedModels& models, const LoadOptions& options, const std::string& url,
                 const std::stop_token& stop);

}  // namespace axil::cli::serve
