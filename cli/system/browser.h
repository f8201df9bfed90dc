#pragma once

#include <filesystem>
#include <string_view>

namespace axil::cli {

/// Writes a page about `subject` to the user's cache folder, prints its path, and asks the desktop to open
/// it.
void show_in_browser(const std::filesystem::path& subject, std::string_view page);

}  // namespace axil::cli
