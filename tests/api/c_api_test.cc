#include "axil/c_api.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>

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
