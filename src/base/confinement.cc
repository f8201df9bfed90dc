#include "base/confinement.h"

#include <algorithm>

#include "base/error.h"

namespace axil {

namespace fs = std::filesystem;

bool belongs_to(const fs::path& file, const fs::path& model) try {
  const fs::path folder = fs::canonical(fs::absolute(model).parent_path());
  const fs::path target = fs::weakly_canonical(fs::absolute(file));
  return std::ranges::mismatch(folder, target).in1 == folder.end() ||
         target.parent_path() == fs::weakly_canonical(model).parent_path();
} catch (const fs::filesystem_error& error) {
  fail("cannot read {}: {}", quote(file.string()), error.code().message());
}

}  // namespace axil
