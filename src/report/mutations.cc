#include "report/mutations.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/watch.h"
#include "report/coverage.h"
#include "report/samples.h"
#include "runtime/binding.h"

namespace axil::report {
namespace {

/// The positions of the model's inputs whose elements a value depends on.
using Sources = std::set<size_t>;
using Conditions = std::vector<Condition>;

bool breaks(const Bindings& sizes, const Condition& wanted, const Conditions& needs) try {
  return is_broken(wanted, sizes) ||
         std::ranges::any_of(needs, [&](const Condition& need) { return is_broken(need, sizes); });
} catch (const Error&) {
  return true;  // A formula divides by zero, or overflows.
}

class Finder {
 public:
  Finder(const ir::Graph& model, const std::vector<Datum>& inputs, std::vector<Mutation>& found)
      : model_(model), found_(found) {
    for (size_t i = 0; i < inputs.size(); ++i) runtime::bind(input_type(i), inputs[i], sizes_);
  }

  /// `needs` are the constraints of the graphs around this one.
  void visit(const ir::Graph& graph, const std::vector<Sources>& of_inputs, Conditions needs) {
    for (const ir::Constraint& constraint : graph.constraints) needs.push_back(constraint.condition);
    for (const ir::Constraint& constraint : graph.constraints) meet(constraint.condition, needs);

    std::vector<Sources> sources(graph.values.size());
    for (size_t i = 0; i < graph.inputs.size(); ++i) sources[graph.inputs[i].value.id] = of_inputs[i];
    for (const ir::Node& node : graph.nodes) {
      Sources all;
      for (const ir::Value input : node.inputs) {
        if (input && !graph[input].content) all.insert(sources[input.id].begin(), sources[input.id].end());
      }
      for (const ir::Value output : node.outputs) sources[output.id] = all;

      if (is_decision(graph, node)) {
        for (const ir::Value input : node.inputs) fill_with_constant(all, graph[input].constant);
        turn(graph[node.outputs[0]], all, needs);
      }
      if (node.op->bodies().empty()) continue;
      // An If's condition, or a Loop's count or else its condition.
      if (const ir::Value control = node.input(0) ? node.input(0) : node.input(1))
        turn(graph[control], sources[control.id], needs);
      for (const ir::Body& body : node.op->bodies())
        visit(*body, std::vector(body->inputs.size(), all), needs);
    }
  }

  /// What a deferred node needs shows only when it runs. Most often it is that two batch sizes are the same.
  void shrink_each_axis() {
    for (size_t input = 0; input < model_.inputs.size(); ++input) {
      const Dims shape = input_type(input).shape.value_or(Dims());
      for (size_t axis = 0; axis < shape.size(); ++axis) {
        if (shape[axis].substitute(sizes_) != 1 && !shape[axis].is_constant())
          add({input, Mutation::Resize{axis, 1}});
      }
    }
  }

 private:
  const Type& input_type(size_t input) const { return model_[model_.inputs[input].value].type; }

  void add(Mutation mutation) {
    // More than a search has the time for.
    constexpr size_t kMost = 256;
    if (found_.size() < kMost && std::ranges::count(found_, mutation) == 0)
      found_.push_back(std::move(mutation));
  }

  /// Tries to make `control` zero, and not zero.
  void turn(const ir::ValueInfo& control, const Sources& sources, const Conditions& needs) {
    if (control.content && control.content->size() == 1) {
      meet(Condition::at_least(control.content->front(), 1), needs);
      meet(Condition::at_most(control.content->front(), 0), needs);
    } else {
      fill_around(sources, 1);
    }
  }

  void fill_with_constant(const Sources& sources, const ir::ConstantPtr& constant) {
    constexpr int64_t kLongestList = 16;
    if (!constant || constant->size() > kLongestList) return;
    if (constant->dtype() != DType::String) {
      for (const double number : constant->load().to_vector<double>()) fill_around(sources, number);
      return;
    }
    for (const std::string& text : constant->load().to_vector<std::string>()) {
      for (const size_t input : sources) {
        if (input_type(input).dtype == DType::String) add({input, Mutation::Fill(text)});
      }
    }
  }

  void fill_around(const Sources& sources, double number) {
    for (const size_t input : sources) {
      const DType dtype = input_type(input).dtype;
      if (dtype == DType::String || !std::isfinite(number)) continue;
      const double step = is_float(dtype) ? std::max(1.0, std::abs(number) / 2) : 1;
      for (const double value : {number, number + step, number - step}) add({input, Mutation::Fill(value)});
    }
  }

  /// Looks for a size with which `wanted` holds, unless the present ones will do.
  void meet(const Condition& wanted, const Conditions& needs) {
    if (!breaks(sizes_, wanted, needs)) return;
    const std::vector<std::string> symbols = wanted.symbols();
    for (size_t input = 0; input < model_.inputs.size(); ++input) {
      const Dims shape = input_type(input).shape.value_or(Dims());
      for (size_t axis = 0; axis < shape.size(); ++axis) {
        const std::string* symbol = shape[axis].as_symbol();
        if (symbol == nullptr || std::ranges::count(symbols, *symbol) == 0) continue;
        if (const auto size = smallest_size(*symbol, wanted, needs))
          add({input, Mutation::Resize{axis, *size}});
      }
    }
  }

  std::optional<int64_t> smallest_size(const std::string& symbol, const Condition& wanted,
                                       const Conditions& needs) const {
    constexpr int64_t kLargest = 1 << 16;  // past a second of sound at any usual rate
    Bindings sizes = sizes_;
    for (int64_t size = 1; size <= kLargest; ++size) {
      checkpoint();
      sizes.set(symbol, size);
      if (!breaks(sizes, wanted, needs)) return size;
    }
    return std::nullopt;
  }

  const ir::Graph& model_;
  std::vector<Mutation>& found_;
  Bindings sizes_;
};

}  // namespace

void add_mutations(const ir::Graph& graph, const std::vector<Datum>& inputs,
                   std::vector<Mutation>& mutations) {
  std::vector<Sources> own(inputs.size());
  for (size_t i = 0; i < own.size(); ++i) own[i] = {i};
  Finder finder(graph, inputs, mutations);
  finder.visit(graph, own, {});
  finder.shrink_each_axis();
}

}  // namespace axil::report
