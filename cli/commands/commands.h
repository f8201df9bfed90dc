// Each command has a file of its name, and a line in main.cc.
#pragma once

#include "options/command.h"

namespace axil::cli {

CommandPtr info_command();
CommandPtr run_command();
CommandPtr bench_command();
CommandPtr convert_command();
CommandPtr quantize_command();
CommandPtr verify_command();
CommandPtr view_command();
CommandPtr serve_command();

}  // namespace axil::cli
