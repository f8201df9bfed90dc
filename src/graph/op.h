// The operator interface. docs/architecture.md walks through adding an operator.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "axil/tensor.h"
#include "shape/type.h"

namespace axil::ir {

struct Graph;
class Signature;
class Inference;

/// A handle to an entry of Graph::values. The default one stands for an optional input that is left out.
struct Value {
  int id = -1;

  explicit operator bool() const { return id >= 0; }
  bool operator==(const Value&) const = default;
};

using Values = std::vector<Value>;
using Types = std::vector<Type>;
using Body = std::shared_ptr<const Graph>;

/// What a kernel works on. The outputs are dense, have their shapes, and are not all empty.
struct Call {
  std::span<const Tensor* const> inputs;  ///< Null where left out.
  std::span<const Tensor* const> outputs;
  const Bindings& sizes;
  int threads = 1;

  bool has(size_t index) const { return index < inputs.size() && inputs[index] != nullptr; }
  const Tensor& in(size_t index = 0) const { return *inputs[index]; }
  const Tensor& out(size_t index = 0) const { return *outputs[index]; }
};

/// What an operator works on if it makes its own outputs. Tensors are dense, and never written to.
struct DynamicCall {
  using RunBody = std::function<std::vector<Datum>(size_t body, std::vector<Datum> inputs)>;

  std::vector<Datum> inputs;  ///< Absent where left out.
  const Bindings& sizes;
  RunBody run_body;

  bool has(size_t index) const { return index < inputs.size() && !inputs[index].is_absent(); }
  const Tensor& in(size_t index = 0) const { return inputs[index].tensor(); }
};

/// How an input may lie in memory, from the strictest to the freest.
enum class Access : uint8_t { Dense, DenseRows, Strided };

/// Holds any operator: a plain struct of attributes, with
///
///   static constexpr std::string_view kName;
///   Types infer(Inference&) const;                the shape rule, which also checks the inputs
///
/// one of
///
///   void run(const Call&) const;                  a kernel that fills outputs of the inferred shapes
///   std::optional<Geometry> view(...) const;      the output is a view of the input
///   std::vector<Datum> evaluate(DynamicCall&) const;   for sequences, bodies, and sizes that depend on data
///
/// and, where the default does not fit, any other member function of `Interface` below. An operator with
/// subgraphs has `std::vector<Body> bodies`. One with `operator==` is shared when it repeats.
class Op {
 public:
  enum class Mode : uint8_t { Kernel, View, Dynamic };

  struct Interface {
    virtual ~Interface() = default;
    virtual std::string_view name() const = 0;
    virtual Mode mode() const = 0;
    virtual Types infer(Inference& in) const = 0;
    virtual void run(const Call& call) const;
    /// Nothing if strides cannot express the result. That must not happen for a dense input.
    virtual std::optional<Geometry> view(const Geometry& input, const Shape& output,
                                         const Bindings& sizes) const;
    virtual std::vector<Datum> evaluate(DynamicCall& call) const;

    /// The attributes, for people to read.
    virtual std::string describe() const { return {}; }
    /// For a step that runs several operations in turn: the same for each.
    virtual std::vector<std::string> describe_parts() const { return {}; }
    virtual Dim flops(const Signature& /*in*/, const Dims& /*output*/) const { return 0; }
    /// The formulas among the attributes.
    virtual Dims dims() const { return {}; }
    /// Symbols among the attributes that this operator gives values to.
    virtual Dims defines() const { return {}; }
    /// The first output's elements as formulas, if they follow from the inputs' contents.
    virtual std::optional<Dims> content(const Signature& /*in*/, const Type& /*output*/) const { return {}; }
    /// Whether this input's elements are only ever copied, so that formulas can be copied in their place.
    virtual bool moves(size_t /*input*/) const { return mode() == Mode::View; }
    /// Whether to compute the outputs ahead of time when the inputs are constants.
    virtual bool foldable() const { return mode() != Mode::Dynamic; }
    virtual Access access(size_t /*input*/) const {
      return mode() == Mode::View ? Access::Strided : Access::Dense;
    }
    /// Whether the first output may take this input's memory, when they are alike and nothing else needs it.
    virtual bool may_overwrite(size_t /*input*/) const { return false; }
    /// Whether its kernel is written for speed, and not as the reference for others. Views and bodies have
    /// none.
    virtual bool is_tuned() const { return mode() == Mode::View || !bodies().empty(); }

