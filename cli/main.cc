#include <csignal>
#include <cstdio>
#include <new>

#include "base/error.h"
#include "commands/commands.h"
#include "output/terminal.h"

int main(int argc, char** argv) {
  using namespace axil::cli;
  std::signal(SIGXFSZ, SIG_IGN);  // so that a limit on the size of files fails a write, as a full disk does
  try {
    const Status status = dispatch({info_command(), run_command(), bench_command(), convert_command(),
                                    quantize_command(), verify_command(), view_command(), serve_command()},
                                   argc, argv);
    axil::check(std::fflush(stdout) == 0 && !std::ferror(stdout), "cannot write to standard output");
    return static_cast<int>(status);
  } catch (const std::bad_alloc&) {
    print_error("out of memory");
  } catch (const std::exception& error) {
    print_error(error.what());
  }
  return static_cast<int>(Status::Failed);
}
