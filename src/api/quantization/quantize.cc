#include "axil/quantize.h"

#include <algorithm>

#include "api/float32.h"
#include "api/fused_nodes.h"
#include "api/inputs.h"
#include "api/quantization/samples.h"
#include "api/state.h"
#include "axil/samples.h"
#include "axil/timing.h"
#include "base/watch.h"
#include "formats/onnx/export/export.h"
#include "graph/analysis.h"
#include "ops/elementwise/quantize.h"
#include "ops/layers/packed_matmul.h"
#include "quantize/guard.h"
#include "simplify/simplify.h"

namespace axil {
namespace {

using quantizer::Trial;

constexpr DType kTargets[] = {DType::Int8, DType::Int4, DType::Float16, DType::Float32};
constexpr size_t kFewestSamples = 8;

bool is_quantized(const ir::Graph& graph) {
  bool found = false;
  ir::for_each_node(graph, [&](const ir::Graph& owner, const ir::Node& node) {
    const bool has_byte_weights = std::ranges::any_of(node.inputs, [&](ir::Value input) {
      const ir::Constant* constant = input ? owner[input].constant.get() : nullptr;
      return constant != nullptr && constant->size() > ir::Constant::kSmall &&
             bits_of(constant->dtype()) <= 8 && constant->dtype() != DType::Bool &&
             constant->dtype() != DType::String;
    });
    found = found || has_byte_weights || node.op.as<ops::PackedMatMul>() != nullptr ||
            node.op.as<ops::Dequantize>() != nullptr;
  });
  return found;
}

/// The type of the model's large weights, if some are floats other than float32.
std::optional<DType> other_float_type(const ir::Graph& graph) {
  for (const ir::ValueInfo& value : graph.values) {
    const DType dtype = value.type.dtype;
    if (value.constant && value.constant->size() > ir::Constant::kSmall &&
        (is_half(dtype) || dtype == DType::Float64) && ir::is_weight(value))
      return dtype;
  }
  return std::nullopt;
}

void check_request(const Graph& graph, const std::filesystem::path& out, const QuantizeOptions& options) {
  quantization_target(to_string(options.to));
  for (const std::filesystem::path& file : graph.state().files) {
    std::error_code missing;
    check(!std::filesystem::equivalent(out, file, missing),
          "writing to {} would replace a file of the model; choose another name", quote(out.string()));
  }
  if (options.min_cosine) {
    check(*options.min_cosine >= 0 && *options.min_cosine <= 1,
          "the least cosine must be from 0 to 1, not {}", *options.min_cosine);
    check(options.samples.has_value(), "a least cosine needs samples to be measured on");
  }
  check(options.to == DType::Float32 || !is_quantized(graph.state().graph),
        "the model is already quantised; start from its float original");
  check(options.to != DType::Float16 ||
            !is_half(other_float_type(graph.state().written).value_or(DType::Float32)),
        "the model's weights already have 16 bits");
}

/// The model as float32 ONNX. A file with ONNX Runtime's fused operators keeps its own nodes, since an export
/// would spell them out.
onnx::ModelProto float32_model(const Graph& graph, bool converts) {
  const Graph::State& state = graph.state();
  const std::optional<onnx::ModelProto> own = converts ? std::nullopt : api::own_fused_model(graph);
  constexpr int64_t kFirstWithChannelScales = 13;
  if (own && own->opsets.contains("") && own->opsets.at("") >= kFirstWithChannelScales) return *own;
  ir::Graph simplified = state.named();
  simplify::run(simplified);
  if (converts) api::convert_to_float32(simplified);
  return onnx::to_model(simplified, {.source = state.importer.get()});
}

quantizer::Judge judge_for(const Graph& graph) {
  const StatePairs state = graph.state_pairs();
  const std::vector<Value>& outputs = graph.outputs();
  std::vector<size_t> results;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!state.contains(outputs[i].name) || state.size() == outputs.size()) results.push_back(i);
  }
  quantizer::Judge judge;
  for (const size_t i : results) {
    const Value& output = outputs[i];
    if (!is_float(output.dtype)) continue;
    judge.outputs.push_back(i);
    if (judge.classes || output.sequence || output.optional || !output.shape || output.shape->size() < 2)
      continue;
    const Dim& width = output.shape->back();
    const bool has_rows_of_scores =
        output.shape->size() == 2 || output.name.find("logits") != std::string::npos;
    if (has_rows_of_scores && width.is_constant() && width.value() > 1) judge.classes = i;
  }
  if (judge.outputs.empty()) judge.outputs = results;
  return judge;
}

