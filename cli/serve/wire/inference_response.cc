#include "serve/wire/inference_response.h"

#include <algorithm>

#include "base/error.h"
#include "serve/wire/datatypes.h"
#include "serve/wire/documents.h"
#include "serve/wire/elements.h"
#include "serve/wire/route.h"

namespace axil::cli::serve {
namespace {

struct OutputToSend {
  const Tensor* tensor;
  bool is_binary;
  std::string opening;  ///< Its JSON object, up to the elements or the closing brace.
};

OutputToSend prepare_output(const RequestedOutput& requested, const Tensor& tensor) {
  const std::optional<std::string_view> datatype = datatype_of(tensor.dtype());
  if (!datatype) fail("output {} is {}, which the protocol lacks", quote(requested.name), tensor.dtype());
  std::string opening = str(R"({{"name":{},"datatype":"{}","shape":{},)", json_string(requested.name),
                            *datatype, tensor.shape());
  opening += requested.is_binary ? str(R"("parameters":{{"binary_data_size":{}}})", binary_size(tensor))
                                 : R"("data":)";
  return {&tensor, requested.is_binary, std::move(opening)};
}

size_t size_bound(const OutputToSend& output) {
  const size_t elements = output.is_binary ? binary_size(*output.tensor) : json_size_bound(*output.tensor);
  return output.opening.size() + elements + std::size("},");
}

}  // namespace

Response encode_response(const std::string& model_name, const InferenceRequest& request,
                         const Outputs& outputs) {
  Response response{.body = {{}, request.lease.sibling()}};
  std::string& text = response.body.bytes;
  text = str(R"({{"model_name":{},"model_version":"{}",)", json_string(model_name), kModelVersion);
  if (request.id) text += str(R"("id":{},)", json_string(*request.id));
  text += R"("outputs":[)";

  std::vector<OutputToSend> chosen;
  size_t bound = text.size() + std::size("]}");
  for (const RequestedOutput& requested : request.outputs) {
    const Datum& datum = std::ranges::find(outputs, requested.name, &Outputs::Entry::first)->second;
    if (datum.is_absent()) continue;
    chosen.push_back(prepare_output(requested, datum.tensor()));
    bound += size_bound(chosen.back());
  }
  response.body.lease.resize(bound);
  text.reserve(bound);

  for (const OutputToSend& output : chosen) {
    if (&output != &chosen.front()) text += ',';
    text += output.opening;
    if (!output.is_binary) append_json(*output.tensor, text);
    text += '}';
  }
  text += "]}";
  if (std::ranges::any_of(chosen, &OutputToSend::is_binary)) {
    response.content_type = "application/octet-stream";
    response.headers = str("Inference-Header-Content-Length: {}\r\n", text.size());
  }
  for (const OutputToSend& output : chosen) {
    if (output.is_binary) append_binary(*output.tensor, text);
  }
  response.body.lease.resize(text.size());
  return response;
}

}  // namespace axil::cli::serve
