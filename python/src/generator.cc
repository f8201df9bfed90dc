#include "axil/generator.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include "base/error.h"
#include "convert.h"

namespace axil::python {
namespace {

/// With the event that cancels it.
struct TokenIterator {
  Generation generation;
  nb::object cancel;
};

std::vector<int64_t> to_tokens(nb::handle given, std::string_view role) {
  return classified(ErrorKind::Input, [&] {
    check(!nb::isinstance<nb::str>(given), "{} must be token ids, not text; chat() takes text", role);
    const Tensor tokens = to_tensor(given, DType::Int64);
    const bool is_one_row = tokens.rank() <= 1 || (tokens.rank() == 2 && tokens.dim(0) == 1);
    check(is_one_row && (is_integer(tokens.dtype()) || tokens.size() == 0),
          "{} must be one list of integers, not {}{}", role, tokens.dtype(), tokens.shape());
    return tokens.to_vector<int64_t>();
  });
}

TokenIterator generate(const Generator& generator, nb::handle ids, std::optional<int64_t> max_tokens,
                       std::optional<double> temperature, std::optional<int64_t> top_k,
                       std::optional<double> top_p, std::optional<uint64_t> seed, nb::handle stop,
                       std::optional<double> repetition_penalty, nb::object cancel) {
  GenerateOptions options{max_tokens, temperature, top_k, top_p, repetition_penalty, seed};
  if (!stop.is_none()) options.stop = to_tokens(stop, "stop");
  return {generator.generate(to_tokens(ids, "the prompt"), options), std::move(cancel)};
}

int64_t next_token(TokenIterator& self) {
  const std::optional<int64_t> token = without_gil([&] { return self.generation.next(); }, {}, self.cancel);
  if (!token) throw nb::stop_iteration();
  return *token;
}

nb::object ending_of(const TokenIterator& self) {
  switch (self.generation.ending()) {
    case Generation::Ending::StopToken: return nb::str("stop");
    case Generation::Ending::MaxTokens: return nb::str("max_tokens");
    case Generation::Ending::FullContext: return nb::str("context");
    default: return nb::none();
  }
}

}  // namespace

void bind_generator(nb::module_& module) {
  nb::class_<TokenIterator>(module, "Generation", "The tokens of one text, computed as they are asked for.")
      .def("__iter__", [](nb::object self) { return self; })
      .def("__next__", next_token)
      .def_prop_ro("ending", ending_of,
                   R"(Why it has ended: "stop", "max_tokens" or "context". None until then.)");

  nb::class_<Generator>(module, "TokenGenerator")
      .def(nb::init<const Model&>(), nb::arg("model"))
      .def(
          "__init__",
          [](Generator* self, const std::filesystem::path& path, std::optional<int> threads) {
            new (self) Generator(without_gil([&] { return Generator(path, {.threads = threads}); }));
          },
          nb::arg("path"), nb::arg("threads") = nb::none())
      .def("generate", generate, nb::arg("ids"), nb::arg("max_tokens") = nb::none(),
           nb::arg("temperature") = nb::none(), nb::arg("top_k") = nb::none(), nb::arg("top_p") = nb::none(),
           nb::arg("seed") = nb::none(), nb::arg("stop") = nb::none(), nb::kw_only(),
           nb::arg("repetition_penalty") = nb::none(), nb::arg("cancel") = nb::none(),
           "Yields the token ids that continue `ids`. Defaults come from the folder's configuration. "
           "temperature=0 is greedy, and stop=[] never stops early. Raises Cancelled once the "
           "threading.Event `cancel` is set.")
      .def_prop_ro(
          "folder",
          [](const Generator& self) {
            return self.folder().empty() ? std::nullopt : std::optional(self.folder());
          },
          "Where the configuration was found. None for a generator that was made from a Model.")
      .def_prop_ro("context_length", &Generator::context_length,
                   "The most tokens in a prompt and its continuation together, if that is known.");
}

}  // namespace axil::python
