#include "options/model_options.h"

#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "base/machine.h"
#include "base/source_log.h"
#include "output/terminal.h"
#include "output/text.h"

namespace axil::cli {
namespace {

/// Splits NAME=VALUE. A name may contain "=" too.
std::pair<std::string, std::string> parse_pair(const std::string& text) {
  const size_t equals = text.rfind('=');
  check(equals != std::string::npos && equals > 0, "expected NAME=VALUE, but got {}", quote(text));
  return {text.substr(0, equals), text.substr(equals + 1)};
}

Dims parse_shape(std::string_view text) {
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  Dims shape;
  if (text.empty()) return shape;
  for (const std::string& part : split(text, ',')) {
    const std::string size(trim(part));
    const bool named = std::isalpha(static_cast<unsigned char>(size[0])) || size[0] == '_';
    shape.push_back(named ? Dim::symbol(size) : Dim(parse_integer(size, 0)));
  }
  return shape;
}

}  // namespace

void ModelOptions::declare(Arguments& arguments, std::string_view default_memory) {
  arguments.group("Model");
  arguments.positional("MODEL", "The model's file", path_);
  arguments.option("--weights", "FILE", "The weights, for a format that keeps them apart",
                   [this](const std::string& path) { read_.weights = path; });
  arguments.repeated("--shape", "NAME=N,3,H,W", "An input's shape, in numbers and symbols",
                     [this](const std::string& text) {
                       const auto [name, shape] = parse_pair(text);
                       read_.shapes[name] = parse_shape(shape);
                     });
  arguments.repeated("--layout", "NAME=NCHW", "What an input's axes mean", [this](const std::string& text) {
    const auto [name, letters] = parse_pair(text);
    read_.layouts[name] = Layout(letters);
  });
  arguments.repeated("--dim", "N=1", "The size that a symbol stands for", [this](const std::string& text) {
    const auto [symbol, size] = parse_pair(text);
    read_.sizes.set(symbol, parse_integer(size, 0));
  });
  arguments.repeated("--output", "NAME", "Any tensor, as an output in place of the model's own",
                     [this](const std::string& name) { read_.outputs.push_back(name); });
  arguments.clearing_flag("--no-normalizer", "Leave out the normaliser that a DL4J model stores",
                          read_.normalizer);
  arguments.flag("--masks", "Add an input NAME_mask for each series of a DL4J model", read_.masks);
  arguments.flag("--states", "Make a DL4J model's recurrent state inputs and outputs", read_.states);
  arguments.option("--threads", "T", "How many threads to use (default: one for each physical core)",
                   [this](const std::string& count) { compile_.threads = parse_integer(count, 1, 4096); });
  arguments.option(
      "--memory-limit", "MB", str("How much memory a run may take (default: {})", default_memory).c_str(),
      [this](const std::string& size) { compile_.memory_limit = parse_integer(size, 1) * 1'000'000; });
}

int ModelOptions::threads() const { return compile_.threads.value_or(available_threads()); }

void ModelOptions::check_spared_by(const std::string& output) const {
  if (std::error_code missing; !std::filesystem::is_regular_file(output, missing)) return;
  const SourceLog log;
  try {
    axil::read(path_, read_);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a model that cannot run can still be drawn
  }
  check_spares(output, {path_, read_.weights.value_or("").string()});
  for (const SourcePtr& source : log.sources()) check_spares(output, {source->path().string()});
}

void ModelOptions::print_title(const Graph& graph) const {
  const size_t room = kScreenColumns - std::min(graph.format().size() + 2, kScreenColumns / 2);
  print_heading(cut_front(escape(path_), room), graph.format());
}

std::vector<std::string> input_symbols(const Graph& graph) {
  std::vector<std::string> symbols;
  for (const Value& input : graph.inputs()) {
    for (const Dim& dim : input.shape.value_or(Dims())) {
      for (const std::string& symbol : dim.symbols()) {
        if (std::ranges::count(symbols, symbol) == 0) symbols.push_back(symbol);
      }
    }
  }
  return symbols;
}

void check_spares(const std::string& output, const std::vector<std::string>& sources) {
  for (const std::string& source : sources) {
    std::error_code missing;
    check(!std::filesystem::equivalent(output, source, missing),
          "writing to {} would replace a file that is being read; choose another name", quote(output));
  }
}

}  // namespace axil::cli