/// One call of quantize().
class Quantization {
 public:
  Quantization(const Graph& graph, const QuantizeOptions& options)
      : graph_(graph),
        options_(options),
        job_{.threads = api::thread_count(options.threads), .progress = options.progress},
        guard_{.judge = judge_for(graph),
               .min_cosine = options.min_cosine.value_or(options.to == DType::Int4 ? 0.95 : 0.99)} {
    if (!job_.progress) job_.progress = [](std::string_view, size_t, size_t) {};
  }

  QuantizeReport write(const std::filesystem::path& out) {
    run_original();
    const std::optional<DType> other_type = other_float_type(graph_.state().written);
    if (other_type && options_.to != DType::Float32)
      note(str("The model was {}. Its floats, in inputs and outputs too, are now float32.", *other_type));
    const onnx::ModelProto model = float32_model(graph_, other_type || options_.to == DType::Float32);
    const quantizer::Index index(model);
    quantizer::Plan plan = make_plan(index);

    std::optional<quantizer::Fidelity> fidelity;
    if (!guard_.probes.empty()) fidelity = guard_.enforce(model, plan, job_);
    const onnx::ModelProto result = quantizer::with_changes(model, plan.changes);
    if (fidelity) {
      report_.cosine = fidelity->cosine;
      report_.top1_agreement = fidelity->top1_agreement;
    }
    if (!guard_.held_out.empty()) {
      const quantizer::Runner runner(result, job_.threads);
      report_.seconds_after = seconds_for([&] { runner.run(guard_.held_out[0].inputs); });
      constexpr double kLeastGain = 1.1;
      if (options_.to == DType::Int8 && options_.samples &&
          *report_.seconds_before < kLeastGain * *report_.seconds_after)
        note("On this CPU the result is hardly faster than the original.");
    }
    report_.bytes_before = graph_.file_size();
    report_.bytes_after = onnx::write_model(result, out);
    report_.narrowed_layers = plan.changes.size();
    report_.float_layers = std::move(plan.float_layers);
    return std::move(report_);
  }

 private:
  static double seconds_for(const std::function<void()>& run) { return timing::measure(0.1, run).median; }

  void note(std::string sentence) { report_.notes.push_back(std::move(sentence)); }

  /// `prefix` names the sample in messages.
  Trial try_on(const Model& original, const Inputs& inputs, std::string_view prefix = "") const try {
    Trial trial{api::in_order(graph_.inputs(), inputs)};
    for (const Outputs::Entry& output : original.run(inputs)) trial.expected.push_back(output.second);
    return trial;
  } catch (const InputError& error) {
    throw InputError(str("{}{}", prefix, error.what()));
  }

  void run_original() {
    const Model original = graph_.compile({.threads = job_.threads});
    const std::optional<Inputs> first = options_.samples ? take_samples(original) : make_up_sample(original);
    if (first) report_.seconds_before = seconds_for([&] { original.run(*first); });
  }

