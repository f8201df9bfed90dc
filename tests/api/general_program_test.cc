#include <gtest/gtest.h>

#include "api/state.h"
#include "formats/onnx/export/export.h"
#include "ops/compose.h"

namespace axil {
namespace {

class CountingImporter : public ir::Importer {
 public:
  CountingImporter(api::ImporterPtr inner, int& count) : inner_(std::move(inner)), count_(count) {}

  std::string format() const override { return inner_->format(); }
  ir::Graph import(const ir::ImportOptions& options) const override {
    ++count_;
    return inner_->import(options);
  }

 private:
  api::ImporterPtr inner_;
  int& count_;
};

/// y = x + x, where the shape [2] of x is only a guess.
Model doubling_model(int& imports) {
  ir::Graph graph;
  ir::Builder b(graph);
  const ir::Value x = b.input("x", {DType::Float32, Dims{2}});
  b.output("y", ops::add(b, x, x));
  const std::string bytes = onnx::export_bytes(graph);
  auto state = std::make_shared<Graph::State>(read(std::as_bytes(std::span(bytes))).state());
  state->importer = std::make_shared<CountingImporter>(state->importer, imports);
  state->guessed = {"x"};
  return Graph(state).compile();
}

TEST(GeneralProgram, IsImportedOnceForEachRank) {
  int imports = 0;
  const Model model = doubling_model(imports);
  for (int64_t size = 1; size < 20; ++size) {
    for (const Shape& shape : {Shape{size}, Shape{size, 3}}) {
      EXPECT_EQ(model.run({{"x", Tensor::zeros(DType::Float32, shape)}})["y"].shape(), shape);
    }
  }
  EXPECT_EQ(imports, 2);
}

}  // namespace
}  // namespace axil
