// Tar archives, compressed with gzip or not.
#pragma once

#include <string>
#include <vector>

#include "base/function_ref.h"
#include "base/source.h"

namespace axil {

struct TarMember {
  std::string name;
  SourcePtr content;
};

/// True of any gzip file too.
bool is_tar(const Source& source);

/// Decides by a file's name and its first 512 bytes.
using TarFilter = FunctionRef<bool(const std::string& name, std::string_view head)>;

/// Unpacks into memory the regular files that are not empty and are `wanted`.
std::vector<TarMember> read_tar(const Source& source, TarFilter wanted);

}  // namespace axil
