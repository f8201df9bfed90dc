// What a file format gives to the rest of the library.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "graph/outline.h"

namespace axil::ir {

struct ImportOptions {
  /// For inputs, by name, in place of what the file declares. Every name is that of an input.
  std::map<std::string, Dims> shapes;
  /// Names of tensors, to be the outputs in place of the file's own.
  std::vector<std::string> outputs;
  /// As in ReadOptions. Each is set only for an importer that says it has them.
  bool masks = false;
  bool states = false;
};

/// Where a file's parameters are not simply the elements of its constants.
struct ParameterNotes {
  /// How many a constant stands for: more if codes are packed into bytes, and none for a table of scales.
  std::map<const Constant*, int64_t> in_constants;
  int64_t in_attributes = 0;  ///< Such as the thresholds and leaves of trees.
};

/// A parsed model file. It holds no weights, and no pointer into the file.
class Importer {
 public:
  virtual ~Importer() = default;

  /// As in "ONNX, opset 17".
  virtual std::string format() const = 0;
  /// Whether the inputs' shapes are worked out rather than declared, so that others may do as well.
  virtual bool guesses_shapes() const { return false; }
  /// The names of the classes, if they come with the model.
  virtual std::vector<std::string> labels() const { return {}; }
  /// The texts that the model's author has stored with it, by key.
  virtual std::map<std::string, std::string> metadata() const { return {}; }
  /// Whether the format's own engine takes masks, or keeps state, that the file does not list as inputs.
  virtual bool takes_masks() const { return false; }
  virtual bool has_states() const { return false; }
  virtual ParameterNotes parameter_notes() const { return {}; }

  /// Builds the graph, with its `names`. This is called again whenever more is known of the inputs' sizes
  /// (a constraint has fixed a symbol, or an input has broken the file's hints), possibly from several
  /// threads. An operator that cannot be translated becomes an ops::Unsupported node.
  virtual Graph import(const ImportOptions& options) const = 0;

  /// The file's own nodes, for the page. Without this, it shows one node for each origin in the graph.
  virtual std::optional<Outline> outline() const { return std::nullopt; }
};

/// A symbol for an axis that the file leaves unnamed. Users see a letter of the input's layout in its place.
Dim unnamed_axis(size_t input, size_t axis);
bool is_unnamed_axis(const Dim& dim);

}  // namespace axil::ir
