#include "base/source.h"

#include <gmock/gmock.h>

#include "axil/error.h"
#include "support/scratch_folder.h"

namespace axil {
namespace {

TEST(Source, SurvivesAFileThatIsCutShortWhileItIsParsed) {
  const ScratchFolder folder;
  const std::string content(1 << 20, 'a');
  std::ofstream(folder / "file") << content;
  Source::open(folder / "file")->scan([&](std::string_view bytes) {
    std::filesystem::resize_file(folder / "file", 1);
    EXPECT_TRUE(bytes == content);
  });

  std::ofstream(folder / "file") << content;
  Source::open(folder / "file")->skim([&](std::string_view bytes, Source::Fetch fetch) {
    fetch(bytes.substr(5000, 2));
    EXPECT_EQ(bytes.substr(5000, 2), "aa");
    std::filesystem::resize_file(folder / "file", 1);
    EXPECT_THAT([&] { fetch(bytes.substr(500'000, 2)); },
                testing::ThrowsMessage<Error>(testing::HasSubstr("has changed")));
  });
}

}  // namespace
}  // namespace axil
