#include "system/browser.h"

#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "base/error.h"
#include "base/output_file.h"
#include "output/terminal.h"

namespace axil::cli {
namespace {

namespace fs = std::filesystem;

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

/// Unlike /tmp, it is the user's own, and the same model's page replaces the last one.
fs::path cache_folder() {
  const fs::path cache = setting("XDG_CACHE_HOME");
  const fs::path home = setting("HOME");
  check(cache.is_absolute() || home.is_absolute(), "HOME is not set, so name a file for the page with -o");
  return (cache.is_absolute() ? cache : home / ".cache") / "axil";
}

/// Does not wait, and shares no stream, since the program may live as long as the browser does.
bool launch(std::string program, std::string argument) {
  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    posix_spawn_file_actions_addopen(&streams, stream, "/dev/null", O_RDWR, 0);
  }
  const std::array<char*, 3> arguments{program.data(), argument.data(), nullptr};
  const int error = posix_spawnp(nullptr, program.c_str(), &streams, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&streams);
  return error == 0;
}

}  // namespace

void show_in_browser(const fs::path& subject, std::string_view page) {
  const fs::path folder = cache_folder();
  fs::create_directories(folder);
  const fs::path path = folder / str("{:016x}.html", fs::hash_value(fs::absolute(subject)));
  write_file(path, page);
  print_line(escape(path.string()));
  const std::string opener = setting("BROWSER").empty() ? "xdg-open" : setting("BROWSER");
  if (!launch(opener, path)) print_note(str("Cannot start {}. Open the page in a browser.", quote(opener)));
}

}  // namespace axil::cli
