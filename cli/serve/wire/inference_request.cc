#include "serve/wire/inference_request.h"

#include <simdjson.h>

#include <algorithm>
#include <span>

#include "base/error.h"
#include "base/text.h"
#include "serve/wire/datatypes.h"
#include "serve/wire/elements.h"

namespace axil::cli::serve {
namespace {

// The On-Demand parser shows numbers as text. So they go straight into a tensor, and may be NaN or Infinity,
// which Python writes although JSON has neither.
namespace json = simdjson::ondemand;

static_assert(Body::kPadding >= simdjson::SIMDJSON_PADDING);

void check_json(simdjson::error_code error) {
  if (error != simdjson::SUCCESS) fail("the body is not valid JSON: {}", simdjson::error_message(error));
}

template <class T>
T valid(simdjson::simdjson_result<T> result) {
  check_json(result.error());
  return std::move(result).value_unsafe();
}

/// `rule` says what it must be, for a value of another type.
template <class T>
T expect(simdjson::simdjson_result<T> result, std::string_view rule) {
  const simdjson::error_code error = result.error();
  check(error != simdjson::INCORRECT_TYPE && error != simdjson::NUMBER_ERROR, "{}", rule);
  return valid(std::move(result));
}

/// The text of a number, string or literal. For a list or an object, its first character.
std::string_view token_of(json::value& value) { return trim(value.raw_json_token()); }

/// Leaves out members that are null, as many clients write those that are not set.
template <class Visit>
void for_each_member(json::object object, const Visit& visit) {
  for (auto member : object) {
    json::field field = valid(member);
    if (token_of(field.value()) != "null") visit(field.key(), field.value());
  }
}

template <class Visit>
void for_each_parameter(json::value& parameters, const Visit& visit) {
  const auto screen = [&](json::raw_json_string key, json::value& value) {
    // To ignore one of these would be to answer another question than was asked.
    for (const std::string_view extension : {"classification", "sequence_id", "shared_memory_region"}) {
      check(key != extension || token_of(value) == "0", "Triton's parameter {} is not supported", extension);
    }
    visit(key, value);
  };
  for_each_member(expect(parameters.get_object(), "\"parameters\" must be an object"), screen);
}

Shape read_shape(json::value& value) {
  constexpr std::string_view kRule = "\"shape\" must be a list of whole numbers that are not negative";
  Shape shape;
  for (auto size : expect(value.get_array(), kRule)) {
    shape.push_back(expect(size.get_int64(), kRule));
    check(shape.back() >= 0, "{}", kRule);
    check(shape.size() <= kMaxRank, "\"shape\" has more than {} axes", kMaxRank);
  }
  return shape;
}

/// Fills a tensor from "data": a flat list, or lists within lists that follow the shape.
class DataReader {
 public:
  explicit DataReader(const Tensor& tensor) : tensor_(tensor), count_(tensor.size()) {}

  void read(json::value& data) {
    if (tensor_.rank() == 0 && token_of(data) != "[") return read_element(data, token_of(data));
    read_list(data, tensor_.shape());
  }

 private:
  void read_list(json::value& list, std::span<const int64_t> shape) {
    int64_t lists = 0;
    int64_t elements = 0;
    for (auto entry : expect(list.get_array(), "\"data\" must be a list")) {
      json::value value = valid(entry);
      const std::string_view token = token_of(value);
      if (token == "[") {
        check(shape.size() > 1, "its data is nested more deeply than its shape {}", tensor_.shape());
        read_list(value, shape.subspan(1));
        ++lists;
      } else {
        read_element(value, token);
        ++elements;
      }
    }
    check(lists == 0 || elements == 0, "its data has lists and single elements side by side");
    const int64_t wanted = lists > 0 ? shape[0] : element_count(shape);
    check(lists + elements == wanted, "its data has a list of {}, where its shape {} needs {}",
          lists + elements, tensor_.shape(), wanted);
  }

  void read_element(json::value& value, std::string_view token) {
    check(filled_ < count_, "its data has more than the {} elements of its shape {}", count_,
          tensor_.shape());
    if (tensor_.dtype() == DType::String) {
      tensor_.data<std::string>()[filled_] =
          expect(value.get_string(), "the elements of BYTES must be strings");
    } else {
      parse_element(token, tensor_, filled_);
    }
    ++filled_;
  }

