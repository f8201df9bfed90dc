// Files of arrays.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "axil/tensor.h"

#pragma GCC visibility push(default)
namespace axil {

class Graph;
class Outputs;

struct NamedArray {
  std::string name;  ///< Empty if the file gives none.
  Tensor tensor;
};

/// Reads NumPy's .npy and .npz files, MXNet's lists, Nd4j.write's streams and TensorProto files, in the
/// file's order. The format is told from the content.
std::vector<NamedArray> read_arrays(const std::filesystem::path& path);
/// The same from memory. `name` stands for the path in errors.
std::vector<NamedArray> read_arrays(std::span<const std::byte> bytes, const std::string& name);

/// For those who take only tensors. A sequence becomes NAME/0, NAME/1, ..., and an absent optional nothing.
std::vector<NamedArray> to_arrays(const Outputs& outputs);

/// Writes a file for `numpy.load`, whole or not at all. Types that NumPy lacks, such as bfloat16 and int4,
/// are widened without loss to float32, int8 or uint8.
void write_npz(const std::filesystem::path& path, const std::vector<NamedArray>& arrays);
/// The bytes of that file.
std::string to_npz(const std::vector<NamedArray>& arrays);

/// The arrays that a model's file stores, under their names and in row-major order.
std::vector<NamedArray> weights_of(const Graph& graph);

enum class ProtoDialect : uint8_t {
  Common,  ///< What ONNX's TensorProto and that of org.nd4j.ir share.
  Nd4j,    ///< Halves go into ND4J's own field 15, and bools into its field 16.
};

/// Reads either dialect.
NamedArray from_tensor_proto(std::string_view bytes);
/// Refuses the element types that ND4J lacks.
std::string to_tensor_proto(const NamedArray& array, ProtoDialect dialect = ProtoDialect::Common);

}  // namespace axil
#pragma GCC visibility pop
