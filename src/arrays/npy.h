// NumPy's files: .npy holds one array, and .npz is a ZIP archive of those.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "axil/arrays.h"
#include "base/source.h"

namespace axil::npy {

bool is_npy(const Source& source);
/// Takes either byte order. An array in Fortran order comes back as a transposed view.
Tensor read(const Source& source);
/// The bytes of an .npy file. Types that NumPy lacks are widened.
std::string encode(const Tensor& tensor);

std::vector<NamedArray> read_archive(const SourcePtr& source);
std::string encode_archive(const std::vector<NamedArray>& arrays);
void write_archive(const std::filesystem::path& path, const std::vector<NamedArray>& arrays);

}  // namespace axil::npy