  const Tensor& tensor_;
  int64_t count_;
  int64_t filled_ = 0;
};

/// All of an input but its elements.
struct InputHead {
  std::optional<std::string_view> name;
  std::optional<std::string_view> datatype;
  std::optional<Shape> shape;
  std::optional<uint64_t> binary_size;
  bool has_data = false;
};

InputHead read_input_head(json::object& input) {
  InputHead head;
  for_each_member(input, [&](json::raw_json_string key, json::value& value) {
    if (key == "name") head.name = expect(value.get_string(), "an input's \"name\" must be a string");
    if (key == "datatype") head.datatype = expect(value.get_string(), "\"datatype\" must be a string");
    if (key == "shape") head.shape = read_shape(value);
    if (key == "data") head.has_data = true;
    if (key != "parameters") return;
    for_each_parameter(value, [&](json::raw_json_string parameter, json::value& setting) {
      if (parameter == "binary_data_size")
        head.binary_size = expect(setting.get_uint64(), "binary_data_size must be a number of bytes");
    });
  });
  return head;
}

class RequestDecoder {
 public:
  RequestDecoder(size_t json_length, std::string_view binary, const std::vector<Value>& model_outputs,
                 Lease lease)
      : json_length_(json_length), binary_(binary), model_outputs_(model_outputs) {
    request_.lease = std::move(lease);
  }

  InferenceRequest decode(json::document& document) {
    bool has_inputs = false;
    const auto read_member = [&](json::raw_json_string key, json::value& value) {
      if (key == "id") read_id(value);
      if (key == "parameters") read_parameters(value);
      if (key == "outputs") read_outputs(value);
      if (key != "inputs") return;
      has_inputs = true;
      for (auto input : expect(value.get_array(), "\"inputs\" must be a list"))
        read_input(
            expect(input.get_object(), "each input must be an object with a name, shape, datatype and data"));
    };
    for_each_member(expect(document.get_object(), "the body must be a JSON object"), read_member);
    check(document.current_location().error() == simdjson::OUT_OF_BOUNDS,
          "the body goes on after its JSON object");
    check(has_inputs, "the request has no \"inputs\"");
    check(binary_.empty(), "the body has {} bytes of binary data that belong to no input", binary_.size());

    if (named_outputs_.empty()) {
      for (const Value& output : model_outputs_) request_.outputs.push_back({output.name, binary_outputs_});
    }
    for (const auto& [name, is_binary] : named_outputs_)
      request_.outputs.push_back({std::string(name), is_binary.value_or(binary_outputs_)});
    return std::move(request_);
  }

 private:
  struct NamedOutput {
    std::string_view name;
    std::optional<bool> is_binary;
  };

  void read_id(json::value& value) {
    const std::string_view id = expect(value.get_string(), "\"id\" must be a string");
    request_.lease.grow(id.size());
    request_.id = id;
  }

  void read_parameters(json::value& parameters) {
    for_each_parameter(parameters, [&](json::raw_json_string key, json::value& value) {
      if (key == "binary_data_output")
        binary_outputs_ = expect(value.get_bool(), "binary_data_output must be true or false");
    });
  }

  void read_outputs(json::value& outputs) {
    for (auto entry : expect(outputs.get_array(), "\"outputs\" must be a list")) {
      NamedOutput output;
      const auto read_member = [&](json::raw_json_string key, json::value& value) {
        if (key == "name") output.name = expect(value.get_string(), "an output's \"name\" must be a string");
        if (key != "parameters") return;
        for_each_parameter(value, [&](json::raw_json_string parameter, json::value& setting) {
          if (parameter == "binary_data")
            output.is_binary = expect(setting.get_bool(), "binary_data must be true or false");
        });
      };
      for_each_member(expect(entry.get_object(), "each output must be an object with a name"), read_member);
      check_output(output.name);
      named_outputs_.push_back(output);
    }
  }

