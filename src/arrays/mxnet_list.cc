#include "arrays/mxnet_list.h"

#include <algorithm>
#include <array>
#include <map>

#include "arrays/npy.h"
#include "arrays/zip.h"
#include "base/checked.h"
#include "base/output_file.h"
#include "base/unpacking.h"
#include "base/watch.h"

namespace axil::mxnet {
namespace {

constexpr uint64_t kListMagic = 0x112;
// A record of version 0 has no such mark, and begins with its rank.
constexpr uint32_t kVersion1 = 0xF993FAC8;
constexpr uint32_t kVersion2 = 0xF993FAC9;
constexpr uint32_t kVersion3 = 0xF993FACA;  // NumPy's semantics: there are scalars and sizes of 0.
constexpr int32_t kCpu = 1;
constexpr uint64_t kMostArrays = 1'000'000;

enum Storage : uint8_t { Dense, RowSparse, CompressedRows };

constexpr std::array kTypes = {DType::Float32, DType::Float64, DType::Float16, DType::UInt8, DType::Int32,
                               DType::Int8,    DType::Int64,   DType::Bool,    DType::Int16, DType::UInt16,
                               DType::UInt32,  DType::UInt64,  DType::BFloat16};

/// `indices` are the numbers of the stored rows, or else the row pointers and the column numbers.
Tensor densify(const Shape& shape, const Tensor& values, const std::vector<Tensor>& indices) {
  const Tensor dense = Tensor::zeros(values.dtype(), shape);
  if (values.size() == 0) return dense;
  const std::vector<int64_t> positions = indices.back().to_vector<int64_t>();
  check(!shape.empty() && values.rank() > 0 && std::ssize(positions) == values.dim(0),
        "a sparse array is damaged");
  const auto put = [&](const Tensor& into, int64_t item) {
    checkpoint();
    check(positions[item] >= 0 && positions[item] < into.dim(0), "a sparse array has an index out of range");
    into.slice(0, positions[item], 1).copy_from(values.slice(0, item, 1));
  };
  if (indices.size() == 1) {
    for (int64_t item = 0; item < values.dim(0); ++item) put(dense, item);
    return dense;
  }
  const std::vector<int64_t> starts = indices[0].to_vector<int64_t>();
  check(shape.size() == 2 && std::ssize(starts) - 1 == shape[0] && std::ranges::is_sorted(starts) &&
            starts[0] == 0 && starts.back() == values.dim(0),
        "a sparse array has damaged row pointers");
  for (int64_t row = 0; row < shape[0]; ++row) {
    checkpoint();
    const Tensor line = dense.slice(0, row, 1).reshape({shape[1]});
    for (int64_t item = starts[row]; item < starts[row + 1]; ++item) put(line, item);
  }
  return dense;
}

void count_dense(UnpackingLimit& limit, DType dtype, const Shape& shape) {
  limit.count(checked_mul(element_count(shape), size_of(dtype)), str("a sparse array of shape {}", shape));
}

/// Walks the records, which have no lengths, without reading their elements.
class Walker {
 public:
  explicit Walker(SourcePtr source) : source_(std::move(source)), limit_(*source_) {}

  std::vector<StoredArray> list() {
    skip(2 * sizeof(uint64_t));
    std::vector<StoredArray> arrays;
    const auto count = next<uint64_t>();
    check(count <= kMostArrays, "it claims {} arrays, over the limit of {}", count, kMostArrays);
    while (arrays.size() < count) {
      checkpoint();
      arrays.push_back(record());
    }
    const auto names = next<uint64_t>();
    check(names == 0 || names == arrays.size(), "it has {} names for {} arrays", names, arrays.size());
    for (StoredArray& array : std::span(arrays).first(names)) {
      const auto length = next<uint64_t>();
      const uint64_t offset = skip(length);
      array.name.resize(length);
      source_->read(offset, std::as_writable_bytes(std::span(array.name)));
    }
    return arrays;
  }

