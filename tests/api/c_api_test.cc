#include "axil/c_api.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <utility>

#include "support/models.h"
#include "support/scratch_folder.h"

namespace axil {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

/// Empty if there was no error.
std::string message(axil_error* error) {
  std::string text = axil_error_message(error);
  axil_error_free(error);
  return text;
}

/// Frees its handle.
template <class T, void (*kFree)(T*)>
struct Owned {
  T* handle = nullptr;
  ~Owned() { kFree(handle); }
};
using OwnedTensor = Owned<axil_tensor, axil_tensor_free>;
using OwnedList = Owned<axil_list, axil_list_free>;
using OwnedOptions = Owned<axil_options, axil_options_free>;
using OwnedModel = Owned<axil_model, axil_model_free>;
using OwnedGraph = Owned<axil_graph, axil_graph_free>;
using OwnedDim = Owned<axil_dim, axil_dim_free>;
using OwnedType = Owned<axil_type, axil_type_free>;
using OwnedVerification = Owned<axil_verification, axil_verification_free>;

std::vector<double> elements(const axil_tensor* tensor) {
  std::vector<double> values(axil_tensor_size(tensor));
  EXPECT_EQ(message(axil_tensor_read(tensor, AXIL_FLOAT64, values.size(), values.data())), "");
  return values;
}

constexpr std::array<int64_t, 2> kShape = {2, 3};
constexpr std::string_view kRelu = R"({"nodes": [{"op": "null", "name": "x", "inputs": []},
    {"op": "relu", "name": "y", "inputs": [[0, 0, 0]]}], "arg_nodes": [0], "heads": [[1, 0, 0]]})";

TEST(CApi, RunsAModelOnStridedMemory) {
  OwnedOptions options;
  OwnedModel model;
  const std::array<int64_t, 2> declared = {AXIL_ANY, 3}, strides = {1, 2};
  ASSERT_EQ(message(axil_options_create(&options.handle)), "");
  ASSERT_EQ(message(axil_options_describe_input(options.handle, "x", AXIL_FLOAT32, declared.data(), 2, "NC")),
            "");
  ASSERT_EQ(message(axil_model_load_bytes(kRelu.data(), kRelu.size(), options.handle, &model.handle)), "");

  const axil_value* input = axil_model_input(model.handle, 0);
  EXPECT_STREQ(axil_value_layout(input), "NC");
  EXPECT_EQ(axil_value_size(input, 0), AXIL_ANY);
  EXPECT_EQ(axil_value_size(input, 1), 3);
  EXPECT_EQ(axil_model_input(model.handle, 1), nullptr);

  std::array<float, 6> data = {1, -2, 3, 4, -5, 6};
  OwnedTensor x, y;
  ASSERT_EQ(message(axil_tensor_wrap(AXIL_FLOAT32, kShape.data(), strides.data(), 2, data.data(), &x.handle)),
            "");
  {
    OwnedList outputs;
    const std::array names = {axil_value_name(input), "x"};
    const std::array inputs = {x.handle, x.handle};
    EXPECT_THAT(message(axil_model_run(model.handle, nullptr, nullptr, 0, &outputs.handle)),
                HasSubstr("\"x\" is missing"));
    EXPECT_THAT(message(axil_model_run(model.handle, names.data(), inputs.data(), 2, &outputs.handle)),
                HasSubstr("given twice"));
    ASSERT_EQ(message(axil_model_run(model.handle, names.data(), inputs.data(), 1, &outputs.handle)), "");
    EXPECT_THAT(message(axil_list_get(outputs.handle, 1, &y.handle)), HasSubstr("none has index 1"));
    ASSERT_EQ(message(axil_list_find(outputs.handle, "y_output", &y.handle)), "");
  }
  EXPECT_EQ(static_cast<const float*>(axil_tensor_data(y.handle))[1], 3);
  EXPECT_THAT(elements(y.handle), ElementsAre(1, 3, 0, 0, 4, 6));
}