  void check_output(std::string_view name) const {
    if (std::ranges::count(named_outputs_, name, &NamedOutput::name) > 0)
      fail("output {} is asked for twice", quote(name));
    if (std::ranges::count(model_outputs_, name, &Value::name) > 0) return;
    std::vector<std::string> known;
    for (const Value& output : model_outputs_) known.push_back(quote(output.name));
    fail("the model has no output {}; its outputs are {}", quote(name), known);
  }

  void read_input(json::object input) {
    constexpr size_t kBytesPerInput = 512;  // what a tensor takes beside its elements
    const InputHead head = read_input_head(input);
    check(head.name.has_value(), "an input has no \"name\"");
    request_.lease.grow(kBytesPerInput + head.name->size());
    Tensor tensor;
    try {
      tensor = read_tensor(head, input);
    } catch (const Error& error) {
      throw Error(str("input {}: {}", quote(*head.name), error.what()), error.kind());
    }
    if (tensor.dtype() == DType::String) request_.lease.grow(binary_size(tensor));
    if (!request_.inputs.emplace(*head.name, std::move(tensor)).second)
      fail("input {} is given twice", quote(*head.name));
  }

  Tensor read_tensor(const InputHead& head, json::object& input) {
    check(head.datatype.has_value(), "it has no \"datatype\"");
    check(head.shape.has_value(), "it has no \"shape\"");
    check(head.has_data != head.binary_size.has_value(), "it needs either \"data\" or a binary_data_size");
    const DType dtype = parse_datatype(*head.datatype);
    if (head.binary_size) {
      const std::string_view bytes = take_binary(*head.binary_size);
      Tensor tensor = allocate_input(dtype, *head.shape, bytes.size());
      parse_binary(bytes, tensor);
      return tensor;
    }
    Tensor tensor = allocate_input(dtype, *head.shape, json_length_);
    // The data may have come before its type and shape.
    valid(input.reset());
    for_each_member(input, [&](json::raw_json_string key, json::value& value) {
      if (key == "data") DataReader(tensor).read(value);
    });
    return tensor;
  }

  std::string_view take_binary(uint64_t size) {
    check(size <= binary_.size(), "its binary_data_size is {}, but the body has only {} more bytes", size,
          binary_.size());
    const std::string_view bytes = binary_.substr(0, size);
    binary_.remove_prefix(size);
    return bytes;
  }

  /// Each element takes at least one of the `bytes_sent`, so a shape alone cannot claim memory.
  Tensor allocate_input(DType dtype, const Shape& shape, size_t bytes_sent) {
    const auto count = static_cast<uint64_t>(element_count(shape));
    check(count <= bytes_sent, "its data is too short for the {} elements of its shape {}", count, shape);
    request_.lease.grow(count * size_of(dtype));
    return Tensor::empty(dtype, shape);
  }

  size_t json_length_;
  std::string_view binary_;  // what no input has taken yet
  const std::vector<Value>& model_outputs_;
  std::vector<NamedOutput> named_outputs_;
  bool binary_outputs_ = false;
  InferenceRequest request_;
};

}  // namespace

InferenceRequest decode_request(Body body, std::optional<uint64_t> json_length,
                                const std::vector<Value>& model_outputs) {
  constexpr size_t kParserBytesPerByte = 4;  // its index, if every byte is a token
  std::string& bytes = body.bytes;
  const size_t length = json_length.value_or(bytes.size());
  if (length > bytes.size()) {
    throw InputError(
        str("Inference-Header-Content-Length is {}, but the body has {} bytes", length, bytes.size()));
  }
  if (length == 0 && !bytes.empty())
    throw InputError("Triton's raw binary requests are not supported: the body must start with its JSON");
  body.lease.grow(kParserBytesPerByte * length);
  const size_t size = bytes.size();
  bytes.append(Body::kPadding, ' ');
  const std::string_view text = without_bom(std::string_view(bytes).substr(0, length));
  const std::string_view binary = std::string_view(bytes).substr(length, size - length);

  return classified(ErrorKind::Input, [&] {
    json::parser parser;
    json::document document = valid(parser.iterate(text, text.size() + Body::kPadding));
    return RequestDecoder(length, binary, model_outputs, body.lease.sibling()).decode(document);
  });
}

}  // namespace axil::cli::serve
