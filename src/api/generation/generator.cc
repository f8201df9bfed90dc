#include "axil/generator.h"

#include <algorithm>

#include "api/generation/decoder.h"
#include "api/generation/sampler.h"
#include "api/session/turn.h"
#include "base/brief_lock.h"
#include "base/error.h"
#include "base/watch.h"

namespace axil {

struct Generator::State {
  Model model;
  api::DecoderConfig config;
  std::unique_ptr<api::Decoder> idle;  ///< With the cache of the latest text.

  std::unique_ptr<api::Decoder> borrow() {
    if (const auto lock = brief_lock(this); idle) return std::move(idle);
    return std::make_unique<api::Decoder>(model, config);
  }
  void give_back(std::unique_ptr<api::Decoder> decoder) {
    if (!decoder) return;
    const auto lock = brief_lock(this);
    idle.swap(decoder);
  }
};

struct Generation::State {
  std::shared_ptr<Generator::State> generator;
  api::Sampler sampler;
  std::vector<int64_t> text;
  std::vector<int64_t> stop;
  int64_t tokens_left;
  Ending ending = Ending::None;
  std::unique_ptr<api::Decoder> decoder;  ///< Borrowed from the first token to the last.
  std::atomic_flag busy;

  ~State() { generator->give_back(std::move(decoder)); }

  void check_limits() {
    if (tokens_left == 0) ending = Ending::MaxTokens;
    if (std::ssize(text) >= generator->config.context_length.value_or(INT64_MAX))
      ending = Ending::FullContext;
  }

  std::optional<int64_t> step() {
    if (!decoder) decoder = generator->borrow();
    std::vector<float> logits = decoder->logits_after(text);
    const int64_t token = sampler.choose(logits, text);
    if (std::ranges::count(stop, token) > 0) {
      ending = Ending::StopToken;
      return std::nullopt;
    }
    text.push_back(token);
    --tokens_left;
    check_limits();
    return token;
  }
};

namespace {

GenerateOptions with_defaults(GenerateOptions options, const GenerateOptions& defaults) {
  const auto fill = [&](auto member) {
    if (!(options.*member)) options.*member = defaults.*member;
  };
  fill(&GenerateOptions::max_tokens);
  fill(&GenerateOptions::temperature);
  fill(&GenerateOptions::top_k);
  fill(&GenerateOptions::top_p);
  fill(&GenerateOptions::repetition_penalty);
  fill(&GenerateOptions::stop);
  return options;
}

void check_prompt(const Generator::State& generator, std::span<const int64_t> prompt) {
  check(!prompt.empty(), "the prompt must have at least one token");
  const int64_t context = generator.config.context_length.value_or(INT64_MAX);
  check(std::ssize(prompt) < context,
        "the prompt has {} tokens, but the model's context holds {} with the answer", prompt.size(), context);
  const Value& logits =
      *std::ranges::find(generator.model.outputs(), generator.config.names.logits, &Value::name);
  const bool has_vocabulary = logits.shape && !logits.shape->empty() && logits.shape->back().is_constant();
  const int64_t vocabulary = has_vocabulary ? logits.shape->back().value() : INT32_MAX;
  for (size_t i = 0; i < prompt.size(); ++i) {
    check(prompt[i] >= 0 && prompt[i] < vocabulary,
          "token {} of the prompt is {}, but the model has tokens 0 to {}", i, prompt[i], vocabulary - 1);
  }
}

}  // namespace

Generator::Generator(const std::filesystem::path& path, const CompileOptions& options,
                     const Interrupt& interrupt) {
  const auto open = [&] {
    api::DecoderConfig config = api::read_decoder_config(path);
    const Graph graph = read(config.model);
    api::check_decoder(graph.inputs(), graph.outputs(), config.names);
    Model model = api::for_generation(graph, config.names).compile(options);
    state_ = std::make_shared<State>(State{std::move(model), std::move(config)});
  };
  watched(interrupt, [&] { classified(ErrorKind::Model, open); });
}

Generator::Generator(const Model& model) : state_(std::make_shared<State>(State{model})) {
  classified(ErrorKind::Model,
             [&] { api::check_decoder(model.inputs(), model.outputs(), state_->config.names); });
}

Generation Generator::generate(std::span<const int64_t> prompt, const GenerateOptions& options) const {
  return classified(ErrorKind::Input, [&] {
    check_prompt(*state_, prompt);
    const GenerateOptions all = with_defaults(options, state_->config.defaults);
    const int64_t most = all.max_tokens.value_or(INT64_MAX);
    check(most >= 0, "max_tokens must be 0 or more, not {}", most);
    std::unique_ptr<Generation::State> generation(
        new Generation::State{state_,
                              api::Sampler(all),
                              {prompt.begin(), prompt.end()},
                              all.stop.value_or(std::vector<int64_t>()),
                              most});
    generation->check_limits();
    return Generation(std::move(generation));
  });
}

const std::filesystem::path& Generator::folder() const { return state_->config.folder; }

std::optional<int64_t> Generator::context_length() const { return state_->config.context_length; }

Generation::Generation(std::unique_ptr<State> state) : state_(std::move(state)) {}
Generation::Generation(Generation&& other) noexcept = default;
Generation& Generation::operator=(Generation&& other) noexcept = default;
Generation::~Generation() = default;

std::optional<int64_t> Generation::next(const Interrupt& interrupt) {
  const api::Turn turn(state_->busy, "generation");
  if (state_->ending != Ending::None) return std::nullopt;
  std::optional<int64_t> token;
  watched(interrupt, [&] { token = classified(ErrorKind::Model, [&] { return state_->step(); }); });
  if (state_->ending != Ending::None) state_->generator->give_back(std::move(state_->decoder));
  return token;
}

Generation::Ending Generation::ending() const {
  const api::Turn turn(state_->busy, "generation");
  return state_->ending;
}

}  // namespace axil