 private:
  /// Returns where the skipped bytes begin.
  uint64_t skip(uint64_t bytes) {
    check(bytes <= source_->size() - position_, "it ends after {} bytes, in the middle of an array or a name",
          source_->size());
    return std::exchange(position_, position_ + bytes);
  }

  template <class T>
  T next() {
    T value{};
    source_->read(skip(sizeof(T)), std::as_writable_bytes(std::span(&value, 1)));
    return value;
  }

  template <class Size>
  Shape sizes(int64_t rank) {
    check(rank <= kMaxRank, "an array has {} axes", rank);
    Shape shape;
    while (std::ssize(shape) < rank) shape.push_back(next<Size>());
    return shape;
  }

  Shape shape() { return sizes<int64_t>(next<int32_t>()); }

  StoredArray elements(DType dtype, const Shape& shape) {
    const uint64_t offset = skip(checked_mul(element_count(shape), size_of(dtype)));
    return {"", dtype, shape, [source = source_, offset, dtype, shape] {
              const Tensor tensor = Tensor::empty(dtype == DType::Bool ? DType::UInt8 : dtype, shape);
              source->read(offset, {tensor.bytes(), tensor.byte_size()});
              return tensor.cast(dtype);
            }};
  }

  StoredArray sparse(DType dtype, const Shape& logical, Storage storage) {
    std::vector<StoredArray> indices(storage == RowSparse ? 1 : 2);
    for (StoredArray& index : indices) {
      index.dtype = dtype_of_flag(next<int32_t>());
      index.shape = shape();
    }
    // Each position has a row or an element.
    Shape stored{indices.back().shape.empty() ? 0 : indices.back().shape[0]};
    if (storage == RowSparse && !logical.empty())
      stored.insert(stored.end(), logical.begin() + 1, logical.end());
    const StoredArray values = elements(dtype, stored);
    for (StoredArray& index : indices) index = elements(index.dtype, index.shape);
    count_dense(limit_, dtype, logical);
    return {"", dtype, logical, [logical, values, indices] {
              std::vector<Tensor> loaded;
              for (const StoredArray& index : indices) loaded.push_back(index.load());
              return densify(logical, values.load(), loaded);
            }};
  }

  StoredArray record() {
    const auto mark = next<uint32_t>();
    const int32_t storage = mark == kVersion2 || mark == kVersion3 ? next<int32_t>() : Dense;
    check(storage >= Dense && storage <= CompressedRows, "an array has the unknown storage type {}", storage);
    // MXNet writes the shape of the stored elements without waiting until they are computed, so it may be
    // stale.
    if (storage != Dense) shape();
    const bool marked = mark >= kVersion1 && mark <= kVersion3;
    const int64_t rank = marked ? int64_t{next<int32_t>()} : mark;
    const Shape logical = marked ? sizes<int64_t>(rank) : sizes<uint32_t>(rank);
    if (mark == kVersion3 ? rank < 0 || std::ranges::count(logical, -1) > 0 : rank <= 0)
      return elements(DType::Float32, {0});

    skip(2 * sizeof(int32_t));  // The device.
    const DType dtype = dtype_of_flag(next<int32_t>());
    return storage == Dense ? elements(dtype, logical)
                            : sparse(dtype, logical, static_cast<Storage>(storage));
  }

