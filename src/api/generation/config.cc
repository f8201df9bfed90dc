#include "api/generation/config.h"

#include <nlohmann/json.hpp>

#include "arrays/json.h"

namespace axil::api {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

/// Hands a JSON file to `use`, if it exists.
bool with_json(const fs::path& path, FunctionRef<void(const Json&)> use) {
  if (!fs::exists(path)) return false;
  try {
    scan_json(*Source::open(path), [&](std::string_view text) { use(Json::parse(text)); });
  } catch (const Json::exception& error) {
    fail("{} is not a valid configuration: {}", quote(path.string()), json_complaint(error));
  }
  return true;
}

template <class T>
void take(const Json& object, const char* key, std::optional<T>& setting) {
  if (object.contains(key) && !object[key].is_null()) setting = object[key].get<T>();
}

void take_stop_tokens(const Json& object, GenerateOptions& options) {
  const Json tokens = object.value("eos_token_id", Json());
  if (tokens.is_null()) return;
  options.stop = tokens.is_array() ? tokens.get<std::vector<int64_t>>() : std::vector{tokens.get<int64_t>()};
}

void take_sampling(const Json& object, GenerateOptions& options) {
  take(object, "repetition_penalty", options.repetition_penalty);
  std::optional<bool> samples;
  take(object, "do_sample", samples);
  if (samples != true) return;
  options.temperature = 1;
  take(object, "temperature", options.temperature);
  take(object, "top_k", options.top_k);
  take(object, "top_p", options.top_p);
}

void take_genai_config(const Json& file, DecoderConfig& config) {
  const Json& model = file.at("model");
  const Json& decoder = model.at("decoder");
  if (config.model.empty()) {
    const fs::path name = decoder.value("filename", "model.onnx");
    check(name == name.filename(), "genai_config.json names the file {}, which is not in its folder",
          quote(name.string()));
    config.model = config.folder / name;
  }
  const Json inputs = decoder.value("inputs", Json::object());
  DecoderNames& names = config.names;
  for (std::string* name : {&names.tokens, &names.mask, &names.positions}) *name = inputs.value(*name, *name);
  names.logits = decoder.value("outputs", Json::object()).value("logits", names.logits);
  take(model, "context_length", config.context_length);
  // GenAI's configuration leaves this to the model's type.
  const std::string type = model.value("type", "");
  if (type == "phi3" || type == "phimoe" || type == "phi3small")
    config.short_context = type == "phi3small" ? 8192 : 4096;
  take_stop_tokens(model, config.defaults);
  take_sampling(file.value("search", Json::object()), config.defaults);
}

void take_hub_config(DecoderConfig& config) {
  with_json(config.folder / "config.json", [&](const Json& file) {
    take(file, "n_positions", config.context_length);
    take(file, "max_position_embeddings", config.context_length);
    for (const char* key : {"rope_scaling", "rope_parameters"}) {
      if (!file.contains(key) || !file[key].contains("long_factor")) continue;
      take(file[key], "original_max_position_embeddings", config.short_context);
      take(file, "original_max_position_embeddings", config.short_context);
    }
    take_stop_tokens(file, config.defaults);
  });
  with_json(config.folder / "generation_config.json", [&](const Json& file) {
    take_stop_tokens(file, config.defaults);
    take_sampling(file, config.defaults);
    take(file, "max_new_tokens", config.defaults.max_tokens);
  });
}

fs::path find_model(const fs::path& folder) {
  for (const fs::path& place : {folder, folder / "onnx"}) {
    for (const char* name : {"decoder_model_merged.onnx", "model.onnx"}) {
      if (fs::exists(place / name)) return place / name;
    }
  }
  fail("{} holds no decoder: it has no genai_config.json, model.onnx or decoder_model_merged.onnx",
       quote(folder.string()));
}

/// The hub keeps its models in `onnx`, below their configuration.
fs::path folder_of(const fs::path& model) {
  const fs::path folder = fs::absolute(model).parent_path();
  const bool has_config = fs::exists(folder / "genai_config.json") || fs::exists(folder / "config.json");
  return !has_config && folder.filename() == "onnx" ? folder.parent_path() : folder;
}

}  // namespace

DecoderConfig read_decoder_config(const fs::path& path) try {
  check(fs::exists(path), "there is no folder or file {}", quote(path.string()));
  DecoderConfig config;
  config.folder = fs::is_directory(path) ? fs::absolute(path) : folder_of(path);
  if (!fs::is_directory(path)) config.model = path;
  const bool is_genai = with_json(config.folder / "genai_config.json",
                                  [&](const Json& file) { take_genai_config(file, config); });
  if (!is_genai) take_hub_config(config);
  if (config.model.empty()) config.model = find_model(config.folder);
  return config;
} catch (const fs::filesystem_error& error) {
  fail("cannot read {}: {}", quote(error.path1().string()), error.code().message());
}

}  // namespace axil::api