    virtual std::span<const Body> bodies() const { return {}; }
    virtual Op with_bodies(const std::vector<Body>& bodies) const;
    virtual bool equals(const Op& /*other*/) const { return false; }
  };

  template <class T>
    requires requires { T::kName; }
  Op(T op)  // NOLINT(google-explicit-constructor)
      : held_(std::make_shared<const Holder<T>>(std::move(op))), tag_(&T::kName) {}

  const Interface* operator->() const { return held_.get(); }

  /// The operator's struct, if it is a T.
  template <class T>
  const T* as() const {
    return tag_ == &T::kName ? &static_cast<const Attributes<T>*>(held_.get())->op : nullptr;
  }

 private:
  template <class T>
  struct Attributes : Interface {
    explicit Attributes(T attributes) : op(std::move(attributes)) {}
    T op;
  };
  template <class T>
  struct Holder;

  std::shared_ptr<const Interface> held_;
  const void* tag_;
};

// Forwards a call to the operator if it has such a member, and to the default otherwise.
#define AXIL_FORWARD(call)                   \
  if constexpr (requires { this->op.call; }) \
    return this->op.call;                    \
  else                                       \
    return Interface::call

template <class T>
struct Op::Holder final : Attributes<T> {
  using Attributes<T>::Attributes;

  std::string_view name() const override { return T::kName; }
  Mode mode() const override {
    if constexpr (requires { &T::evaluate; }) return Mode::Dynamic;
    return requires { &T::view; } ? Mode::View : Mode::Kernel;
  }
  Types infer(Inference& in) const override { return this->op.infer(in); }
  void run(const Call& call) const override { AXIL_FORWARD(run(call)); }
  std::optional<Geometry> view(const Geometry& input, const Shape& output,
                               const Bindings& sizes) const override {
    AXIL_FORWARD(view(input, output, sizes));
  }
  std::vector<Datum> evaluate(DynamicCall& call) const override { AXIL_FORWARD(evaluate(call)); }
  std::string describe() const override { AXIL_FORWARD(describe()); }
  std::vector<std::string> describe_parts() const override { AXIL_FORWARD(describe_parts()); }
  Dim flops(const Signature& in, const Dims& output) const override { AXIL_FORWARD(flops(in, output)); }
  Dims dims() const override { AXIL_FORWARD(dims()); }
  Dims defines() const override { AXIL_FORWARD(defines()); }
  std::optional<Dims> content(const Signature& in, const Type& output) const override {
    AXIL_FORWARD(content(in, output));
  }
  bool moves(size_t input) const override { AXIL_FORWARD(moves(input)); }
  bool foldable() const override { AXIL_FORWARD(foldable()); }
  Access access(size_t input) const override { AXIL_FORWARD(access(input)); }
  bool may_overwrite(size_t input) const override { AXIL_FORWARD(may_overwrite(input)); }
  bool is_tuned() const override { AXIL_FORWARD(is_tuned()); }

  std::span<const Body> bodies() const override {
    if constexpr (requires { &T::bodies; }) return this->op.bodies;
    return {};
  }
  Op with_bodies(const std::vector<Body>& replacements) const override {
    if constexpr (requires { &T::bodies; }) {
      T copy = this->op;
      copy.bodies = replacements;
      return copy;
    } else {
      return Interface::with_bodies(replacements);
    }
  }
  bool equals(const Op& other) const override {
    if constexpr (requires { &T::operator==; }) return other.as<T>() != nullptr && *other.as<T>() == this->op;
    return false;
  }
};

#undef AXIL_FORWARD

}  // namespace axil::ir
