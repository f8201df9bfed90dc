// How a command describes its arguments. CLI11 does the parsing, and only command_line.cc includes it.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "axil/interrupt.h"
#include "base/watch.h"

namespace axil::cli {

enum class Status { Done = 0, Failed = 1, BadUsage = 2 };

class Arguments {
 public:
  /// Receives an option's value. An Error that it throws is reported as bad usage.
  using Handler = std::function<void(const std::string&)>;

  virtual ~Arguments() = default;

  /// Options declared from now on are listed under this title.
  virtual void group(const char* title) = 0;
  virtual void positional(const char* name, const char* help, std::string& value, bool required = true) = 0;
  /// Takes all the positional arguments that are left.
  virtual void rest(const char* name, const char* help, std::vector<std::string>& values) = 0;
  virtual void flag(const char* names, const char* help, bool& value) = 0;
  virtual void clearing_flag(const char* names, const char* help, bool& value) = 0;
  /// `names` is as in "-o,--out", and `placeholder` stands for the value in the help.
  virtual void option(const char* names, const char* placeholder, const char* help, Handler handler) = 0;
  /// The same, but it may be given many times.
  virtual void repeated(const char* names, const char* placeholder, const char* help, Handler handler) = 0;
  /// An option that takes all the values up to the next option.
  virtual void list(const char* names, const char* placeholder, const char* help,
                    std::vector<std::string>& values) = 0;
};

class Command {
 public:
  Command(const char* name, const char* summary) : name_(name), summary_(summary) {}
  virtual ~Command() = default;

  const char* name() const { return name_; }
  const char* summary() const { return summary_; }

  virtual const char* timeout_help() const { return "Give up after this many seconds"; }

  virtual void declare(Arguments& arguments) = 0;
  /// An Error that it throws is reported as a failure.
  virtual Status execute() = 0;
  /// `timeout` is that of --timeout. By default, it bounds the whole command.
  virtual Status execute_within(const Interrupt& timeout) {
    return watched(timeout, [this] { return execute(); });
  }

 private:
  const char* name_;
  const char* summary_;
};

using CommandPtr = std::shared_ptr<Command>;

/// As in "0.1.0".
const char* version();

/// Parses the command line, and executes the command that it names.
Status dispatch(const std::vector<CommandPtr>& commands, int argc, char** argv);

}  // namespace axil::cli
