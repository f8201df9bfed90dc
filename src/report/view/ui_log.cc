#include "report/view/ui_log.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <unordered_map>
#include <unordered_set>

#include "base/error.h"

namespace axil::report {
namespace {

using Role = ir::Outline::Variable::Role;

ir::Outline::Variable describe(const UiVariable& variable) {
  using Kind = UiVariable::Kind;
  const bool is_stored = variable.kind == Kind::Variable || variable.kind == Kind::Constant;
  ir::Outline::Variable described{
      .name = variable.name,
      .role = is_stored                            ? Role::Stored
              : variable.kind == Kind::Placeholder ? Role::Input
                                                   : Role::Result,
      .type = {variable.dtype},
      .constant = variable.constant_value.defined() ? ir::Constant::of(variable.constant_value) : nullptr,
      .label = variable.ui_label_extra};
  if (variable.shape) {
    Dims& shape = described.type.shape.emplace();
    for (const int64_t size : *variable.shape) shape.push_back(size < 0 ? Dim::symbol("?") : Dim(size));
  }
  return described;
}

template <class Event>
struct Series {
  std::string name;
  std::vector<const Event*> events;
};

/// Training that begins again appends to the log, and counts its iterations anew.
template <class Event>
std::vector<Series<Event>> runs_of(const Series<Event>& whole) {
  constexpr size_t kMost = 16;
  std::vector<Series<Event>> runs;
  std::unordered_set<int64_t> seen;
  for (const Event* event : whole.events) {
    if (runs.empty() ||
        (event->iteration < runs.back().events.back()->iteration && seen.contains(event->iteration))) {
      if (runs.size() == kMost) return {whole};
      runs.push_back({str("{}, run {}", whole.name, runs.size() + 1)});
      seen.clear();
    }
    seen.insert(event->iteration);
    runs.back().events.push_back(event);
  }
  return runs.size() > 1 ? runs : std::vector{whole};
}

/// Series in the order in which they begin, each sorted by iteration.
template <class Event>
std::vector<Series<Event>> series_of(const std::vector<Event>& events) {
  std::vector<Series<Event>> named;
  std::unordered_map<std::string_view, size_t> by_name;
  for (const Event& event : events) {
    const size_t index = by_name.try_emplace(event.name, named.size()).first->second;
    if (index == named.size()) named.push_back({event.name});
    named[index].events.push_back(&event);
  }
  std::vector<Series<Event>> series;
  for (const Series<Event>& whole : named) std::ranges::move(runs_of(whole), std::back_inserter(series));
  for (Series<Event>& one : series) std::ranges::stable_sort(one.events, {}, &Event::iteration);
  return series;
}

/// Keeps the ends, and of each stretch its extremes and a value that is not finite, so that no spike is lost.
View::Curve curve_of(const std::string& name, const std::vector<const UiScalar*>& points, size_t allowance) {
  const size_t stretches = allowance / 2;
  const size_t length = points.size() <= allowance ? 1 : (points.size() + stretches - 1) / stretches;
  View::Curve curve{name};
  for (size_t begin = 0; begin < points.size(); begin += length) {
    const size_t end = std::min(begin + length, points.size());
    const size_t none = points.size();
    size_t low = none;
    size_t high = none;
    size_t gap = none;
    for (size_t i = begin; i < end; ++i) {
      const double value = points[i]->value;
      if (!std::isfinite(value)) {
        gap = std::min(gap, i);
        continue;
      }
      if (low == none || value < points[low]->value) low = i;
      if (high == none || value > points[high]->value) high = i;
    }
    for (size_t i = begin; i < end; ++i) {
      if (i != low && i != high && i != gap && i != 0 && i + 1 != points.size()) continue;
      curve.iterations.push_back(points[i]->iteration);
      curve.values.push_back(points[i]->value);
    }
  }
  curve.omitted = points.size() - curve.values.size();
  return curve;
}

/// The most points that a curve may keep. What short curves leave of their share goes to the others.
size_t points_per_curve(const std::vector<Series<UiScalar>>& curves, size_t most_points) {
  constexpr size_t kFewest = 4000;
  std::vector<size_t> lengths;
  lengths.reserve(curves.size());
  for (const Series<UiScalar>& curve : curves) lengths.push_back(curve.events.size());
  std::ranges::sort(lengths);
  size_t left = most_points;
  for (size_t i = 0; i < lengths.size(); ++i) {
    const size_t share = left / (lengths.size() - i);
    if (lengths[i] > share) return std::max(share, kFewest);
    left -= lengths[i];
  }
  return most_points;
}

View::HistogramSeries histograms_of(const std::string& name, const std::vector<const UiHistogram*>& events) {
  constexpr size_t kMost = 200;
  View::HistogramSeries series{name};
  const size_t count = std::min(events.size(), kMost);
  for (size_t i = 0; i < count; ++i) {
    const UiHistogram& event = *events[count > 1 ? i * (events.size() - 1) / (count - 1) : 0];
    View::Histogram histogram{event.iteration, event.counts, {}, event.labels};
    for (double& amount : histogram.counts) amount = std::isfinite(amount) ? amount : 0;
    for (size_t bin = 0; bin < std::min(event.lower.size(), event.upper.size()); ++bin) {
      if (std::isfinite(event.upper[bin] - event.lower[bin])) {
        histogram.ranges.emplace_back(event.lower[bin], event.upper[bin]);
      }
    }
    // Bins without bounds, or with an open end, are drawn side by side.
    if (histogram.ranges.size() != histogram.counts.size()) histogram.ranges.clear();
    if (!histogram.counts.empty()) series.histograms.push_back(std::move(histogram));
  }
  return series;
}

}  // namespace

ir::Outline outline_of(const UiLog& log) {
  ir::Outline outline{.outputs = log.outputs};
  std::unordered_map<std::string_view, const UiVariable*> by_name;
  for (const UiVariable& variable : log.variables) {
    outline.variables.push_back(describe(variable));
    by_name[variable.name] = &variable;
  }
  for (const UiOp& op : log.ops) {
    ir::Outline::Node node{.op = op.op_name,
                           .name = op.name,
                           .inputs = op.inputs,
                           .outputs = op.outputs,
                           .after = op.control_deps,
                           .label = op.ui_label_extra};
    // What a variable waits for holds up the op that makes it or, if there is none, those that read it.
    for (const auto* names : {&op.inputs, &op.outputs}) {
      for (const std::string& name : *names) {
        const auto found = by_name.find(name);
        if (found == by_name.end() || (names == &op.inputs && !found->second->output_of_op.empty())) continue;
        const std::vector<std::string>& awaited = found->second->control_deps;
        node.after.insert(node.after.end(), awaited.begin(), awaited.end());
      }
    }
    outline.nodes.push_back(std::move(node));
  }
  if (log.unfinished) outline.properties = {{"State", "Unfinished: the last record was still being written"}};
  return outline;
}

void add_events(const UiLog& log, View& view, size_t most_points) {
  const std::vector<Series<UiScalar>> curves = series_of(log.scalars);
  const size_t allowance = points_per_curve(curves, most_points);
  for (const auto& [name, points] : curves) view.curves.push_back(curve_of(name, points, allowance));
  for (const auto& [name, events] : series_of(log.histograms)) {
    View::HistogramSeries series = histograms_of(name, events);
    if (!series.histograms.empty()) view.histograms.push_back(std::move(series));
  }
}

}  // namespace axil::report