  SourcePtr source_;
  UnpackingLimit limit_;
  uint64_t position_ = 0;
};

StoredArray held(std::string name, const Tensor& tensor) {
  return {std::move(name), tensor.dtype(), tensor.shape(), [tensor] { return tensor; }};
}

/// Unnamed arrays are arr_0, arr_1 and so on, and a sparse array is a folder of its parts.
std::vector<StoredArray> index_npz(const SourcePtr& source) {
  const std::vector<NamedArray> members = npy::read_archive(source);
  std::map<std::string, Tensor> by_name;
  for (const auto& [name, tensor] : members) by_name[name] = tensor;
  UnpackingLimit limit(*source);
  std::vector<StoredArray> arrays;
  for (const auto& [name, tensor] : members) {
    const std::string folder = name.substr(0, name.rfind('/') + 1);
    if (!by_name.contains(folder + "format") || !by_name.contains(folder + "indices") ||
        !by_name.contains(folder + "shape")) {
      arrays.push_back(held(name, tensor));
    } else if (name == folder + "data") {
      std::vector<Tensor> indices{by_name[folder + "indices"]};
      if (by_name.contains(folder + "indptr")) indices.insert(indices.begin(), by_name[folder + "indptr"]);
      const Shape shape = by_name[folder + "shape"].to_vector<int64_t>();
      count_dense(limit, tensor.dtype(), shape);
      arrays.push_back({folder.substr(0, folder.size() - 1), tensor.dtype(), shape,
                        [shape, values = tensor, indices] { return densify(shape, values, indices); }});
    }
  }
  size_t numbered = 0;
  while (numbered < arrays.size() && arrays[numbered].name == str("arr_{}", numbered)) ++numbered;
  if (numbered == arrays.size()) {
    for (StoredArray& array : arrays) array.name.clear();
  }
  return arrays;
}

template <class... T>
void put(OutputFile& file, const T&... values) {
  std::string bytes;
  (bytes.append(reinterpret_cast<const char*>(&values), sizeof(T)), ...);
  file.write(bytes);
}

}  // namespace

DType dtype_of_flag(int64_t flag) {
  check(flag >= 0 && flag < std::ssize(kTypes), "{} is not the number of an element type", flag);
  return kTypes[flag];
}

bool is_list(const Source& source) {
  return source.head(sizeof(kListMagic)) ==
         std::string_view(reinterpret_cast<const char*>(&kListMagic), sizeof(kListMagic));
}

std::vector<StoredArray> index_list(const SourcePtr& source) {
  if (is_zip(*source)) return index_npz(source);
  if (npy::is_npy(*source)) return {held("", npy::read(*source))};
  check(is_list(*source), "{} is not a file of MXNet's arrays", source->label());
  try {
    return Walker(source).list();
  } catch (const Error& error) {
    fail("{} is truncated or damaged: {}", source->label(), error.what());
  }
}

std::vector<NamedArray> read_list(const SourcePtr& source) {
  std::vector<NamedArray> arrays;
  for (const StoredArray& array : index_list(source)) arrays.push_back({array.name, array.load()});
  return arrays;
}

void write_list(const std::filesystem::path& path, const std::vector<NamedArray>& arrays) {
  const uint64_t names =
      std::ranges::count_if(arrays, [](const NamedArray& array) { return !array.name.empty(); });
  check(names == 0 || names == arrays.size(), "either every array must have a name, or none");
  OutputFile file(path);
  put(file, kListMagic, uint64_t{0}, uint64_t{arrays.size()});
  for (const auto& [name, tensor] : arrays) {
    const auto* type = std::ranges::find(kTypes, tensor.dtype());
    check(type != kTypes.end(), "MXNet has no arrays of {}", tensor.dtype());
    // MXNet reads version 3 only in its NumPy mode, and version 2 only outside it, where there are no
    // scalars.
    check(tensor.size() > 0, "MXNet's files cannot hold an empty array, of shape {}", tensor.shape());
    const Tensor dense = tensor.rank() == 0 ? tensor.reshape({1}) : tensor.dense();
    put(file, kVersion2, int32_t{Dense}, int32_t{dense.rank()});
    for (const int64_t size : dense.shape()) put(file, size);
    put(file, kCpu, int32_t{0}, static_cast<int32_t>(type - kTypes.begin()));
    file.write({reinterpret_cast<const char*>(dense.bytes()), dense.byte_size()});
  }
  put(file, names);
  for (const NamedArray& array : std::span(arrays).first(names)) {
    put(file, uint64_t{array.name.size()});
    file.write(array.name);
  }
  file.commit();
}

}  // namespace axil::mxnet