TEST(CApi, KeepsToItsLimitsOfTimeAndMemory) {
  const std::string bytes = looping_model();
  OwnedOptions options;
  OwnedModel model;
  const auto load = [&] {
    return axil_model_load_bytes(bytes.data(), bytes.size(), options.handle, &model.handle);
  };
  ASSERT_EQ(message(axil_options_create(&options.handle)), "");
  ASSERT_EQ(message(axil_options_set_load_timeout(options.handle, 0)), "");
  EXPECT_THAT(message(load()), HasSubstr("time limit"));
  ASSERT_EQ(message(axil_options_set_load_timeout(options.handle, 1000)), "");
  ASSERT_EQ(message(axil_options_set_memory_limit(options.handle, 1000)), "");
  ASSERT_EQ(message(load()), "");

  // Whether it was cancelled, and the message.
  const auto run_for_ever = [&](int64_t side, double seconds, int (*cancelled)(void*), void* context) {
    int64_t count = INT64_MAX;
    OwnedTensor x, trips;
    OwnedList outputs;
    EXPECT_EQ(message(axil_tensor_create(AXIL_FLOAT32, std::array{side, side}.data(), 2, &x.handle)), "");
    EXPECT_EQ(message(axil_tensor_wrap(AXIL_INT64, nullptr, nullptr, 0, &count, &trips.handle)), "");
    axil_error* error = axil_model_run_until(model.handle, std::array{"x", "count"}.data(),
                                             std::array{x.handle, trips.handle}.data(), 2, seconds, cancelled,
                                             context, &outputs.handle);
    const bool was_cancelled = axil_error_is_cancelled(error) != 0;
    EXPECT_EQ(axil_error_kind(error), was_cancelled ? AXIL_ERROR_CANCELLED : AXIL_ERROR_MEMORY_LIMIT);
    return std::pair(was_cancelled, message(error));
  };
  EXPECT_THAT(run_for_ever(100, INFINITY, nullptr, nullptr), Pair(false, HasSubstr("limit of 1000")));
  EXPECT_THAT(run_for_ever(1, 0.01, nullptr, nullptr), Pair(true, HasSubstr("time limit")));
  int questions = 0;
  const auto at_the_second = [](void* count) { return (*static_cast<int*>(count))++; };
  EXPECT_THAT(run_for_ever(1, INFINITY, at_the_second, &questions), Pair(true, HasSubstr("cancelled")));

  const auto always = [](void* /*context*/) { return 1; };
  int64_t count = INT64_MAX;
  OwnedTensor x, trips;
  OwnedList outputs;
  ASSERT_EQ(message(axil_options_set_interrupt(options.handle, INFINITY, always, nullptr)), "");
  ASSERT_EQ(message(axil_tensor_create(AXIL_FLOAT32, std::array<int64_t, 2>{1, 1}.data(), 2, &x.handle)), "");
  ASSERT_EQ(message(axil_tensor_wrap(AXIL_INT64, nullptr, nullptr, 0, &count, &trips.handle)), "");
  EXPECT_THAT(message(axil_model_run_with(model.handle, std::array{"x", "count"}.data(),
                                          std::array{x.handle, trips.handle}.data(), 2, options.handle,
                                          &outputs.handle)),
              HasSubstr("cancelled"));
}

TEST(CApi, InvokesOperatorsAndSavesArrays) {
  const ScratchFolder folder;
  const std::string path = folder.path() / "x.nd";
  const std::array<int32_t, 6> data = {1, 2, 3, 4, 5, 6};
  const char *key = "dim2", *value = "1", *name = "swapped";
  OwnedTensor x, swapped, loaded;
  OwnedList results, arrays;
  ASSERT_EQ(message(axil_tensor_create(AXIL_FLOAT16, kShape.data(), 2, &x.handle)), "");
  ASSERT_EQ(message(axil_tensor_write(x.handle, AXIL_INT32, 6, data.data())), "");
  ASSERT_EQ(message(axil_nd_invoke("swapaxes", &x.handle, 1, &key, &value, 1, nullptr, &results.handle)), "");
  ASSERT_EQ(message(axil_list_get(results.handle, 0, &swapped.handle)), "");
  ASSERT_EQ(message(axil_nd_save(path.c_str(), &name, &swapped.handle, 1)), "");
  ASSERT_EQ(message(axil_nd_load(path.c_str(), &arrays.handle)), "");
  ASSERT_EQ(message(axil_list_find(arrays.handle, name, &loaded.handle)), "");
  EXPECT_THAT(elements(loaded.handle), ElementsAre(1, 4, 2, 5, 3, 6));
}

