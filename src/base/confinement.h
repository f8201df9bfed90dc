#pragma once

#include <filesystem>

namespace axil {

/// Whether a model may read `file` of its own accord: with all links followed, it must be in the folder of
/// `model` or under it. It may also lie beside what the model's own link leads to, as in a Hugging Face
/// cache.
bool belongs_to(const std::filesystem::path& file, const std::filesystem::path& model);

}  // namespace axil
