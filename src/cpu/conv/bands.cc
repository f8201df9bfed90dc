// Convolutions and pools in a row run together, a band of rows at a time. What one hands to the next stays in
// the cache, and threads meet only at the end.
#include <algorithm>
#include <variant>

#include "base/checked.h"
#include "base/parallel.h"
#include "cpu/conv/windows.h"
#include "cpu/gemm/operators.h"
#include "kernels/scratch.h"
#include "kernels/target.h"

namespace axil::cpu {
namespace {

using namespace ops;

constexpr size_t kMaxLinks = 6;
/// After x, each link has its weights, bias and addend among the inputs.
constexpr size_t kInputsPerLink = 3;

struct Link {
  std::variant<Convolve, PoolChannelsLast> op;

  const Convolve* convolution() const { return std::get_if<Convolve>(&op); }
  const PoolChannelsLast& pool() const { return std::get<PoolChannelsLast>(op); }
  const Window& window() const {
    return convolution() != nullptr ? convolution()->window : pool().pool.window;
  }
  void apply(const kernels::Convolution& part, int threads) const {
    if (convolution() != nullptr) return convolution()->apply(part, threads);
    kernels::pool(pool().kind(), part.windows, part.x, part.y, threads);
  }
  const Dims& shape() const { return convolution() != nullptr ? convolution()->shape : pool().shape; }
};

struct Rows {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t count() const { return end - begin; }
};

/// The rows of the input that lie under some rows of the output.
Rows rows_under(const kernels::WindowAxis& y, Rows output) {
  const int64_t top = y.at(output.begin, 0);
  return {std::clamp<int64_t>(top, 0, y.input),
          std::clamp<int64_t>(top + y.reach(output.count()), 0, y.input)};
}

/// Takes one thread's share of one image through all the links, a band of rows at a time.
class BandPipeline {
 public:
  /// `whole` has each link's convolution of that image. Between links there are no addresses yet.
  BandPipeline(std::span<const Link> links, std::span<const kernels::Convolution> whole, int64_t band)
      : links_(links), whole_(whole) {
    float* next = kernels::scratch<float>(kernels::Scratch::Handover, floats_for(whole, band));
    for (size_t i = whole.size() - 1; i > 0; --i) {
      buffers_[i - 1] = next;
      band = whole[i].windows.y.reach(band);
      capacities_[i - 1] = band;
      next += band * row_size(whole[i - 1]);
    }
  }

  /// What the buffers take when the last link computes `band` rows at a time.
  static int64_t floats_for(std::span<const kernels::Convolution> whole, int64_t band) {
    int64_t floats = 0;
    for (size_t i = whole.size() - 1; i > 0; --i) {
      band = whole[i].windows.y.reach(band);
      floats += band * row_size(whole[i - 1]);
    }
    return floats;
  }

  /// Computes rows of one link's output, which lie below any that it has computed before.
  void compute(size_t link, Rows rows, float* y) {
    kernels::Convolution part = whole_[link];
    if (rows.count() * row_size(part) == 0) return;
    kernels::WindowAxis& axis = part.windows.y;
    const Rows under = rows_under(axis, rows);
    if (link == 0) {
      part.x += under.begin * part.x_strides.y;
    } else if (axis.reach(1) > axis.stride) {
      part.x = hold(link - 1, under);
      axis.ring = capacities_[link - 1];
      axis.ring_start = under.begin;
    } else {
      part.x = buffers_[link - 1];
      compute(link - 1, under, buffers_[link - 1]);
    }
    part.y = y;
    if (part.addend != nullptr) part.addend += rows.begin * row_size(part);
    axis.pad_before = under.count() > 0 ? under.begin - axis.at(rows.begin, 0) : 0;
    axis.pad_after = axis.reach(rows.count()) - axis.pad_before - under.count();
    axis.input = under.count();
    axis.output = rows.count();
    links_[link].apply(part, 1);
  }

  static int64_t row_size(const kernels::Convolution& conv) { return conv.windows.x.output * conv.filters; }

 private:
  /// For windows that overlap, a link's buffer is a ring, so rows that are there already stay where they are.
  const float* hold(size_t link, Rows wanted) {
    const int64_t capacity = capacities_[link];
    int64_t row = std::max(done_[link], wanted.begin);
    while (row < wanted.end) {
      const int64_t end = std::min(wanted.end, round_up(row + 1, capacity));
      compute(link, {row, end}, buffers_[link] + row % capacity * row_size(whole_[link]));
      row = end;
    }
    done_[link] = row;
    return buffers_[link];
  }

