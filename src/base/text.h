// Text that people have typed or saved. None of this follows the locale.
#pragma once

#include <string>
#include <string_view>

namespace axil {

/// Without the spaces, tabs and line ends around it.
std::string_view trim(std::string_view text);
/// Changes ASCII letters alone.
std::string lower_case(std::string_view text);
/// Without the byte order mark that Windows editors put first.
std::string_view without_bom(std::string_view text);

}  // namespace axil
