// Whether two ways to compute a model give the same outputs. docs/convert.md tells what counts as the same.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "axil/model.h"

#pragma GCC visibility push(default)
namespace axil {

class Graph;

struct VerifyOptions {
  /// Those that are left out are made up, in as many ways as it takes to reach each branch.
  Inputs inputs;
  /// By default 1e-4, and more for an output that the model's own rounding moves by more.
  std::optional<double> tolerance;
  std::optional<int> threads;
};

/// How far a tensor lies from the one that was expected, on the inputs where it is worst.
struct Comparison {
  std::string name;
  /// The largest difference of two elements, as a share of the largest element. Infinite if they cannot be
  /// measured against each other, and NaN if neither tensor has a finite element.
  double difference = 0;
  double tolerance = 0;
  /// The cosine of the angle between them, for floats that are not all zero.
  std::optional<double> cosine;
  /// The share of rows whose largest element is in the same place, for floats.
  std::optional<double> top1_agreement;
  /// What is wrong, as in "3 of 1000 elements differ; at [0,17], 1.5 against 2.25". Empty if they agree.
  std::string mismatch;

  bool agrees() const { return mismatch.empty(); }
};

/// Where an optimised run first leaves the plain one.
struct Culprit {
  Comparison tensor;    ///< The first named tensor that differs.
  std::string node;     ///< The file's node that makes it, as in `Conv "stem"`.
  std::string rewrite;  ///< The rewrite or choice of kernel that changes it. Empty if it differs with none.
};

struct Verification {
  std::vector<Comparison> outputs;
  /// A line for each set of inputs that was compared, as in `"x" [1,512], "rate" = 16000`.
  std::vector<std::string> samples;
  /// What none of those reached, as in `the else branch of If "gate"`. Nothing is known of these parts.
  std::vector<std::string> never_ran;
  /// Of two models: the other tensors that both name, in the order in which they are computed.
  std::vector<Comparison> tensors;
  /// Of one model, if an output differs.
  std::optional<Culprit> culprit;

  bool agree() const;
};

/// Compares the model as it usually runs with a run on plain kernels and without rewrites.
Verification verify(const Graph& graph, const VerifyOptions& options = {}, const Interrupt& interrupt = {});

/// Compares `other` as it usually runs with `graph` without rewrites. Inputs and outputs are paired by name
/// if both have the same names, and otherwise by position.
Verification verify(const Graph& graph, const Graph& other, const VerifyOptions& options = {},
                    const Interrupt& interrupt = {});

}  // namespace axil
#pragma GCC visibility pop
