#include <gtest/gtest.h>

#include <numeric>

#include "axil/axil.h"
#include "base/error.h"
#include "formats/onnx/export/export.h"
#include "ops/compose.h"
#include "support/scratch_folder.h"

namespace axil {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kWidth = 1500;
/// Stands for protobuf's 2 GB.
const onnx::ExportOptions kSmallFiles{.largest_file = 2000};

/// y = x + first + second, where each counts up from `start`.
ir::Graph two_weights(float start) {
  ir::Graph graph;
  ir::Builder b(graph);
  ir::Value y = b.input("x", {DType::Float32, Dims{kWidth}});
  std::vector<float> ramp(kWidth);
  std::iota(ramp.begin(), ramp.end(), start);
  for (int i = 0; i < 2; ++i) y = ops::add(b, y, b.constant(Tensor::of({kWidth}, ramp)));
  b.output("y", y);
  return graph;
}

float last_result(const fs::path& model) {
  return load(model).run({{"x", Tensor::zeros(DType::Float32, {kWidth})}})["y"].to_vector<float>().back();
}

auto file_count(const fs::path& folder) {
  return std::distance(fs::directory_iterator(folder), fs::directory_iterator());
}

TEST(Save, PutsWeightsThatDoNotFitInAFileOfTheirOwn) {
  const ScratchFolder folder;
  const fs::path model = folder / "m.onnx";
  onnx::export_file(two_weights(1), model, kSmallFiles);
  EXPECT_LT(fs::file_size(model), 2000);
  EXPECT_EQ(fs::file_size(folder / "m.onnx.data"), 8192 + 4 * kWidth);
  EXPECT_EQ(last_result(model), 2 * kWidth);

  fs::copy(model, folder / "copy.onnx");
  onnx::export_file(two_weights(2), model, kSmallFiles);
  EXPECT_EQ(last_result(model), 2 * kWidth + 2);
  EXPECT_EQ(last_result(folder / "copy.onnx"), 2 * kWidth);
}

TEST(Save, DoesNotWriteTheSameWeightsAgain) {
  const ScratchFolder folder;
  const fs::path model = folder / "m.onnx";
  for (int i = 0; i < 3; ++i) onnx::export_file(two_weights(1), model, kSmallFiles);
  EXPECT_THROW(onnx::export_file(two_weights(1), model, kSmallFiles, [](const SourcePtr&) { fail("no"); }),
               Error);
  EXPECT_EQ(file_count(model.parent_path()), 2);
  EXPECT_EQ(last_result(model), 2 * kWidth);
}

TEST(Save, LeavesNeitherFileIfTheResultIsRejected) {
  const ScratchFolder folder;
  const fs::path model = folder / "m.onnx";
  const auto reject = [](const SourcePtr& saved) {
    EXPECT_EQ(last_result(saved->path()), 2 * kWidth);
    fail("rejected");
  };
  EXPECT_THROW(onnx::export_file(two_weights(1), model, kSmallFiles, reject), Error);
  EXPECT_EQ(file_count(model.parent_path()), 0);
}

}  // namespace
}  // namespace axil
