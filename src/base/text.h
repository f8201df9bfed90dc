// Text that people have typed or saved. None of this follows the locale.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace axil {

/// Without the spaces, tabs and line ends around it.
std::string_view trim(std::string_view text);
/// Changes ASCII letters alone.
std::string lower_case(std::string_view text);
/// Without the byte order mark that Windows editors put first.
std::string_view without_bom(std::string_view text);

/// The lines of a UTF-8 file, however they end. `label` names the file in the error.
std::vector<std::string> lines_of(std::string_view text, const std::string& label);
/// The names of classes, one on each line, without the blanks around them.
std::vector<std::string> labels_of(std::string_view text, const std::string& label);

}  // namespace axil
