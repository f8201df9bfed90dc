#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "axil/data_desc.h"
#include "axil/model.h"
#include "axil/value.h"
#include "axil/verify.h"

#pragma GCC visibility push(default)
namespace axil {

struct ReadOptions {
  /// For formats that keep weights in a file of their own.
  std::optional<std::filesystem::path> weights;
  /// Shapes for inputs, by name, in place of what the file declares. Each size is a number or one symbol.
  std::map<std::string, Dims> shapes;
  /// Layouts for inputs, by name, in place of those worked out from the graph.
  std::map<std::string, Layout> layouts;
  /// Names of any tensors in the file, to be the outputs in place of the file's own.
  std::vector<std::string> outputs;
  /// Element types for inputs, by name. Where the file states one, it must be the same.
  std::map<std::string, DType> dtypes;
  /// False leaves out the normaliser that a DL4J model stores, so that the caller scales the data.
  bool normalizer = true;
  /// Numbers for symbols in the inputs' shapes, as in {{"N", 1}}.
  Bindings sizes;
  /// Adds an input NAME_mask, [N, T], for each series of a DL4J model. It is 0 at the steps that are padding.
  bool masks = false;
  /// Makes a DL4J model's recurrent state inputs and outputs, so that a session carries it from run to run.
  bool states = false;

  /// Sets an input's shape, type and layout at once.
  ReadOptions& describe(const DataDesc& input);
};

struct SaveOptions {
  /// From 13 on. By default 17, or the oldest after it that can hold the graph.
  std::optional<int> opset;
  /// If false: no rewrites, so every tensor that the outputs need keeps its name.
  bool simplify = true;
  /// Sees the result, read back, before that takes the place of any file. It may throw to prevent that.
  std::function<void(const Graph& saved)> approve;
  /// Whether to compare the result with the original, and write it only if they agree. One that would replace
  /// the original is always checked.
  bool check = false;
  VerifyOptions verify;  ///< For that check.
  /// Writes float32 wherever the model has float64, in its inputs and outputs too.
  bool float32 = false;
  /// Spells out fused and quantised operators too. Otherwise an ONNX file that has such keeps its own nodes,
  /// which ONNX Runtime runs faster.
  bool standard = false;
};

/// Something that the inputs' sizes must satisfy.
struct Constraint {
  std::string formula;  ///< "H % 32 == 0"
  std::string cause;    ///< `Conv "stem" needs 3 channels`
  std::string text;     ///< "H is a multiple of 32", or the formula where that reads as well.
  std::string branch;   ///< "if use_cache", for one that holds only there. Empty for most.
};

/// A symbol that gets its value during a run.
struct DataSize {
  std::string symbol;  ///< "range_size"
  std::string source;  ///< `from Range "/Range"`, or "P + T if use_cache, else T"
};

/// A model as its file states it, with a formula for every shape. No weights have been read yet.
class Graph {
 public:
  struct State;
  explicit Graph(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  /// The file's format, as in "ONNX, opset 17".
  const std::string& format() const;
  /// The bytes in all the files that the model was read from. Nothing for a model in memory.
  std::optional<uint64_t> file_size() const;
  /// Weights are not inputs.
  const std::vector<Value>& inputs() const;
  const std::vector<Value>& outputs() const;
  /// Every tensor that the file names, in order of definition.
  std::vector<Value> values() const;
  /// The few rules that the inputs' sizes must meet. The formulas of shapes and FLOPs are for sizes that do.
  std::vector<Constraint> constraints() const;
  /// Those that involve a size which depends on data, and so are checked during a run.
  std::vector<Constraint> data_constraints() const;
  std::vector<DataSize> data_sizes() const;
  /// Why the graph cannot be compiled, one entry for each kind of operator. Empty if it can.
  std::vector<std::string> unsupported() const;
  /// Throws an Error that lists them, if there are any.
  void check_supported() const;
  /// The names of the classes, if they come with the model, as in MXNet's synset.txt.
  std::vector<std::string> labels() const;
  /// ONNX's `metadata_props`.
  Metadata metadata() const;
  /// Whether the model can be read with ReadOptions::masks, and with ReadOptions::states.
  bool takes_masks() const;
  bool has_states() const;

  /// Whether the batch size is free, and the graph proves that no sample of a batch changes another's result.
  bool independent_samples() const;
  /// See Model::state_pairs().
  StatePairs state_pairs() const;

  /// The file's nodes, with those of its subgraphs.
  int64_t node_count() const;
  /// The learnt values. Packed ones count one each, scales and zero points not at all, and shared ones once.
  int64_t parameter_count() const;
  /// Arithmetic operations in one run; a multiply-add counts as two.
  Dim flops() const;
  /// Bytes that one run needs for intermediate results and outputs. Nothing if that depends on data, or on
  /// a symbol that `sizes` leaves open. Throws if `sizes` break a constraint.
  std::optional<size_t> peak_memory(const Bindings& sizes) const;

  /// Reads the weights and prepares to run. Afterwards the model no longer needs the file.
  Model compile(const CompileOptions& options = {}, const Interrupt& interrupt = {}) const;

  /// Writes an ONNX model, whole or not at all. The weights of one that would pass 2 GB
  /// go to a second file beside it. Refuses to replace a file that was read if that would lose anything.
  /// Returns what the check has found, if there was one.
  std::optional<Verification> save(const std::filesystem::path& path, const SaveOptions& options = {},
                                   const Interrupt& interrupt = {}) const;

  /// For the library's own layers.
  const State& state() const { return *state_; }

 private:
  std::shared_ptr<const State> state_;
};

/// Reads a model. Its format is told from its content.
Graph read(const std::filesystem::path& path, const ReadOptions& options = {},
           const Interrupt& interrupt = {});
/// The same from memory. The bytes are copied.
Graph read(std::span<const std::byte> bytes, const ReadOptions& options = {},
           const Interrupt& interrupt = {});

/// Reads, then compiles.
Model load(const std::filesystem::path& path, const ReadOptions& read_options = {},
           const CompileOptions& compile_options = {}, const Interrupt& interrupt = {});

}  // namespace axil
#pragma GCC visibility pop
