#include "axil/arrays.h"

#include "arrays/mxnet_list.h"
#include "arrays/nd4j_stream.h"
#include "arrays/npy.h"
#include "arrays/zip.h"
#include "axil/model.h"
#include "base/error.h"
#include "formats/onnx/onnx.h"

namespace axil {
namespace {

std::vector<NamedArray> arrays_in(const SourcePtr& source) {
  if (npy::is_npy(*source)) return {{"", npy::read(*source)}};
  if (is_zip(*source)) return npy::read_archive(source);
  if (mxnet::is_list(*source)) return mxnet::read_list(source);
  if (nd4j::is_array_stream(*source)) return {{"", nd4j::JavaStream(source).array().load()}};

  // An ONNX tensor has no signature, so it is whatever remains.
  try {
    NamedArray array;
    array.tensor = onnx::read_tensor(source, &array.name);
    return {array};
  } catch (const Error& error) {
    fail("{} is not an .npy file, an .npz file, an ND4J array or a whole ONNX tensor ({})", source->label(),
         error.what());
  }
}

}  // namespace

std::vector<NamedArray> read_arrays(const std::filesystem::path& path) {
  return classified(ErrorKind::Input, [&] { return arrays_in(Source::open(path)); });
}

std::vector<NamedArray> read_arrays(std::span<const std::byte> bytes, const std::string& name) {
  const std::string_view content(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return classified(ErrorKind::Input,
                    [&] { return arrays_in(Source::from_memory(std::string(content), name)); });
}

std::vector<NamedArray> to_arrays(const Outputs& outputs) {
  std::vector<NamedArray> arrays;
  for (const auto& [name, datum] : outputs) {
    if (datum.is_tensor()) arrays.push_back({name, datum.tensor().dense()});
    for (size_t i = 0; datum.is_sequence() && i < datum.sequence().size(); ++i) {
      arrays.push_back({str("{}/{}", name, i), datum.sequence()[i].dense()});
    }
  }
  return arrays;
}

std::string to_npz(const std::vector<NamedArray>& arrays) { return npy::encode_archive(arrays); }

void write_npz(const std::filesystem::path& path, const std::vector<NamedArray>& arrays) {
  npy::write_archive(path, arrays);
}

}  // namespace axil
