#include "axil/nd.h"

#include <gtest/gtest.h>

#include "axil/graph.h"
#include "support/scratch_folder.h"

namespace axil {
namespace {

using Floats = std::vector<float>;

NDArray matrix() { return Tensor::of<float>({2, 3}, {1, 2, 3, 4, 5, 6}); }

TEST(Nd, OperatorsCopyWhatTheyOnlyRearrange) {
  const NDArray x = matrix();
  const NDArray swapped = nd::swapaxes(x, {.dim1 = 0, .dim2 = -1});
  const std::vector others = {nd::swapaxes(x), nd::reshape(x, {.shape = {-1}}), nd::flatten(x),
                              nd::slice(x, {.begin = {0}, .end = {2}})};
  x.assign(Floats(6));
  EXPECT_EQ(swapped.shape(), (Shape{3, 2}));
  EXPECT_EQ(swapped.to_vector<float>(), (Floats{1, 4, 2, 5, 3, 6}));
  for (const NDArray& other : others) EXPECT_EQ(other.to_vector<float>(), (Floats{1, 2, 3, 4, 5, 6}));
}

TEST(Nd, AViewSharesTheElements) {
  const NDArray x = matrix();
  const NDArray flat = nd::view("reshape", x, {{"shape", "(-3,)"}});
  EXPECT_EQ(flat.shape(), Shape{6});
  EXPECT_EQ(flat.bytes(), x.bytes());
  EXPECT_THROW(nd::view("relu", x), InputError);
}

TEST(Nd, OutIsCheckedAndMayOverlap) {
  const NDArray x = matrix();
  EXPECT_THROW(nd::swapaxes(x, {.dim2 = 1, .out = x}), Error);
  EXPECT_THROW(nd::swapaxes(x, {.out = x.cast(DType::Int32)}), Error);
  EXPECT_EQ(nd::swapaxes(x, {.dim2 = 1, .out = x.reshape({3, 2})}).bytes(), x.bytes());
  EXPECT_EQ(x.to_vector<float>(), (Floats{1, 4, 2, 5, 3, 6}));
}

TEST(Nd, StructsCarryEveryKindOfParameter) {
  const NDArray x = matrix();
  EXPECT_EQ(nd::slice(x, {.begin = {1, nd::None}, .end = {nd::None, -1}}).to_vector<float>(), (Floats{4, 5}));
  EXPECT_EQ(nd::FullyConnected({x, x}, {.num_hidden = 2, .no_bias = true}).to_vector<float>(),
            (Floats{14, 32, 32, 77}));
  EXPECT_EQ(nd::_full({}, {.shape = {1}, .dtype = "float64", .value = 0.1}).item<double>(), 0.1);
  EXPECT_EQ(nd::split(x, {.num_outputs = 3})[2].to_vector<float>(), (Floats{3, 6}));
  EXPECT_THROW(nd::expand_dims(x), Error);
}

TEST(Nd, SavedArraysLoad) {
  const ScratchFolder folder;
  nd::save(folder / "x.nd", {{"x", nd::transpose(matrix())}});
  for (const auto& arrays : {nd::load(folder / "x.nd"), read_arrays(folder / "x.nd")}) {
    EXPECT_EQ(arrays.at(0).name, "x");
    EXPECT_EQ(arrays.at(0).tensor.to_vector<float>(), (Floats{1, 4, 2, 5, 3, 6}));
  }
}

TEST(DataDesc, DescribesAnInput) {
  constexpr std::string_view kGraph =
      R"({"heads": [[0, 0]], "nodes": [{"op": "null", "name": "data", "inputs": []}]})";
  const DataDesc desc("data", {5, Dim::symbol("N")}, DType::Int32, Layout("TN"));
  const Value input = read(std::as_bytes(std::span(kGraph)), ReadOptions().describe(desc)).inputs().at(0);
  EXPECT_EQ(DataDesc(input.name, *input.shape, input.dtype, input.layout), desc);
  EXPECT_EQ(desc.batch_axis(), 1);
}

}  // namespace
}  // namespace axil