TEST(CApi, OnlyAViewSharesElements) {
  const char *key = "shape", *value = "(-1,)";
  OwnedTensor x, view, copy;
  OwnedList results;
  ASSERT_EQ(message(axil_tensor_create(AXIL_FLOAT32, kShape.data(), 2, &x.handle)), "");
  ASSERT_EQ(message(axil_nd_view("reshape", x.handle, &key, &value, 1, &view.handle)), "");
  ASSERT_EQ(message(axil_nd_invoke("reshape", &x.handle, 1, &key, &value, 1, nullptr, &results.handle)), "");
  ASSERT_EQ(message(axil_list_get(results.handle, 0, &copy.handle)), "");
  static_cast<float*>(axil_tensor_data(x.handle))[4] = 7;
  EXPECT_THAT(elements(view.handle), ElementsAre(0, 0, 0, 0, 7, 0));
  EXPECT_THAT(elements(copy.handle), ElementsAre(0, 0, 0, 0, 0, 0));
}

TEST(CApi, AGraphHasFormulasAndOutlivesItsBytes) {
  OwnedGraph graph;
  {
    const std::string bytes = looping_model();
    ASSERT_EQ(message(axil_graph_read_bytes(bytes.data(), bytes.size(), nullptr, &graph.handle)), "");
  }
  EXPECT_THAT(axil_graph_format(graph.handle), HasSubstr("ONNX"));
  EXPECT_EQ(axil_graph_unsupported(graph.handle, 0), nullptr);
  OwnedDim side, fixed;
  EXPECT_THAT(message(axil_value_dim(axil_graph_input(graph.handle, 0), 2, &side.handle)),
              HasSubstr("no axis 2"));
  ASSERT_EQ(message(axil_value_dim(axil_graph_input(graph.handle, 0), 1, &side.handle)), "");
  const char* symbol = axil_dim_symbol(side.handle, 0);
  EXPECT_STREQ(symbol, "N");
  const int64_t five = 5;
  int64_t size = 0;
  EXPECT_THAT(message(axil_dim_evaluate(side.handle, nullptr, nullptr, 0, &size)), HasSubstr("N"));
  ASSERT_EQ(message(axil_dim_evaluate(side.handle, &symbol, &five, 1, &size)), "");
  EXPECT_EQ(size, 5);
  ASSERT_EQ(message(axil_dim_substitute(side.handle, &symbol, &five, 1, &fixed.handle)), "");
  EXPECT_STREQ(axil_dim_formula(fixed.handle), "5");
}

TEST(CApi, ASessionCarriesItsStateAndOutlivesItsModel) {
  constexpr std::string_view kSum = R"({"nodes": [{"op": "null", "name": "x", "inputs": []},
      {"op": "null", "name": "total", "inputs": []},
      {"op": "elemwise_add", "name": "sum", "inputs": [[0, 0, 0], [1, 0, 0]]},
      {"op": "negative", "name": "y", "inputs": [[2, 0, 0]]}], "heads": [[3, 0, 0], [2, 0, 0]]})";
  const int64_t one = 1;
  Owned<axil_session, axil_session_free> session, copy;
  {
    const axil_state_pair pair{"sum_output", "total"};
    OwnedOptions options;
    OwnedModel model;
    ASSERT_EQ(message(axil_options_create(&options.handle)), "");
    for (const char* input : {"x", "total"}) {
      ASSERT_EQ(message(axil_options_describe_input(options.handle, input, AXIL_FLOAT32, &one, 1, nullptr)),
                "");
    }
    ASSERT_EQ(message(axil_model_load_bytes(kSum.data(), kSum.size(), options.handle, &model.handle)), "");
    ASSERT_EQ(message(axil_session_create(model.handle, &pair, 1, &session.handle)), "");
  }
  EXPECT_STREQ(axil_session_pair(session.handle, 0)->input, "total");
  EXPECT_EQ(axil_session_input(session.handle, 1), nullptr);
  EXPECT_EQ(axil_session_output(session.handle, 1), nullptr);

  const auto step = [](axil_session* running, float value) {
    const int64_t size = 1;
    const char* name = "x";
    OwnedTensor x, y;
    OwnedList outputs;
    EXPECT_EQ(message(axil_tensor_wrap(AXIL_FLOAT32, &size, nullptr, 1, &value, &x.handle)), "");
    EXPECT_EQ(message(axil_session_run(running, &name, &x.handle, 1, nullptr, &outputs.handle)), "");
    EXPECT_EQ(message(axil_list_get(outputs.handle, 0, &y.handle)), "");
    return elements(y.handle).at(0);
  };
  EXPECT_EQ(step(session.handle, 1), -1);
  EXPECT_EQ(step(session.handle, 2), -3);
  ASSERT_EQ(message(axil_session_copy(session.handle, &copy.handle)), "");
  ASSERT_EQ(message(axil_session_reset(session.handle)), "");
  EXPECT_EQ(step(session.handle, 4), -4);
  EXPECT_EQ(step(copy.handle, 4), -7);
  EXPECT_NE(message(axil_session_truncate(session.handle, 1)), "");

  const char* name = "total";
  OwnedList state;
  OwnedTensor total;
  ASSERT_EQ(message(axil_session_state(copy.handle, &state.handle)), "");
  ASSERT_EQ(message(axil_list_find(state.handle, name, &total.handle)), "");
  ASSERT_EQ(message(axil_session_set_state(session.handle, &name, &total.handle, 1)), "");
  EXPECT_EQ(step(session.handle, 1), -8);
}

