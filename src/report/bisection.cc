#include "report/bisection.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "report/comparison.h"
#include "report/execution.h"

namespace axil::report {
namespace {

/// A tensor that is made an output cannot be fused away, so each is judged in a run that computes it alone.
class Bisection {
 public:
  Bisection(const ir::Graph& graph, const std::vector<Datum>& inputs, int threads, double tolerance)
      : graph_(graph), inputs_(inputs), threads_(threads), tolerance_(tolerance) {
    for (const auto* list : {&graph.outputs, &graph.names}) {
      for (const ir::NamedValue& named : *list) {
        if (graph.producer(named.value) == nullptr || places_.contains(named.value.id)) continue;
        places_.emplace(named.value.id, tensors_.size());
        tensors_.push_back(named);
      }
    }
    plain_ = compute(graph, tensors_, inputs, {.threads = threads, .optimize = false});
  }

  /// Nothing if `output` differs only when it is computed together with the other outputs.
  std::optional<ir::NamedValue> first_tensor(const ir::NamedValue& output) const {
    if (judge(output).agrees()) return std::nullopt;
    ir::NamedValue first = output;
    while (const std::optional<ir::NamedValue> earlier = earlier_difference(first)) first = *earlier;
    return first;
  }

  Comparison judge(const ir::NamedValue& tensor) const {
    return compare(tensor.name, compute(graph_, {tensor}, inputs_, {threads_})[0], plain(tensor), tolerance_);
  }
  const Datum& plain(const ir::NamedValue& tensor) const { return plain_[places_.at(tensor.value.id)]; }

 private:
  /// The named tensors that `value` is computed from, in order: all of them, or only the nearest.
  NamedValues sources(ir::Value value, bool nearest) const {
    NamedValues found;
    std::unordered_set<int> seen;
    for (ir::Values open = graph_.producer(value)->inputs; !open.empty();) {
      const ir::Value next = open.back();
      open.pop_back();
      const ir::Node* node = graph_.producer(next);
      if (node == nullptr || !seen.insert(next.id).second) continue;
      const auto place = places_.find(next.id);
      if (place != places_.end()) found.push_back(tensors_[place->second]);
      if (place == places_.end() || !nearest)
        open.insert(open.end(), node->inputs.begin(), node->inputs.end());
    }
    std::ranges::sort(found, {}, [&](const ir::NamedValue& named) { return graph_[named.value].producer; });
    return found;
  }

  std::optional<ir::NamedValue> earlier_difference(const ir::NamedValue& tensor) const {
    const NamedValues all = sources(tensor.value, false);
    for (size_t left = all.size() / 2; left > 1; left /= 2) {
      if (const ir::NamedValue& source = all[all.size() - left]; !judge(source).agrees()) return source;
    }
    for (const ir::NamedValue& source : sources(tensor.value, true)) {
      if (!judge(source).agrees()) return source;
    }
    return std::nullopt;
  }

  const ir::Graph& graph_;
  const std::vector<Datum>& inputs_;
  int threads_;
  double tolerance_;
  NamedValues tensors_;
  std::unordered_map<int, size_t> places_;
  std::vector<Datum> plain_;
};

/// The rewrite with which `tensors[index]` comes to differ from `expected`.
std::string first_bad_rewrite(const ir::Graph& graph, const NamedValues& tensors, size_t index,
                              const Datum& expected, const std::vector<Datum>& inputs, int threads,
                              double tolerance) {
  std::vector<std::string> log;
  compute(graph, tensors, inputs, {.threads = threads, .rewrite_log = &log});
  int64_t good = -1;
  int64_t bad = std::ssize(log);
  while (bad - good > 1) {
    const int64_t middle = (good + bad) / 2;
    const Datum got = compute(graph, tensors, inputs, {.threads = threads, .rewrite_limit = middle})[index];
    if (compare({}, got, expected, tolerance).agrees()) {
      good = middle;
    } else {
      bad = middle;
    }
  }
  return good < 0 ? std::string() : log[good];
}

}  // namespace

std::optional<Culprit> find_culprit(const ir::Graph& graph, const std::vector<Datum>& inputs, int threads,
                                    double tolerance) {
  const auto maker = [&](const ir::NamedValue& tensor) {
    const ir::Node* node = graph.producer(tensor.value);
    return node != nullptr ? ir::label(node->origins) : std::string();
  };
  const Bisection bisection(graph, inputs, threads, tolerance);
  const std::vector<Datum> optimized = compute(graph, graph.outputs, inputs, {threads});
  for (size_t i = 0; i < optimized.size(); ++i) {
    const ir::NamedValue& output = graph.outputs[i];
    if (graph.producer(output.value) == nullptr) continue;
    const Datum& expected = bisection.plain(output);
    const Comparison found = compare(output.name, optimized[i], expected, tolerance);
    if (found.agrees()) continue;
    if (const std::optional<ir::NamedValue> first = bisection.first_tensor(output)) {
      return Culprit{
          bisection.judge(*first), maker(*first),
          first_bad_rewrite(graph, {*first}, 0, bisection.plain(*first), inputs, threads, tolerance)};
    }
    return Culprit{found, maker(output),
                   first_bad_rewrite(graph, graph.outputs, i, expected, inputs, threads, tolerance)};
  }
  return std::nullopt;
}

}  // namespace axil::report
