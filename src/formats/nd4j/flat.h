// What SameDiff's graphs and UI logs share: FlatBuffers that are not trusted, and the arrays in them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "array_generated.h"
#include "axil/tensor.h"

namespace axil::nd4j {

/// The root of a buffer that is aligned to 8 bytes. Null if any offset or length in it is unsound.
template <class Table>
const Table* verified(std::string_view bytes) {
  if (bytes.size() < 8 || bytes.size() >= FLATBUFFERS_MAX_BUFFER_SIZE) return nullptr;
  // A table takes at least 4 bytes.
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size(), 8,
                                 static_cast<flatbuffers::uoffset_t>(bytes.size()));
  return verifier.VerifyBuffer<Table>(nullptr) ? flatbuffers::GetRoot<Table>(bytes.data()) : nullptr;
}

/// Copies fields out of a verified buffer. Many offsets may lead to one long string or vector, so this throws
/// once the copies are out of all proportion to the buffer. An absent field is empty.
class Copier {
 public:
  explicit Copier(std::string_view buffer) : buffer_(buffer), allowance_(16 * buffer.size()) {}

  std::string text(const flatbuffers::String* from);
  /// Verifies each string itself. The verifier would take quadratic time where many tables share one list.
  std::vector<std::string> texts(const flatbuffers::Vector<uint32_t>* offsets);
  template <class T, class Stored>
  std::vector<T> numbers(const flatbuffers::Vector<Stored>* from) {
    if (from == nullptr) return {};
    spend(from->size() * sizeof(Stored));
    std::vector<Stored> aligned(from->size());  // Java aligns the elements less strictly than C++ does
    std::copy_n(from->Data(), from->size() * sizeof(Stored), reinterpret_cast<uint8_t*>(aligned.data()));
    return {aligned.begin(), aligned.end()};
  }

  /// Where the elements of an array of numbers lie among its bytes.
  Geometry geometry(const fb::Array& array);
  Tensor tensor(const fb::Array& array);

 private:
  void spend(size_t bytes);
  Tensor strings(const fb::Array& array);

  std::string_view buffer_;
  size_t allowance_;
};

/// Undefined for a type that Axil does not have.
DType to_dtype(fb::ElementType type);
/// Unstated for a type that ND4J does not have.
fb::ElementType to_element_type(DType dtype);

/// Big-endian, as Java writes it. The tensor's type is one of ND4J's, and not a string.
flatbuffers::Offset<fb::Array> write_array(flatbuffers::FlatBufferBuilder& builder, const Tensor& tensor);

}  // namespace axil::nd4j
