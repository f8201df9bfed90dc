// Wherever the command takes a file of data, "-" is standard input or output, and a pipe will do.
#pragma once

#include <string>
#include <string_view>

#include "base/source.h"

namespace axil::cli {

/// A pipe is read to its end, into memory.
SourcePtr open_input(const std::string& path);
/// The same, but as bytes, of which there may be none.
std::string read_input(const std::string& path);
/// As UTF-8 with no byte order mark. Windows' UTF-16 is converted.
std::string decode_text(const std::string& bytes, const std::string& label);
/// Whether it starts as text does.
bool is_text(const Source& source);
bool is_utf8(std::string_view text);

/// True for "-", and for any other name of that stream, such as /dev/stdout.
bool is_standard_output(const std::string& path);
/// Refuses a terminal.
void write_binary_to_standard_output(std::string_view bytes);

}  // namespace axil::cli
