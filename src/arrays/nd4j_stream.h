// ND4J's arrays, and the streams that Nd4j.write and Java's DataOutputStream make.
#pragma once

#include <span>
#include <string>

#include "axil/tensor.h"
#include "base/source.h"

namespace axil::nd4j {

/// Reads ND4J's "shape info" for a buffer of `available` elements, and checks that it stays inside. An empty
/// array of rank 0 stands for an empty list, and so gets the shape [0].
Geometry parse_shape_info(std::span<const int64_t> info, int64_t available);

/// Turns the elements of a dense tensor from one byte order into the other, in place.
void swap_bytes(const Tensor& tensor);

/// An array of a file, whose elements are read when they are asked for.
struct StoredArray {
  SourcePtr source;
  uint64_t offset = 0;
  int64_t count = 0;  ///< Of the elements at `offset`, which `geometry` indexes.
  DType dtype = DType::Undefined;
  Geometry geometry;
  bool big_endian = true;

  /// In row-major order.
  Tensor load() const;
};

/// Reads a file from its start. Each call throws if the file ends too soon.
class JavaStream {
 public:
  explicit JavaStream(SourcePtr source) : source_(std::move(source)) {}

  bool boolean() { return unsigned_number(1) != 0; }
  int32_t int32() { return static_cast<int32_t>(unsigned_number(4)); }
  double real();
  std::string text();
  StoredArray array();

 private:
  uint64_t take(uint64_t count, size_t width = 1);
  uint64_t unsigned_number(size_t width);
  StoredArray buffer();

  SourcePtr source_;
  uint64_t offset_ = 0;
};

/// Whether the file begins as Nd4j.write does.
bool is_array_stream(const Source& source);

}  // namespace axil::nd4j
