#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

#pragma GCC visibility push(default)
namespace axil {

/// Which of the classes below an Error is. `Other` is none of them, as when a file cannot be written.
enum class ErrorKind : uint8_t { Other, Input, Model, Unsupported, MemoryLimit, Cancelled };

/// Every refusal. The message names the file, node or input, what came and what was expected.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message, ErrorKind kind = ErrorKind::Other)
      : std::runtime_error(message), kind_(kind) {}

  ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

/// The inputs or the options do not fit the model.
class InputError : public Error {
 public:
  explicit InputError(const std::string& message) : Error(message, ErrorKind::Input) {}
};

/// The model's files are missing, damaged or inconsistent.
class ModelError : public Error {
 public:
  explicit ModelError(const std::string& message) : Error(message, ErrorKind::Model) {}
};

/// The model needs something that Axil cannot run or write.
class UnsupportedError : public Error {
 public:
  explicit UnsupportedError(const std::string& message) : Error(message, ErrorKind::Unsupported) {}
};

/// The work needs more memory than its limit allows, or than there is.
class MemoryLimitError : public Error {
 public:
  explicit MemoryLimitError(const std::string& message) : Error(message, ErrorKind::MemoryLimit) {}
};

/// A call has reached its timeout, or has been cancelled.
class Cancelled : public Error {
 public:
  explicit Cancelled(const std::string& message) : Error(message, ErrorKind::Cancelled) {}
};

}  // namespace axil
#pragma GCC visibility pop
