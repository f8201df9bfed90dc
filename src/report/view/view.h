// What `axil view` shows, as data. viewer/src/data.ts is its other side, and explains the fields.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "graph/outline.h"
#include "report/view/quantized.h"
#include "report/view/statistics.h"
#include "shape/postfix.h"

namespace axil::report {

/// Nodes, tensors and bodies refer to each other by their indices.
struct Drawing {
  struct Tensor {
    std::string name;
    Type type;
    Layout layout;
    std::string label;
    std::string elements;
    int64_t parameters = 0;
    ir::ConstantPtr stored;  ///< If it is to have statistics.
    ir::Access access = ir::Access::Strided;
  };

  struct Node {
    enum class Kind : uint8_t { Operator, Input, Output, Constant };

    Kind kind = Kind::Operator;
    std::string op;
    std::string name;
    std::optional<int> body;
    std::vector<int> inputs;
    std::vector<int> outputs;
    std::vector<int> after;
    ir::Facts attributes;
    std::string doc;
    std::string label;
    std::string problem;
    Dim flops;
    double seconds = 0;
    bool precomputed = false;
    std::vector<int> origins;
    ir::Op::Mode mode = ir::Op::Mode::Kernel;
    std::vector<int> order;
    int axis = 0;
    int64_t step = 0;
    std::vector<int> overwrites;
  };

  struct Body {
    std::string name;
    int holder;
    std::vector<int> results;
    const ir::Graph* core = nullptr;  ///< As it was imported, if that is known.
  };

  int add(Tensor tensor) { return append(tensors, std::move(tensor)); }
  int add(Node node) { return append(nodes, std::move(node)); }
  int add(Body body) { return append(bodies, std::move(body)); }

  std::vector<Tensor> tensors;
  std::vector<Node> nodes;
  std::vector<Body> bodies;

 private:
  template <class T>
  static int append(std::vector<T>& list, T item) {
    list.push_back(std::move(item));
    return static_cast<int>(list.size()) - 1;
  }
};

struct View {
  struct Symbol {
    std::string name;
    std::optional<int64_t> sample;
  };

  struct Constraint {
    std::string text;
    Postfix postfix;
    std::string cause;
    std::optional<int> node;
    bool in_branch = false;
  };

  struct Curve {
    std::string name;
    std::vector<int64_t> iterations;
    std::vector<double> values;
    size_t omitted = 0;
  };

  struct Histogram {
    int64_t iteration;
    std::vector<double> counts;
    std::vector<std::pair<double, double>> ranges;
    std::vector<std::string> labels;
  };

  struct HistogramSeries {
    std::string name;
    std::vector<Histogram> histograms;
  };

  std::string title;
  std::string format;
  ir::Facts properties;
  std::vector<std::string> problems;
  std::vector<Symbol> symbols;
  std::vector<Constraint> constraints;
  ir::Facts data_sizes;
  Drawing written;
  std::optional<Drawing> run;
  QuantizedWeights quantized;
  std::map<ir::ConstantPtr, Statistics> statistics;
  std::optional<int64_t> parameters;
  std::optional<Dim> flops;
  std::optional<size_t> peak_memory;
  std::string profile;
  std::vector<Curve> curves;
  std::vector<HistogramSeries> histograms;
};

/// Reads the stored tensors of the written graph, a few at a time, and fills in `statistics`. Those of
/// the weights in `quantized` are of their values, not of their codes.
void study_weights(View& view, int threads);

/// In ASCII and without "<", so that it can stand anywhere in a page.
std::string to_json(const View& view);

}  // namespace axil::report
