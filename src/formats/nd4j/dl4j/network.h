// A MultiLayerNetwork or a ComputationGraph, as one list of vertices.
#pragma once

#include "formats/nd4j/dl4j/config.h"
#include "graph/importer.h"

namespace axil::nd4j::dl4j {

/// A layer, a preprocessor, or one of a graph's own vertices.
struct Vertex {
  std::string name;
  Config config;
  std::vector<std::string> inputs;
  std::string weight_prefix;  ///< DL4J names a weight after this, as in "0_W".
};

struct Network {
  std::string kind;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<Vertex> vertices;   ///< In the order of their parameters. Each comes after its inputs.
  bool states_data_type = false;  ///< As files do from release 1.0.0-beta4 on.
};

Network read_network(const Config& root);

/// The entries of a model's ZIP file. All but the first may be null.
struct Files {
  SourcePtr configuration;
  SourcePtr coefficients;
  SourcePtr normalizer;
};

std::shared_ptr<const ir::Importer> open(const Files& files);

}  // namespace axil::nd4j::dl4j
