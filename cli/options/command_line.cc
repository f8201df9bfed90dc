#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "base/error.h"
#include "options/command.h"
#include "output/terminal.h"
#include "output/text.h"

namespace axil::cli {
namespace {

class Cli11Arguments : public Arguments {
 public:
  explicit Cli11Arguments(CLI::App& app) : app_(app) {}

  void group(const char* title) override { app_.option_defaults()->group(title); }

  void positional(const char* name, const char* help, std::string& value, bool required) override {
    add(name, "", help, [&value](const std::string& text) { value = text; })->required(required);
  }

  void rest(const char* name, const char* help, std::vector<std::string>& values) override {
    add(name, "", help, [&values](const std::string& text) { values.push_back(text); })
        ->expected(0, -1)
        ->allow_extra_args()
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  }

  void flag(const char* names, const char* help, bool& value) override {
    app_.add_flag_callback(names, [&value] { value = true; }, help);
  }

  void clearing_flag(const char* names, const char* help, bool& value) override {
    app_.add_flag_callback(names, [&value] { value = false; }, help);
  }

  void option(const char* names, const char* placeholder, const char* help, Handler handler) override {
    add(names, placeholder, help, std::move(handler));
  }

  void repeated(const char* names, const char* placeholder, const char* help, Handler handler) override {
    add(names, placeholder, help, std::move(handler))->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  }

  void list(const char* names, const char* placeholder, const char* help,
            std::vector<std::string>& values) override {
    add(names, placeholder, help, [&values](const std::string& text) { values.push_back(text); })
        ->expected(1, -1)
        ->allow_extra_args()
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  }

 private:
  CLI::Option* add(const std::string& names, const char* placeholder, const char* help, Handler handler) {
    const auto receive = [names, handler = std::move(handler)](const CLI::results_t& values) {
      try {
        for (const std::string& value : values) handler(value);
      } catch (const Error& error) {
        throw CLI::ValidationError(names.substr(names.rfind(',') + 1), error.what());
      }
      return true;
    };
    return app_.add_option(names, CLI::callback_t(receive), help)->type_name(placeholder);
  }

  CLI::App& app_;
};

}  // namespace

const char* version() { return AXIL_VERSION; }

Status dispatch(const std::vector<CommandPtr>& commands, int argc, char** argv) {
  CLI::App app("Axil runs, explains and converts neural networks.", "axil");
  app.set_help_flag("-h,--help", "Show this help");
  app.set_version_flag("--version", "axil " AXIL_VERSION, "Show the version");
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(32);
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  app.get_formatter()->label("Positionals", "Arguments");
  app.get_formatter()->label("REQUIRED", "");
  Interrupt timeout;
  for (const CommandPtr& command : commands) {
    Cli11Arguments arguments(*app.add_subcommand(command->name(), command->summary())->group("Commands"));
    arguments.option("--timeout", "S", command->timeout_help(), [&](const std::string& text) {
      timeout.timeout.emplace(parse_real(text));
      check(timeout.timeout->count() > 0, "{} is not a time above 0", quote(text));
    });
    command->declare(arguments);
  }

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return Status::Done;
  } catch (const CLI::ParseError& error) {
    const std::vector<CLI::App*> chosen = app.get_subcommands();
    print_error(error.what());
    print_note("See `axil " + (chosen.empty() ? "" : chosen[0]->get_name() + " ") + "--help`.");
    return Status::BadUsage;
  }
  for (const CommandPtr& command : commands) {
    if (app.got_subcommand(command->name())) return command->execute_within(timeout);
  }
  std::fputs(app.help().c_str(), stderr);
  return Status::BadUsage;
}

}  // namespace axil::cli