  std::span<const Link> links_;
  std::span<const kernels::Convolution> whole_;
  std::array<float*, kMaxLinks> buffers_{};
  std::array<int64_t, kMaxLinks> capacities_{};  // in rows
  std::array<int64_t, kMaxLinks> done_{};
};

struct Bands {
  static constexpr std::string_view kName = "Bands";
  static bool is_tuned() { return true; }

  std::vector<Link> links;
  Dim total_flops;

  Types infer(Inference& /*in*/) const { return float32_of(links.back().shape()); }
  Dim flops(const Signature& /*in*/, const Dims& /*output*/) const { return total_flops; }
  Dims dims() const { return {total_flops}; }
  Access access(size_t input) const {
    return links[0].convolution() != nullptr ? links[0].convolution()->access(input) : Access::Dense;
  }
  std::vector<std::string> describe_parts() const {
    std::vector<std::string> parts;
    parts.reserve(links.size());
    for (const Link& link : links)
      parts.push_back(std::visit([](const auto& op) { return op.describe(); }, link.op));
    return parts;
  }
  std::string describe() const {
    std::string text;
    for (const std::string& part : describe_parts()) text += (text.empty() ? "" : "; then ") + part;
    return text;
  }

  /// Each link's work on one image.
  std::array<kernels::Convolution, kMaxLinks> convolutions(const Call& call, int64_t image) const {
    std::array<kernels::Convolution, kMaxLinks> whole{};
    std::array<int64_t, 4> x{1, call.in().dim(1), call.in().dim(2), call.in().dim(3)};
    for (size_t i = 0; i < links.size(); ++i) {
      const Window& window = links[i].window();
      std::array<int64_t, 4> y{1, 0, 0, links[i].shape().back().value()};
      for (int axis = 0; axis < 2; ++axis) {
        const auto [before, after] = window.pads(axis, x[axis + 1]);
        y[axis + 1] = divide_down(x[axis + 1] + before + after - window.span(axis), window.strides[axis]) + 1;
      }
      const float* addend = floats(call, i * kInputsPerLink + kAddend);
      whole[i] = {.windows = windows_of(window, x, y),
                  .filters = y.back(),
                  .weights = weights_of(call, i * kInputsPerLink + kWeights),
                  .bias = floats(call, i * kInputsPerLink + kBias),
                  .addend = addend != nullptr ? addend + image * element_count(y) : nullptr};
      whole[i].x_strides = i == 0 ? strides_of(call.in()) : kernels::ImageStrides::dense(whole[i].windows);
      x = y;
    }
    whole[0].x = floats(call, kData) + image * whole[0].x_strides.image;
    return whole;
  }

  /// Each share computes again the rows that it has in common with the next, and the first link has most.
  bool overlap_too_much(const Call& call, int threads, int64_t shares) const {
    const auto whole = convolutions(call, 0);
    const int64_t images = call.out().dim(0);
    int64_t rows = divide_up(call.out().dim(1), shares);
    for (size_t i = links.size() - 1; i > 0; --i) rows = whole[i].windows.y.reach(rows);
    const int64_t with_overlap = divide_up(images * shares, threads) * threads * rows;
    return 4 * with_overlap > 5 * images * whole[0].windows.y.output;
  }

  /// So many threads have caches enough for the whole images between the links.
  void run_link_by_link(const Call& call, int64_t image) const {
    auto whole = convolutions(call, image);
    const auto size_of_result = [&](size_t i) {
      return whole[i].windows.y.output * BandPipeline::row_size(whole[i]);
    };
    const size_t last = links.size() - 1;
    int64_t largest = 0;
    for (size_t i = 0; i < last; ++i) largest = std::max(largest, size_of_result(i));
    const int64_t room = round_up(largest, kAlignment / sizeof(float));
    float* const buffers = kernels::scratch<float>(kernels::Scratch::Handover, last > 1 ? 2 * room : room);
    for (size_t i = 0; i <= last; ++i) {
      if (i > 0) whole[i].x = whole[i - 1].y;
      whole[i].y = i < last ? buffers + i % 2 * room : call.out().data<float>() + image * size_of_result(i);
      if (size_of_result(i) > 0) links[i].apply(whole[i], call.threads);
    }
  }

