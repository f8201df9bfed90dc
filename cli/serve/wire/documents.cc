#include "serve/wire/documents.h"

#include <nlohmann/json.hpp>

#include "serve/wire/datatypes.h"
#include "serve/wire/refusal.h"
#include "serve/wire/route.h"

namespace axil::cli::serve {
namespace {

using Document = nlohmann::ordered_json;

constexpr std::string_view kPlatform = "axil";

std::string text_of(const Document& document) {
  return document.dump(-1, ' ', false, Document::error_handler_t::replace);
}

Response response_with(const Document& document, int status = 200) { return {status, {text_of(document)}}; }

int health_status(bool is_well) { return is_well ? 200 : static_cast<int>(Fault::Unavailable); }

/// A free size is -1. The protocol cannot say that even the rank is free.
Shape declared_shape(const Value& value) {
  if (!value.shape) return {-1};
  Shape shape;
  for (const Dim& dim : *value.shape) shape.push_back(dim.is_constant() ? dim.value() : -1);
  return shape;
}

Document tensor_metadata(const std::vector<Value>& values) {
  Document list = Document::array();
  for (const Value& value : values) {
    list.push_back({{"name", value.name},
                    {"datatype", datatype_of(value.dtype).value_or("")},
                    {"shape", declared_shape(value)}});
  }
  return list;
}

Document tensor_configs(const std::vector<Value>& values) {
  Document list = Document::array();
  for (const Value& value : values) {
    const std::string_view type =
        value.dtype == DType::String ? "STRING" : datatype_of(value.dtype).value_or("");
    list.push_back(
        {{"name", value.name}, {"data_type", str("TYPE_{}", type)}, {"dims", declared_shape(value)}});
  }
  return list;
}

Refusal as_refusal(const std::exception& thrown) {
  if (const auto* refusal = dynamic_cast<const Refusal*>(&thrown)) return *refusal;
  if (dynamic_cast<const std::bad_alloc*>(&thrown) != nullptr) return {Fault::Unavailable, "out of memory"};
  const auto* error = dynamic_cast<const Error*>(&thrown);
  switch (error != nullptr ? error->kind() : ErrorKind::Other) {
    case ErrorKind::Input:
    case ErrorKind::Unsupported: return {Fault::BadRequest, thrown.what()};
    case ErrorKind::MemoryLimit: return {Fault::TooLarge, thrown.what()};
    case ErrorKind::Cancelled: return {Fault::Unavailable, thrown.what()};
    default: return {Fault::Internal, thrown.what()};
  }
}

}  // namespace

std::string json_string(std::string_view text) { return text_of(text); }

std::string exact_json_string(std::string_view text) try {
  return Document(text).dump();
} catch (const Document::type_error&) {
  refuse(Fault::BadRequest, "an output has bytes that are not UTF-8, so ask for it as binary_data");
}

Response server_metadata(std::string_view version) {
  const Document extensions = Document::array({"binary_tensor_data", "model_configuration"});
  return response_with({{"name", kPlatform}, {"version", version}, {"extensions", extensions}});
}

Response model_list(const std::vector<std::string>& names) { return response_with({{"models", names}}); }

Response model_metadata(const std::string& name, const ModelDescription& model) {
  return response_with({{"name", name},
                        {"versions", Document::array({kModelVersion})},
                        {"platform", kPlatform},
                        {"inputs", tensor_metadata(model.inputs)},
                        {"outputs", tensor_metadata(model.outputs)}});
}

Response model_config(const std::string& name, const ModelDescription& model) {
  // To Triton, a max_batch_size of 0 means that `dims` are whole shapes.
  return response_with({{"name", name},
                        {"platform", kPlatform},
                        {"backend", kPlatform},
                        {"max_batch_size", 0},
                        {"input", tensor_configs(model.inputs)},
                        {"output", tensor_configs(model.outputs)}});
}

Response health(std::string_view question, bool answer) {
  return response_with({{question, answer}}, health_status(answer));
}

Response model_health(const std::string& name, bool is_ready) {
  return response_with({{"name", name}, {"ready", is_ready}}, health_status(is_ready));
}

Response error_response(const std::exception& error) {
  const Refusal refusal = as_refusal(error);
  Response response = response_with({{"error", refusal.what()}}, static_cast<int>(refusal.fault()));
  response.headers = refusal.headers();
  if (refusal.fault() == Fault::TooMany || refusal.fault() == Fault::Unavailable)
    response.headers += "Retry-After: 1\r\n";
  return response;
}

}  // namespace axil::cli::serve
