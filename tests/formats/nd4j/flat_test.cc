#include "formats/nd4j/flat.h"

#include <gmock/gmock.h>

#include <array>

namespace axil::nd4j {
namespace {

// A load that is not aligned fails only under UndefinedBehaviorSanitizer.
TEST(Copier, ReadsLongsThatAreAlignedToFourBytes) {
  alignas(8) const std::array<uint32_t, 5> words{2, 7, 0, 0, 1};
  Copier copier({reinterpret_cast<const char*>(words.data()), sizeof words});
  const auto* longs = reinterpret_cast<const flatbuffers::Vector<int64_t>*>(words.data());
  EXPECT_THAT(copier.numbers<int64_t>(longs), testing::ElementsAre(7, int64_t{1} << 32));
}

}  // namespace
}  // namespace axil::nd4j
