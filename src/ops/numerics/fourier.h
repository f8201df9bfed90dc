#pragma once

#include "ops/common.h"

namespace axil::ops {

/// (x [..., n, 2]) -> y: the discrete Fourier transform of n complex numbers. The inverse divides by n.
struct Fourier {
  static constexpr std::string_view kName = "Fourier";

  bool inverse = false;

  static Types infer(Inference& in);
  void run(const Call& call) const;
  bool operator==(const Fourier&) const = default;
};

}  // namespace axil::ops