  /// Returns the first that is held out.
  Inputs take_samples(const Model& original) {
    constexpr size_t kEvery = 4;
    constexpr size_t kMostHeldOut = 64;
    constexpr size_t kMostProbes = 8;
    const std::vector<Inputs> samples = api::single_samples(graph_, *options_.samples);
    // Those that are held out are spread over all, which may be sorted by kind.
    const size_t every = std::max(kEvery, samples.size() / kMostHeldOut);
    const size_t between_probes = std::max<size_t>(1, samples.size() / kMostProbes);
    for (size_t i = 0; i < samples.size(); ++i) {
      Trial trial = try_on(original, samples[i], str("sample {}: ", i + 1));
      if (i % every == every - 1) {
        guard_.held_out.push_back(std::move(trial));
      } else {
        job_.calibration.push_back(trial.inputs);
        if (i >= guard_.probes.size() * between_probes) guard_.probes.push_back(std::move(trial));
      }
      job_.progress("samples run", i + 1, samples.size());
    }
    if (samples.size() < kFewestSamples) {
      throw InputError(str("too few samples: calibrating and checking takes at least {}, but there are {}",
                           kFewestSamples, samples.size()));
    }
    report_.calibration_samples = job_.calibration.size();
    report_.held_out_samples = guard_.held_out.size();
    return samples[every - 1];
  }

  std::optional<Inputs> make_up_sample(const Model& original) {
    if (options_.to == DType::Int8)
      note("Without samples only the weights are quantised, which makes the file smaller but hardly faster.");
    if (options_.to == DType::Int4)
      note("Without samples each weight is rounded alone, which loses more, and the loss is not measured.");
    try {
      Inputs inputs = sample_inputs(graph_);
      guard_.held_out.push_back(try_on(original, inputs));
      // On made-up tokens even a sound 4-bit model strays far, so they serve only to time it.
      if (options_.to == DType::Int4) return inputs;
      guard_.probes = guard_.held_out;
      note(
          "The result was checked on one made-up input only. Give samples for figures that hold for real "
          "ones.");
      return inputs;
    } catch (const InputError& error) {
      note(str("Nothing was measured, since the model refuses a made-up input: {}.", error.what()));
      return std::nullopt;
    }
  }

  quantizer::Plan make_plan(const quantizer::Index& index) {
    if (options_.to == DType::Float32) {
      if (is_quantized(graph_.state().graph)) note("The model's quantised layers stay quantised.");
      return {};
    }
    quantizer::Plan plan = options_.to == DType::Float16 ? quantizer::plan_float16(index)
                           : options_.to == DType::Int4  ? quantizer::plan_int4(index, job_)
                           : options_.samples            ? quantizer::plan_int8(index, job_)
                                                         : quantizer::plan_int8_weights(index, job_);
    const auto has_body = [](const ir::Node& node) { return !node.op->bodies().empty(); };
    const bool skips_bodies =
        options_.to != DType::Float16 && std::ranges::any_of(graph_.state().graph.nodes, has_body);
    if (skips_bodies) note("Layers inside an If or a Loop stay in float.");
    if (!plan.changes.empty()) return plan;
    std::string detail = skips_bodies ? " outside an If or a Loop" : "";
    if (!plan.float_layers.empty())
      detail += str(" ({}: {})", quote(plan.float_layers[0].name), plan.float_layers[0].reason);
    throw UnsupportedError(str("nothing was written, since the model has no layer that would gain from {}{}",
                               options_.to, detail));
  }

  const Graph& graph_;
  const QuantizeOptions& options_;
  quantizer::Job job_;
  quantizer::Guard guard_;
  QuantizeReport report_;
};

}  // namespace

DType quantization_target(std::string_view name) {
  for (const DType target : kTargets) {
    if (name == to_string(target)) return target;
  }
  throw InputError(str("expected int8, int4, float16 or float32, but got {}", quote(name)));
}

QuantizeReport quantize(const Graph& graph, const std::filesystem::path& out, const QuantizeOptions& options,
                        const Interrupt& interrupt) {
  graph.check_supported();
  classified(ErrorKind::Input, [&] { check_request(graph, out, options); });
  return watched(interrupt, [&] {
    try {
      return Quantization(graph, options).write(out);
    } catch (const ir::NodeError& error) {
      rethrow_as(ErrorKind::Unsupported, error);
    }
  });
}

}  // namespace axil
