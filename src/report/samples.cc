#include "report/samples.h"

#include <algorithm>
#include <map>
#include <random>

#include "axil/samples.h"
#include "base/error.h"
#include "graph/graph.h"

namespace axil::report {
namespace {

constexpr int64_t kUsualSide = 224;

/// Binds each open symbol to the first size other than 0 that `choose` gives for an axis where it stands.
void bind_open(const std::vector<Value>& declared, Bindings& sizes,
               FunctionRef<int64_t(const Value&, int axis)> choose) {
  for (const Value& input : declared) {
    for (int axis = 0; input.shape && axis < std::ssize(*input.shape); ++axis) {
      for (const std::string& symbol : (*input.shape)[axis].symbols()) {
        const int64_t size = choose(input, axis);
        if (size != 0 && !sizes.find(symbol)) sizes.set(symbol, size);
      }
    }
  }
}

int64_t usual_size(const Value& input, int axis) {
  const Layout& layout = input.layout;
  return layout.axis('H') == axis || layout.axis('W') == axis ? kUsualSide : 128;
}

Tensor random_tensor(DType dtype, const Shape& shape, uint32_t seed) {
  std::mt19937 generator(seed);
  if (dtype == DType::String) {
    Tensor words = Tensor::empty(dtype, shape);
    std::generate_n(words.data<std::string>(), words.size(),
                    [&] { return std::to_string(generator() % 10); });
    return words;
  }
  std::normal_distribution<float> normal;
  const uint32_t range = is_integer(dtype) && bits_of(dtype) == 8 ? 256 : 2;
  const float lowest = dtype == DType::Int8 ? -128 : 0;
  const Tensor numbers = Tensor::empty(DType::Float32, shape);
  std::generate_n(numbers.data<float>(), numbers.size(), [&] {
    return is_float(dtype) ? normal(generator) : lowest + static_cast<float>(generator() % range);
  });
  return numbers.cast(dtype);
}

/// Finds sizes that must all differ, as a forecaster's lags and features do, by changing one at a time.
class SizeRepair {
 public:
  SizeRepair(const std::vector<ir::Constraint>& constraints, const Bindings& fixed)
      : constraints_(constraints), fixed_(fixed) {}

  /// Nothing if no change of one size leaves fewer constraints broken, or if that takes too long.
  std::optional<Bindings> mend(Bindings sizes) {
    while (count_broken(sizes) > 0) {
      if (!improve(sizes)) return {};
    }
    return sizes;
  }

 private:
  int64_t count_broken(const Bindings& sizes) {
    trials_left_ -= std::ssize(constraints_);
    return std::ranges::count_if(
        constraints_, [&](const ir::Constraint& each) { return is_broken(each.condition, sizes); });
  }

  /// With the least size for `symbol` at which the condition holds.
  std::optional<Bindings> satisfying(const Condition& condition, const std::string& symbol, Bindings sizes) {
    constexpr int64_t kLargestSize = 2048;
    for (int64_t size = 1; size <= kLargestSize && --trials_left_ > 0; ++size) {
      sizes.set(symbol, size);
      if (condition.holds(sizes)) return sizes;
    }
    return {};
  }

  bool improve(Bindings& sizes) {
    const int64_t broken = count_broken(sizes);
    for (const ir::Constraint& constraint : constraints_) {
      if (!is_broken(constraint.condition, sizes)) continue;
      for (const std::string& symbol : constraint.condition.symbols()) {
        const auto changed =
            fixed_.find(symbol) ? std::nullopt : satisfying(constraint.condition, symbol, sizes);
        if (!changed || count_broken(*changed) >= broken) continue;
        sizes = *changed;
        return true;
      }
    }
    return false;
  }

