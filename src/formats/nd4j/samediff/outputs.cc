#include "formats/nd4j/samediff/outputs.h"

#include <algorithm>

#include "base/text.h"
#include "formats/nd4j/samediff/operators.h"

namespace axil::nd4j::samediff {
namespace {

using Marks = std::vector<bool>;

Indices marked(const Marks& marks) {
  Indices indices;
  for (size_t i = 0; i < marks.size(); ++i) {
    if (marks[i]) indices.push_back(i);
  }
  return indices;
}

class Survey {
 public:
  Survey(const Network& network, const Flow& flow)
      : network_(network), flow_(flow), count_(flow.steps.size()) {}

  /// The results that no node reads, and that are there for more than their effect.
  Indices ends() const {
    Marks is_end(count_, true);
    for (const Node& node : network_.nodes) {
      for (const size_t input : node.inputs) is_end[input] = false;
      if (node.op != "noop" && node.op != "Assert") continue;
      for (const size_t output : node.outputs) is_end[output] = false;
    }
    for (size_t i = 0; i < count_; ++i) is_end[i] = is_end[i] && is_tensor_result(i);
    return marked(is_end);
  }

  /// What is computed from the features alone, and is either an end or what a loss looks at.
  Indices predictions() const {
    const Marks losses = named(network_.losses);
    const Marks labels = find_labels(losses);
    Marks features(count_);
    Marks for_training(count_);
    for (size_t i = 0; i < count_; ++i) {
      features[i] = is_placeholder(i) && !labels[i];
      for_training[i] = labels[i] || losses[i];
    }
    if (marked(for_training).empty()) return {};
    spread(features);
    spread(for_training);
    const auto predicts = [&](size_t i) { return features[i] && !for_training[i] && is_tensor_result(i); };

    Indices found = ends();
    std::erase_if(found, std::not_fn(predicts));
    const Marks in_loss = flow_.needed_for(marked(losses).empty() ? ends() : marked(losses));
    Marks judged(count_);
    for (size_t i = 0; i < count_; ++i) {
      if (!in_loss[i] || !for_training[i]) continue;
      for (size_t read : flow_.steps[i].reads) {
        // A cross-entropy that is written out takes the logarithm of the prediction first.
        if (network_.is_result_of(read, "log") && flow_.steps[read].reads.size() == 1)
          read = flow_.steps[read].reads[0];
        judged[read] = predicts(read);
      }
    }
    // Logits give way to the probabilities that are computed from them.
    const Marks covered = flow_.needed_for(found);
    std::ranges::copy_if(marked(judged), std::back_inserter(found), [&](size_t i) { return !covered[i]; });
    return found;
  }

 private:
  bool is_placeholder(size_t i) const { return network_.variables[i].kind == Variable::Kind::Placeholder; }

  bool is_tensor_result(size_t i) const {
    return network_.producer(i) != nullptr && flow_.steps[i].guards.empty() && !flow_.is_tensor_array[i];
  }

  Marks named(const std::vector<std::string>& names) const {
    Marks marks(count_);
    for (const std::string& name : names) {
      const auto found = network_.variables_by_name.find(name);
      if (found != network_.variables_by_name.end()) marks[found->second] = true;
    }
    return marks;
  }

  /// Marks all that is computed from what is marked.
  void spread(Marks& marks) const {
    for (const size_t variable : flow_.order) {
      for (const size_t read : flow_.steps[variable].reads) marks[variable] = marks[variable] || marks[read];
    }
  }

  /// Without a training configuration: the placeholders that only a loss's labels and weights need, and in a
  /// graph that has a loss, those that are called labels.
  Marks find_labels(const Marks& losses) const {
    if (!network_.labels.empty()) return named(network_.labels);
    Indices judged;
    Indices others;
    for (const Node& node : network_.nodes) {
      const std::optional<size_t> prediction = prediction_of_loss(node);
      for (size_t i = 0; prediction && i < node.inputs.size(); ++i) {
        (i == prediction ? judged : others).push_back(node.inputs[i]);
      }
    }
    const Marks is_feature = flow_.needed_for(judged);
    Marks labels = flow_.needed_for(others);
    const bool has_loss = !marked(losses).empty();
    for (size_t i = 0; i < count_; ++i) {
      const std::string name = lower_case(network_.variables[i].name);
      labels[i] =
          is_placeholder(i) && !is_feature[i] && (labels[i] || (has_loss && name.starts_with("label")));
    }
    return labels;
  }

  const Network& network_;
  const Flow& flow_;
  size_t count_;
};

}  // namespace

Indices default_outputs(const Network& network, const Flow& flow) {
  const Survey survey(network, flow);
  const Indices predictions = survey.predictions();
  return predictions.empty() ? survey.ends() : predictions;
}

}  // namespace axil::nd4j::samediff
