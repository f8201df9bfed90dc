#include "cpu/elementwise/loops.h"

namespace axil::cpu {

Loops::Loops(const Call& call) {
  const Shape& shape = call.out().shape();
  for (size_t back = 1; back <= shape.size(); ++back) {
    Loop loop{shape[shape.size() - back], {}};
    if (loop.count == 1) continue;
    bool continues = depth > 0;
    for (size_t i = 0; i < call.inputs.size(); ++i) {
      const Geometry& input = call.in(i).geometry();
      const size_t axis = input.shape.size() - back;
      if (back <= input.shape.size() && input.shape[axis] != 1) loop.strides[i] = input.strides[axis];
      continues = continues && loop.strides[i] == loops[depth - 1].strides[i] * loops[depth - 1].count;
    }
    if (continues) {
      loops[depth - 1].count *= loop.count;
    } else {
      loops[depth++] = loop;
    }
  }
  while (depth < 2) loops[depth++] = {1, {}};
}

Loops::Offsets Loops::locate(int64_t plane, int64_t row, int64_t column) const {
  Offsets offsets;
  for (size_t i = 0; i < kMaxInputs; ++i)
    offsets[i] = column * loops[0].strides[i] + row * loops[1].strides[i];
  for (int level = 2; plane > 0; plane /= loops[level++].count) {
    const int64_t index = plane % loops[level].count;
    for (size_t i = 0; i < kMaxInputs; ++i) offsets[i] += index * loops[level].strides[i];
  }
  return offsets;
}

}  // namespace axil::cpu