/// A decoder of three tokens. The likeliest after each is the next one.
std::string counting_decoder() {
  Sketch s;
  const Dim batch = Dim::symbol("N");
  const ir::Value tokens = s.b.input("input_ids", {DType::Int64, Dims{batch, Dim::symbol("T")}});
  const ir::Value past = s.b.input("past_key_values.0.key", {DType::Int64, Dims{batch, Dim::symbol("P")}});
  const ir::Value table = s.b.constant(Tensor::of<float>({3, 3}, {0, 1, 0, 0, 0, 1, 1, 0, 0}));
  s.b.output("logits", s.b.add(ops::Gather{0}, {table, tokens}));
  s.b.output("present.0.key", ops::concat(s.b, {past, tokens}, 1));
  return onnx::export_bytes(s.graph);
}

TEST(CApi, GeneratesUntilAStopToken) {
  const std::string bytes = counting_decoder();
  const int64_t zero = 0;
  OwnedModel model;
  OwnedOptions options;
  Owned<axil_generator, axil_generator_free> generator;
  Owned<axil_generation, axil_generation_free> text;
  ASSERT_EQ(message(axil_model_load_bytes(bytes.data(), bytes.size(), nullptr, &model.handle)), "");
  ASSERT_EQ(message(axil_generator_create(model.handle, &generator.handle)), "");
  ASSERT_EQ(message(axil_options_create(&options.handle)), "");
  ASSERT_EQ(message(axil_options_set_stop(options.handle, &zero, 1)), "");
  ASSERT_EQ(message(axil_generator_generate(generator.handle, &zero, 1, options.handle, &text.handle)), "");

  std::array<int64_t, 3> tokens{};
  int32_t ending = AXIL_ENDING_NONE;
  for (int64_t& token : tokens) ASSERT_EQ(message(axil_generation_next(text.handle, nullptr, &token)), "");
  ASSERT_EQ(message(axil_generation_ending(text.handle, &ending)), "");
  EXPECT_THAT(tokens, ElementsAre(1, 2, AXIL_ANY));
  EXPECT_EQ(ending, AXIL_ENDING_STOP_TOKEN);
}

TEST(CApi, ConvertsAndVerifies) {
  const ScratchFolder folder;
  const std::string path = folder.path() / "relu.onnx";
  const std::array sizes = {axil_size{"rows"}, axil_size{nullptr, 3}};
  const axil_shape shape{sizes.data(), sizes.size()};
  const axil_type type{&shape, AXIL_UNDEFINED};
  OwnedOptions options;
  OwnedGraph original, saved;
  OwnedVerification unchecked, found;
  OwnedModel model;
  ASSERT_EQ(message(axil_options_create(&options.handle)), "");
  ASSERT_EQ(message(axil_options_set_input_type(options.handle, "x", &type)), "");
  ASSERT_EQ(message(axil_graph_read_bytes(kRelu.data(), kRelu.size(), options.handle, &original.handle)), "");
  ASSERT_EQ(message(axil_graph_save(original.handle, path.c_str(), nullptr, &unchecked.handle)), "");
  EXPECT_EQ(unchecked.handle, nullptr);

  ASSERT_EQ(message(axil_graph_read(path.c_str(), nullptr, &saved.handle)), "");
  ASSERT_EQ(message(axil_graph_verify(original.handle, saved.handle, nullptr, &found.handle)), "");
  EXPECT_TRUE(found.handle->agree);
  ASSERT_EQ(found.handle->output_count, 1);
  EXPECT_STREQ(found.handle->outputs[0].name, "y_output");
  ASSERT_EQ(message(axil_graph_compile(saved.handle, nullptr, &model.handle)), "");
  EXPECT_EQ(axil_value_size(axil_model_output(model.handle, 0), 1), 3);
}

