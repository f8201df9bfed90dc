// The numbers of ONNX's protobuf messages: one namespace for each message, one constant for each field.
#pragma once

#include <array>
#include <cstdint>

#include "axil/dtype.h"

namespace axil::onnx {

/// The newest version of the standard operator set whose meaning Axil knows.
inline constexpr int64_t kNewestOpset = 29;

namespace model_field {
inline constexpr uint32_t kIrVersion = 1, kProducerName = 2, kProducerVersion = 3, kDomain = 4,
                          kModelVersion = 5, kDocString = 6, kGraph = 7, kOpsetImport = 8, kMetadata = 14,
                          kTrainingInfo = 20, kFunction = 25;
}
namespace opset_field {
inline constexpr uint32_t kDomain = 1, kVersion = 2;
}
/// A pair of strings, in metadata and in a tensor's external data.
namespace entry_field {
inline constexpr uint32_t kKey = 1, kValue = 2;
}
namespace graph_field {
inline constexpr uint32_t kNode = 1, kName = 2, kInitializer = 5, kDocString = 10, kInput = 11, kOutput = 12,
                          kValueInfo = 13, kSparseInitializer = 15, kMetadata = 16;
}
namespace function_field {
inline constexpr uint32_t kName = 1, kInput = 4, kOutput = 5, kNode = 7, kOpsetImport = 9, kDomain = 10,
                          kDefaultAttribute = 11, kOverload = 13;
}
namespace node_field {
inline constexpr uint32_t kInput = 1, kOutput = 2, kName = 3, kOpType = 4, kAttribute = 5, kDocString = 6,
                          kDomain = 7, kOverload = 8;
}
namespace attribute_field {
inline constexpr uint32_t kName = 1, kFloat = 2, kInt = 3, kString = 4, kTensor = 5, kGraph = 6, kFloats = 7,
                          kInts = 8, kStrings = 9, kTensors = 10, kGraphs = 11, kTypeProto = 14, kType = 20,
                          kReference = 21, kSparseTensor = 22;
}
namespace tensor_field {
inline constexpr uint32_t kDims = 1, kDataType = 2, kSegment = 3, kFloatData = 4, kInt32Data = 5,
                          kStringData = 6, kInt64Data = 7, kName = 8, kRawData = 9, kDoubleData = 10,
                          kUInt64Data = 11, kExternalData = 13, kDataLocation = 14;
/// Only in ND4J's copy of the message. ONNX has since given number 16 to metadata.
inline constexpr uint32_t kHalfData = 15, kBoolData = 16;
}  // namespace tensor_field
namespace sparse_tensor_field {
inline constexpr uint32_t kValues = 1, kIndices = 2, kDims = 3;
}
namespace value_info_field {
inline constexpr uint32_t kName = 1, kType = 2;
}
namespace type_field {
inline constexpr uint32_t kTensor = 1, kSequence = 4, kMap = 5, kOpaque = 7, kSparseTensor = 8, kOptional = 9;
}
/// Within the type of a tensor, a sequence or an optional. Only a tensor has a shape.
namespace element_field {
inline constexpr uint32_t kType = 1, kShape = 2;
}
namespace map_field {
inline constexpr uint32_t kKey = 1, kValue = 2;
}
namespace shape_field {
inline constexpr uint32_t kDim = 1;
}
namespace dim_field {
inline constexpr uint32_t kValue = 1, kParam = 2, kDenotation = 3;
}

/// The values of attribute_field::kType.
enum class AttributeType : uint8_t {
  Undefined,
  Float,
  Int,
  String,
  Tensor,
  Graph,
  Floats,
  Ints,
  Strings,
  Tensors,
  Graphs,
  SparseTensor,
  SparseTensors,
  Type,
  Types,
};

/// The value of tensor_field::kDataLocation for elements in another file.
inline constexpr int32_t kExternalLocation = 1;

/// Indexed by ONNX's code for the type. The two gaps are the complex types.
inline constexpr std::array kDTypesByCode{
    DType::Undefined,      DType::Float32,  DType::UInt8,        DType::Int8,           DType::UInt16,
    DType::Int16,          DType::Int32,    DType::Int64,        DType::String,         DType::Bool,
    DType::Float16,        DType::Float64,  DType::UInt32,       DType::UInt64,         DType::Undefined,
    DType::Undefined,      DType::BFloat16, DType::Float8E4M3FN, DType::Float8E4M3FNUZ, DType::Float8E5M2,
    DType::Float8E5M2FNUZ, DType::UInt4,    DType::Int4,         DType::Float4E2M1,     DType::Float8E8M0,
    DType::UInt2,          DType::Int2,
};

/// Undefined for a type that Axil does not have.
constexpr DType dtype_from_code(int64_t code) {
  return code > 0 && code < std::ssize(kDTypesByCode) ? kDTypesByCode[code] : DType::Undefined;
}

constexpr int32_t code_of(DType dtype) {
  int32_t code = 0;
  while (kDTypesByCode[code] != dtype) ++code;
  return code;
}

}  // namespace axil::onnx
