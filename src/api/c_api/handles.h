// What stands behind the handles that more than one subject uses.
#pragma once

#include "api/c_api/boundary.h"
#include "axil/arrays.h"
#include "axil/c/graph.h"
#include "axil/generator.h"
#include "axil/graph.h"
#include "axil/quantize.h"

struct axil_tensor {
  axil::Tensor tensor;
};

struct axil_list {
  std::vector<axil::NamedArray> arrays;
};

struct axil_dim {
  explicit axil_dim(axil::Dim size);

  axil::Dim dim;
  std::string formula;
  std::vector<std::string> symbols;
};

struct axil_value {
  axil::Value value;
  axil_tensor keys;
};

struct axil_options {
  axil::ReadOptions read;
  axil::CompileOptions compile;
  axil::SaveOptions save;
  axil::GenerateOptions generate;
  axil::QuantizeOptions quantize;
  std::vector<axil::NamedArray> inputs;
  std::vector<std::vector<axil::NamedArray>> samples;
  axil::Interrupt limits;

  /// For one call.
  axil::Interrupt interrupt() const;
};

namespace axil::c_api {

std::vector<axil_value> to_handles(const std::vector<Value>& values);

/// What graphs and models both tell of themselves.
struct Description {
  explicit Description(const Graph& graph);
  Description(const Description&) = delete;

  std::vector<axil_value> inputs;
  std::vector<axil_value> outputs;
  std::vector<std::string> labels;
  Metadata metadata;
  std::vector<axil_metadata> entries;  ///< These point into `metadata`.
};

/// The defaults, if `options` is null.
const axil_options& or_defaults(const axil_options* options);

Bindings to_bindings(const char* const* symbols, const int64_t* sizes, size_t count);

/// Adds a tensor for an input, or to the end of a sequence. An undefined one only begins a sequence.
void add_input(Inputs& inputs, const std::vector<Value>& declared, const char* name, const Tensor& tensor);
Inputs to_inputs(const std::vector<Value>& declared, const char* const* names, axil_tensor* const* tensors,
                 size_t count);

}  // namespace axil::c_api

struct axil_model {
  axil_model(axil::Model compiled, const axil::Graph& graph)
      : model(std::move(compiled)), description(graph) {}

  axil::Model model;
  axil::c_api::Description description;
};

struct axil_graph {
  explicit axil_graph(axil::Graph read);

  axil::Graph graph;
  axil::c_api::Description description;
  std::vector<axil_value> values;
  std::vector<std::string> unsupported;
  std::vector<axil::Constraint> constraints;
  std::vector<axil_constraint> constraint_texts;  ///< These point into `constraints`.
};