  void run(const Call& call) const {
    const int64_t images = call.out().dim(0);
    const int64_t height = call.out().dim(1);
    const int threads = threads_worth(
        static_cast<double>(call.in().size() + call.out().size()) * static_cast<double>(links.size()),
        call.threads);
    const int64_t shares = shares_of_each(images, height, threads);
    if (shares > 1 && overlap_too_much(call, threads, shares)) {
      for (int64_t image = 0; image < images; ++image) run_link_by_link(call, image);
      return;
    }
    parallel_for(images * shares, threads, [&](int64_t index) {
      const auto all = convolutions(call, index / shares);
      const std::span whole(all.data(), links.size());
      const Rows share{height * (index % shares) / shares, height * (index % shares + 1) / shares};
      const int64_t room = kernels::cache_size() * 3 / 4 / int64_t{sizeof(float)};
      int64_t band = 1;
      while (band < share.count() && BandPipeline::floats_for(whole, band + 1) <= room) ++band;

      BandPipeline pipeline(links, whole, band);
      const int64_t size = BandPipeline::row_size(whole.back());
      for (int64_t row = share.begin; row < share.end; row += band) {
        pipeline.compute(links.size() - 1, {row, std::min(row + band, share.end)},
                         call.out().data<float>() + (index / shares * height + row) * size);
      }
    });
  }
};

/// The node as a chain, if it can be part of one.
std::optional<Bands> as_bands(const Rewriter& r, const Node& node) {
  if (const auto* bands = node.op.as<Bands>()) return *bands;
  const auto* convolution = node.op.as<Convolve>();
  const auto* pool = node.op.as<PoolChannelsLast>();
  if (convolution != nullptr ? !convolution->runs_in_bands() : pool == nullptr) return std::nullopt;
  const Link link = convolution != nullptr ? Link{*convolution} : Link{*pool};
  constexpr int64_t kLongestStride = 16;  // the rows of a band multiply by each
  if (link.window().rank() != 2 || link.window().strides[0] > kLongestStride ||
      link.window().rounding != Window::Rounding::Floor || !link.shape().back().is_constant())
    return std::nullopt;
  return Bands{{link}, node.op->flops(Signature(r.graph(), node.inputs), link.shape())};
}

/// Bands pay while the images between the links would not stay in the cache, the weights would, and few rows
/// are computed twice.
bool pays(const Rewriter& r, const Bands& chain, const ir::Values& inputs) {
  int64_t weights = 0;
  int64_t rows = 1;
  for (size_t i = chain.links.size(); i-- > 0;) {
    if (const ir::Value packed = inputs[i * kInputsPerLink + kWeights])
      weights += product(r.shape(packed)).value();
    if (i > 0) rows = (rows - 1) * chain.links[i].window().strides[0] + chain.links[i].window().span(0);
  }
  const Shape joint = usual_shape(chain.links.end()[-2].shape());
  const int64_t cache = kernels::cache_size() / int64_t{sizeof(float)};
  return joint[1] * joint[2] * joint[3] >= cache / 4 && weights <= cache / 4 &&
         8 * (rows - 1) <= usual_shape(chain.links[0].shape())[1];
}

Replacement join_in_bands(Rewriter& r, const Node& node) {
  const Node* before = r.producer(node.input(0));
  if (before == nullptr || r.uses(node.inputs[0]) != 1 || node.op.as<Bands>() != nullptr) return {};
  const std::optional<Bands> last = as_bands(r, node);
  std::optional<Bands> chain = last ? as_bands(r, *before) : std::nullopt;
  if (!chain || chain->links.size() == kMaxLinks) return {};

  ir::Values inputs = before->inputs;
  inputs.resize(1 + chain->links.size() * kInputsPerLink);
  inputs.insert(inputs.end(), {node.input(kWeights), node.input(kBias), node.input(kAddend)});
  chain->links.push_back(last->links[0]);
  chain->total_flops = chain->total_flops + last->total_flops;
  return pays(r, *chain, inputs) ? r.add(*chain, inputs) : ir::Value{};
}

}  // namespace

Rules band_rules() { return {{"bands of rows", join_in_bands}}; }

}  // namespace axil::cpu