  const std::vector<ir::Constraint>& constraints_;
  const Bindings& fixed_;
  int64_t trials_left_ = 300'000;
};

}  // namespace

Bindings forced_sizes(const std::vector<ir::Constraint>& constraints, Bindings known) {
  constexpr int64_t kLargest = 2048;
  std::map<std::string, std::vector<const Condition*>> equations;
  for (const ir::Constraint& constraint : constraints) {
    const std::vector<std::string> symbols = constraint.condition.symbols();
    if (symbols.size() == 1 && !known.find(symbols[0]) &&
        constraint.condition.relation == Condition::Relation::Equal) {
      equations[symbols[0]].push_back(&constraint.condition);
    }
  }
  for (const auto& entry : equations) {
    const auto fits = [&](int64_t size) {
      return std::ranges::all_of(entry.second,
                                 [&](const Condition* each) { return each->holds({{entry.first, size}}); });
    };
    int64_t size = fits(kUsualSide) ? 0 : 2 * kLargest;
    while (size > 0 && !fits(size)) --size;
    // An equation that large sizes also satisfy only asks for a multiple.
    if (size > 0 && size <= kLargest) known.set(entry.first, size);
  }
  return known;
}

Bindings complete_sizes(const std::vector<Value>& declared, const Bindings& known,
                        FunctionRef<void(const Bindings&)> check_sizes) {
  Bindings base = known;
  bind_open(declared, base, [](const Value& input, int axis) {
    return input.layout.batch_axis() == axis ? 1 : input.layout.axis('C') == axis ? 3 : 0;
  });

  // A dense layer after convolutions takes only a few sizes, which may be any.
  constexpr int64_t kLargestTried = 1024;
  Shape candidates{0, 256, 512, 64, 32, 16};
  for (int64_t size = 1; size <= kLargestTried; ++size) candidates.push_back(size);

  std::string first_refusal;
  for (const int64_t common : candidates) {
    Bindings sizes = base;
    bind_open(declared, sizes,
              [&](const Value& input, int axis) { return common ? common : usual_size(input, axis); });
    try {
      check_sizes(sizes);
      return sizes;
    } catch (const Error& error) {
      if (first_refusal.empty()) first_refusal = error.what();
    }
  }
  throw_error(first_refusal);
}

Bindings sample_sizes(const ir::Graph& graph, const std::vector<Value>& declared, const Bindings& known) {
  const Bindings forced = forced_sizes(graph.constraints, known);
  try {
    return complete_sizes(declared, forced, [&](const Bindings& sizes) {
      for (const ir::Constraint& constraint : graph.constraints) {
        if (is_broken(constraint.condition, sizes))
          fail("found no sizes for random inputs, since {}; give the sizes", constraint.cause());
      }
    });
  } catch (const Error&) {
    Bindings ones = forced;
    bind_open(declared, ones, [](const Value&, int) { return 1; });
    if (const auto mended = SizeRepair(graph.constraints, forced).mend(ones)) return *mended;
    throw;
  }
}

bool is_broken(const Condition& condition, const Bindings& sizes) {
  const auto is_bound = [&](const std::string& symbol) { return sizes.find(symbol).has_value(); };
  return std::ranges::all_of(condition.symbols(), is_bound) && !condition.holds(sizes);
}

Datum random_input(const Value& input, const Bindings& sizes, uint32_t seed) {
  check(input.shape.has_value(), "cannot make up input {}, since its rank is unknown; give its shape",
        quote(input.name));
  Shape shape;
  for (const Dim& dim : *input.shape) shape.push_back(dim.evaluate(sizes));
  const Tensor tensor = random_tensor(input.dtype, shape, seed);
  return input.sequence ? Datum(Sequence{tensor}) : Datum(tensor);
}

}  // namespace axil::report

namespace axil {

Bindings sizes_of(const std::vector<Value>& declared, const Inputs& given) {
  Bindings sizes;
  for (const Value& input : declared) {
    const auto found = given.find(input.name);
    if (found == given.end() || !found->second.is_tensor() || !input.shape) continue;
    const Shape& shape = found->second.tensor().shape();
    if (shape.size() != input.shape->size()) continue;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (const std::string* symbol = (*input.shape)[axis].as_symbol()) sizes.set(*symbol, shape[axis]);
    }
  }
  return sizes;
}

}  // namespace axil
