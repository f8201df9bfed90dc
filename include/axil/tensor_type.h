#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "axil/dtype.h"
#include "axil/value.h"

#pragma GCC visibility push(default)
namespace axil {

/// An element type and a shape, either of which may be unknown: what ONNX's TypeProto says of a tensor.
/// A call that throws leaves it as it was.
class TensorType {
 public:
  /// Unknown (the default), a number that is not negative, or a name that is not empty.
  using Size = std::variant<std::monostate, int64_t, std::string>;
  using Sizes = std::vector<Size>;
  enum class Framing : uint8_t {
    Plain,
    Delimited,  ///< After its length as a varint, so that several can follow each other.
  };

  /// With no shape, the rank is unknown. A scalar has an empty one.
  explicit TensorType(DType dtype = DType::Undefined, std::optional<Sizes> shape = std::nullopt);
  /// That of a graph's tensor. A formula becomes a name.
  static TensorType of(const Value& value);

  DType dtype() const { return dtype_; }
  const std::optional<Sizes>& shape() const { return shape_; }

  void set_dtype(DType dtype) { dtype_ = dtype; }
  void clear_dtype() { dtype_ = DType::Undefined; }
  void set_shape(Sizes shape);
  /// A negative axis counts from the end.
  void set_size(int axis, Size size);
  void clear_shape() { shape_.reset(); }

  /// Adds what `other` knows: a number says more than a name, and a name more than nothing. Of two names,
  /// this type's stays. Throws if two element types, two ranks or two numbers differ.
  void merge(const TensorType& other);

  /// As a TypeProto.
  std::string to_proto(Framing framing = Framing::Plain) const;
  static TensorType from_proto(std::string_view bytes, Framing framing = Framing::Plain);
  /// Any number of delimited TypeProtos.
  static std::vector<TensorType> from_proto_stream(std::string_view bytes);
  /// As a TensorShapeProto, which cannot say that there is no shape: then this throws.
  std::string shape_to_proto(Framing framing = Framing::Plain) const;
  void set_shape_from_proto(std::string_view bytes, Framing framing = Framing::Plain);

  bool operator==(const TensorType&) const = default;

 private:
  DType dtype_ = DType::Undefined;
  std::optional<Sizes> shape_;
};

/// As in "float32[N,3,?]", "float32" if there is no shape, or "?[2]" if there is no element type.
std::string to_string(const TensorType& type);

}  // namespace axil
#pragma GCC visibility pop
