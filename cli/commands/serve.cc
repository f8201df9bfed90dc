#include <algorithm>
#include <thread>

#include "base/error.h"
#include "base/machine.h"
#include "commands/commands.h"
#include "options/model_options.h"
#include "output/terminal.h"
#include "output/text.h"
#include "serve/models/loader.h"
#include "serve/service.h"
#include "system/streams.h"

namespace axil::cli {
namespace {

/// Splits [NAME=]MODEL, in which the path may contain "=" too.
std::pair<std::string, std::filesystem::path> parse_served(const std::string& text) {
  const size_t equals = text.find('=');
  std::error_code missing;
  if (equals != text.npos && equals < text.find('/') && !std::filesystem::exists(text, missing))
    return {text.substr(0, equals), text.substr(equals + 1)};
  check(!text.empty(), "a model's path is empty");
  const std::filesystem::path whole = std::filesystem::absolute(text).lexically_normal();
  const std::filesystem::path name = (whole.has_filename() ? whole : whole.parent_path()).filename();
  return {std::filesystem::is_directory(whole, missing) ? name : name.stem(), text};
}

class Serve : public Command {
 public:
  Serve() : Command("serve", "Serve models over HTTP, in the protocol of KServe and Triton") {}

  void declare(Arguments& arguments) override {
    arguments.option("--host", "ADDRESS", "Where to listen (default: 127.0.0.1)",
                     [this](const std::string& host) { host_ = host; });
    arguments.option("--port", "P", "The port, or 0 for any that is free (default: 8000)",
                     [this](const std::string& text) { port_ = parse_integer(text, 0, UINT16_MAX); });
    arguments.option("--token-file", "FILE", "Ask each request for the bearer token that is in this file",
                     [this](const std::string& path) { token_file_ = path; });
    arguments.flag("--no-token", "Serve anybody who can reach the address", no_token_);
    declare_limits(arguments);
    model_.declare(arguments, "half of what the process may");
    arguments.rest("MORE", "More models. Each is served under its file's stem, or as NAME=MODEL", more_);
  }

  const char* timeout_help() const override { return "How long each request may take (default: 60)"; }

  Status execute_within(const Interrupt& timeout) override {
    limits_.timeout = timeout.timeout.value_or(limits_.timeout);
    return execute();
  }

  Status execute() override {
    serve::BufferPool pool(max_buffers_.value_or(std::min(available_memory() / 4, kMostBuffersByDefault)));
    serve::HttpServer server(host_, port_, limits_, pool);
    if (const std::optional<std::string> problem = access_problem(server.is_loopback())) {
      print_error(*problem);
      return Status::BadUsage;
    }
    serve::ServedModels models = named_models();
    serve::Service service(models, access(), server, pool);
    const std::string url = server.listen();
    print_note(str("Listening on {}", url));

    // The server answers probes while the models load.
    std::exception_ptr failure;
    std::jthread loader([&](const std::stop_token& stop) {
      try {
        serve::keep_loaded(models, load_options(), url, stop);
      } catch (...) {
        failure = std::current_exception();
        server.stop();
      }
    });
    server.run(service);
    loader.request_stop();
    loader.join();
    if (failure) std::rethrow_exception(failure);
    return Status::Done;
  }

 private:
  static constexpr size_t kMegabyte = 1'000'000;
  static constexpr size_t kMostBuffersByDefault = 1000 * kMegabyte;

  void declare_limits(Arguments& arguments) {
    constexpr int64_t kMostMegabytesInBody = 4000;  // zlib and simdjson count in 32 bits
    arguments.group("Limits");
    arguments.option("--max-body", "MB", "The largest request (default: 64)",
                     [this](const std::string& text) {
                       limits_.max_body = parse_integer(text, 1, kMostMegabytesInBody) * kMegabyte;
                     });
    arguments.option("--max-buffers", "MB",
                     "Memory for all requests and responses (default: 1000, or a quarter of what there is)",
                     [this](const std::string& text) { max_buffers_ = parse_integer(text, 1) * kMegabyte; });
    arguments.option("--max-connections", "N", "Open connections (default: 1024)",
                     [this](const std::string& text) { limits_.max_connections = parse_integer(text, 1); });
    arguments.option("--max-queue", "N", "Requests that may wait for each model (default: 256)",
                     [this](const std::string& text) { limits_.max_queue = parse_integer(text, 1); });
    arguments.option("--max-batch", "N", "Samples up to which requests are joined (default: 32)",
                     [this](const std::string& text) { limits_.max_batch = parse_integer(text, 1); });
    arguments.option("--client-timeout", "S", "How long a client may stall (default: 10)",
                     [this](const std::string& text) {
                       limits_.client_timeout = serve::Seconds(parse_real(text));
                       check(limits_.client_timeout.count() > 0, "{} is not a time above 0", quote(text));
                     });
  }

  std::optional<std::string> access_problem(bool is_loopback) const {
    if (token_file_ && no_token_) return "--token-file and --no-token exclude each other";
    if (is_loopback || token_file_ || no_token_) return {};
    return str("other machines could reach {}, so give --token-file FILE, or --no-token to serve anybody",
               quote(host_));
  }

  serve::Access access() const {
    if (token_file_) return serve::Access::with_token(*token_file_);
    return no_token_ ? serve::Access::open() : serve::Access::local();
  }

  serve::ServedModels named_models() const {
    std::vector<std::string> arguments{model_.path()};
    arguments.insert(arguments.end(), more_.begin(), more_.end());
    serve::ServedModels models;
    for (const std::string& argument : arguments) {
      const auto [name, path] = parse_served(argument);
      check(!name.empty() && is_utf8(name), "{} needs a name in UTF-8; give it as NAME=MODEL",
            quote(argument));
      check(std::ranges::count(models, name, &serve::ServedModel::name) == 0,
            "two models are named {}; give each as NAME=MODEL", quote(name));
      models.emplace_back(name, path, model_.threads(), limits_);
    }
    return models;
  }

  serve::LoadOptions load_options() const {
    serve::LoadOptions options{model_.read_options(), model_.compile_options(), limits_.timeout};
    // One request must leave room for the others, and for a reload.
    if (!options.compile.memory_limit) options.compile.memory_limit = available_memory() / 2;
    return options;
  }

  ModelOptions model_;
  std::vector<std::string> more_;
  std::string host_ = "127.0.0.1";
  uint16_t port_ = 8000;
  std::optional<std::string> token_file_;
  bool no_token_ = false;
  serve::Limits limits_;
  std::optional<size_t> max_buffers_;
};

}  // namespace

CommandPtr serve_command() { return std::make_shared<Serve>(); }

}  // namespace axil::cli
