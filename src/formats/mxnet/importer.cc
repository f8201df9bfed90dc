#include "formats/mxnet/inputs.h"
#include "formats/mxnet/mxnet.h"
#include "formats/mxnet/outline.h"
#include "formats/mxnet/roles.h"
#include "formats/mxnet/text.h"

namespace axil::mxnet {
namespace {

Network read_network(const Files& files, const ReadOptions& options) {
  Network network{std::make_shared<const Symbol>(parse_symbol(*files.symbol))};
  check_output_counts(*network.symbol, *files.symbol);
  network.stored = read_weights(files.params, *network.symbol);
  network.weights = weight_names(*network.symbol, network.stored);
  // To give a variable a shape is to say that it is an input.
  for (const auto& [name, shape] : options.shapes) network.weights.erase(name);
  return network;
}

std::vector<std::string> read_labels(const SourcePtr& source) {
  std::vector<std::string> labels;
  if (source) source->scan([&](std::string_view text) { labels = labels_of(text, source->label()); });
  return labels;
}

/// A dense layer after convolutions fixes a product of two long formulas, from which nobody can read off the
/// size of the pictures that the model was trained on. This adds it to the explanation.
void tell_square_sizes(ir::Constraint& constraint) {
  constexpr int64_t kLargestSide = 2048;
  const Condition& condition = constraint.condition;
  const std::vector<std::string> sides = condition.symbols();
  if (sides.size() != 2 || constraint.origins.empty() || constraint.origins[0]->op != "FullyConnected")
    return;
  const auto fits = [&](int64_t side) { return condition.holds({{sides[0], side}, {sides[1], side}}); };
  // From the top, since in a picture too small for the kernels two negative sizes can have the right product.
  int64_t last = kLargestSide;
  while (last > 0 && !fits(last)) --last;
  int64_t first = last;
  while (first > 1 && fits(first - 1)) --first;
  if (last > 0)
    constraint.need += first < last ? str(", as from a square of {} to {}", first, last)
                                    : str(", as from a square of {}", last);
}

class SymbolImporter final : public ir::Importer {
 public:
  SymbolImporter(const Files& files, const ReadOptions& options)
      : network_(read_network(files, options)),
        request_(
            survey(network_, files.signature ? parse_signature(*files.signature) : Signature{}, options)),
        labels_(read_labels(files.synset)) {}

  std::string format() const override {
    const std::optional<int64_t> version = network_.symbol->version;
    return version ? str("MXNet {}.{}.{}", *version / 10000, *version / 100 % 100, *version % 100)
                   : "MXNet before 0.9";
  }

  bool guesses_shapes() const override { return true; }
  std::vector<std::string> labels() const override { return labels_; }
  std::optional<ir::Outline> outline() const override { return outline_of(network_, request_); }

  /// The outputs are those that this was opened for.
  ir::Graph import(const ir::ImportOptions& options) const override {
    Request request = request_;
    for (Input& input : request.inputs) {
      if (const auto given = options.shapes.find(input.name); given != options.shapes.end())
        input.type.shape = given->second;
    }
    Attempt attempt = translate_network(network_, request);
    if (attempt.error) std::rethrow_exception(attempt.error);
    for (ir::Constraint& constraint : attempt.graph.constraints) tell_square_sizes(constraint);
    return std::move(attempt.graph);
  }

 private:
  Network network_;
  Request request_;
  std::vector<std::string> labels_;
};

}  // namespace

std::shared_ptr<const ir::Importer> open(const Files& files, const ReadOptions& options) {
  return std::make_shared<const SymbolImporter>(files, options);
}

}  // namespace axil::mxnet