TEST(CApi, QuantisesAndTellsItsProgress) {
  const ScratchFolder folder;
  const std::string path = folder.path() / "relu.onnx";
  const std::array<int64_t, 2> declared = {AXIL_ANY, 3};
  std::array<float, 6> data{1, -2, 3, -4, 5, 6};
  const char* name = "x";
  OwnedOptions options;
  OwnedGraph graph;
  OwnedTensor sample;
  Owned<axil_quantize_report, axil_quantize_report_free> report;
  ASSERT_EQ(message(axil_options_create(&options.handle)), "");
  ASSERT_EQ(
      message(axil_options_describe_input(options.handle, name, AXIL_FLOAT32, declared.data(), 2, "NC")), "");
  ASSERT_EQ(message(axil_graph_read_bytes(kRelu.data(), kRelu.size(), options.handle, &graph.handle)), "");
  ASSERT_EQ(message(axil_tensor_wrap(AXIL_FLOAT32, kShape.data(), nullptr, 2, data.data(), &sample.handle)),
            "");
  for (int i = 0; i < 4; ++i)
    ASSERT_EQ(message(axil_options_add_sample(options.handle, &name, &sample.handle, 1)), "");
  std::string last;
  const auto note = [](void* text, const char* stage, size_t done, size_t total) {
    *static_cast<std::string*>(text) = std::to_string(done) + " of " + std::to_string(total) + " " + stage;
  };
  ASSERT_EQ(message(axil_options_set_progress(options.handle, note, &last)), "");

  const auto quantize = [&](axil_dtype to) {
    return message(axil_graph_quantize(graph.handle, path.c_str(), to, options.handle, &report.handle));
  };
  EXPECT_THAT(quantize(AXIL_INT8), testing::HasSubstr("no layer that would gain"));
  ASSERT_EQ(quantize(AXIL_FLOAT32), "");
  EXPECT_EQ(last, "8 of 8 samples run");
  EXPECT_EQ(report.handle->held_out_samples, 2);
  EXPECT_EQ(report.handle->bytes_after, std::filesystem::file_size(path));
  EXPECT_NEAR(report.handle->cosine, 1, 1e-9);
}

TEST(CApi, TypesMergeAndHaveTheBytesOfOnnx) {
  const axil_size batch{"N"};
  const axil_shape shape{&batch, 1};
  const axil_type shaped{&shape, AXIL_UNDEFINED}, typed{nullptr, AXIL_FLOAT32};
  OwnedType merged, parsed;
  Owned<axil_bytes, axil_bytes_free> bytes;
  ASSERT_EQ(message(axil_type_merge(&shaped, &typed, &merged.handle)), "");
  ASSERT_EQ(message(axil_type_to_proto(merged.handle, 1, &bytes.handle)), "");
  EXPECT_EQ(std::string_view(static_cast<const char*>(bytes.handle->data), bytes.handle->size),
            "\x0b\x0a\x09\x08\x01\x12\x05\x0a\x03\x12\x01N");
  ASSERT_EQ(message(axil_type_from_proto(bytes.handle->data, bytes.handle->size, 1, &parsed.handle)), "");
  EXPECT_EQ(parsed.handle->dtype, AXIL_FLOAT32);
  EXPECT_STREQ(parsed.handle->shape->sizes[0].name, "N");
}

TEST(CApi, WritesAndReadsAUiLog) {
  const ScratchFolder folder;
  const std::string path = folder.path() / "built.log";
  const std::array inputs = {"x", "k"};
  const axil_ui_op op{.name = "scale", .op_name = "multiply", .inputs = {inputs.data(), inputs.size()}};
  const axil_ui_scalar loss{{.name = "loss", .iteration = 3}, 0.25};
  const axil_ui_log built{.ops = &op, .op_count = 1, .scalars = &loss, .scalar_count = 1};
  Owned<axil_ui_log, axil_ui_log_free> log;
  ASSERT_EQ(message(axil_ui_log_write(&built, path.c_str())), "");
  ASSERT_EQ(message(axil_ui_log_read(path.c_str(), &log.handle)), "");
  ASSERT_EQ(std::pair(log.handle->op_count, log.handle->scalar_count), (std::pair<size_t, size_t>(1, 1)));
  EXPECT_STREQ(log.handle->ops[0].inputs.items[1], "k");
  EXPECT_STREQ(log.handle->ops[0].ui_label_extra, "");
  EXPECT_EQ(log.handle->scalars[0].value, 0.25);
}

TEST(CApi, ReusesTheMemoryOfAnInputOnlyOnceItIsFree) {
  const int64_t size = 3 << 20;
  OwnedTensor shared, second, third;
  const void* memory = nullptr;
  {
    OwnedTensor first;
    ASSERT_EQ(message(axil_tensor_allocate(AXIL_FLOAT32, &size, 1, &first.handle)), "");
    ASSERT_EQ(message(axil_tensor_share(first.handle, &shared.handle)), "");
    memory = axil_tensor_data(first.handle);
  }
  ASSERT_EQ(message(axil_tensor_allocate(AXIL_FLOAT32, &size, 1, &second.handle)), "");
  EXPECT_NE(axil_tensor_data(second.handle), memory);
  axil_tensor_free(std::exchange(shared.handle, nullptr));
  ASSERT_EQ(message(axil_tensor_allocate(AXIL_INT32, &size, 1, &third.handle)), "");
  EXPECT_EQ(axil_tensor_data(third.handle), memory);
}

TEST(CApi, KeepsZerosInStrings) {
  OwnedTensor x;
  const char* text = nullptr;
  size_t length = 0;
  ASSERT_EQ(message(axil_tensor_create(AXIL_STRING, kShape.data(), 2, &x.handle)), "");
  ASSERT_EQ(message(axil_tensor_set_string(x.handle, 5, "a\0b", 3)), "");
  ASSERT_EQ(message(axil_tensor_get_string(x.handle, 5, &text, &length)), "");
  EXPECT_EQ(std::string_view(text, length), std::string_view("a\0b", 3));
  EXPECT_THAT(message(axil_tensor_set_string(x.handle, 6, "", 0)), HasSubstr("none has index 6"));
  EXPECT_EQ(axil_tensor_data(x.handle), nullptr);
}

TEST(CApi, RefusesBadArgumentsAndLeavesTheResultAlone) {
  OwnedTensor x;
  OwnedModel model;
  const int64_t negative = -2, huge = int64_t{1} << 58;
  float one = 1;
  EXPECT_THAT(message(axil_model_load(nullptr, nullptr, &model.handle)), HasSubstr("`path` is null"));
  EXPECT_THAT(message(axil_model_load("absent.onnx", nullptr, &model.handle)), HasSubstr("absent.onnx"));
  EXPECT_THAT(message(axil_tensor_create(99, nullptr, 0, &x.handle)), HasSubstr("not an element type"));
  EXPECT_THAT(message(axil_tensor_create(AXIL_INT8, nullptr, -1, &x.handle)), HasSubstr("rank"));
  EXPECT_THAT(message(axil_tensor_create(AXIL_INT8, nullptr, 0, nullptr)), HasSubstr("null"));
  EXPECT_NE(message(axil_tensor_create(AXIL_INT8, &huge, 1, &x.handle)), "");
  EXPECT_NE(message(axil_tensor_wrap(AXIL_FLOAT32, &negative, nullptr, 1, &one, &x.handle)), "");
  EXPECT_THAT(message(axil_tensor_wrap(AXIL_FLOAT32, kShape.data(), nullptr, 2, nullptr, &x.handle)),
              HasSubstr("null"));
  EXPECT_EQ(x.handle, nullptr);
  EXPECT_EQ(model.handle, nullptr);

  ASSERT_EQ(message(axil_tensor_create(AXIL_FLOAT32, kShape.data(), 2, &x.handle)), "");
  EXPECT_THAT(message(axil_tensor_read(x.handle, AXIL_FLOAT32, 1, &one)), HasSubstr("6 elements, not 1"));
}

}  // namespace
}  // namespace axil
