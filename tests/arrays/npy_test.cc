// Files that NumPy itself writes and reads are tested in tests/python/cli/test_cli_arrays.py.
#include "arrays/npy.h"

#include <gtest/gtest.h>

#include "arrays/zip.h"
#include "axil/error.h"
#include "support/scratch_folder.h"

namespace axil {
namespace {

using namespace std::string_literals;

std::string npy_file(const std::string& header, const std::string& elements) {
  return "\x93NUMPY\1\0"s + static_cast<char>(header.size()) + '\0' + header + elements;
}

Tensor read(const std::string& bytes) { return npy::read(*Source::from_memory(bytes, "the file")); }

TEST(Npy, ReadsBigEndianFortranOrderAsPython2WroteIt) {
  const Tensor tensor = read(npy_file("{'shape': (2L, 3L), 'descr': '>i2', 'fortran_order': True, }\n",
                                      "\0\1\0\4\0\2\0\5\0\3\1\0"s));
  EXPECT_EQ(tensor.dtype(), DType::Int16);
  EXPECT_EQ(tensor.shape(), (Shape{2, 3}));
  EXPECT_EQ(tensor.to_vector<int>(), (std::vector{1, 2, 3, 4, 5, 256}));
}

TEST(Npy, RefusesEveryTruncation) {
  const std::string whole = npy::encode(Tensor::of<float>({2}, {1, 2}));
  for (size_t size = 0; size < whole.size(); ++size) EXPECT_THROW(read(whole.substr(0, size)), Error) << size;
}

TEST(Npy, RefusesAHeaderThatPromisesTooMuchOrIsDamaged) {
  for (const char* header : {
           "{'descr': '<f4', 'fortran_order': False, 'shape': (4000000000, 4000000000, 4000000000)}",
           "{'descr': '<U0', 'fortran_order': False, 'shape': (4000000000,)}",
           "{'descr': '<U4000000000', 'fortran_order': False, 'shape': ()}",
           "{'descr': '<f4', 'fortran_order': False, 'shape': (-1,)}",
           "{'descr': '<f4', 'fortran_order': False, 'shape': (1,",
           "{'descr': '<f4', 'shape': (1,)}",
           "{'descr': '', 'fortran_order': False, 'shape': ()}",
       }) {
    EXPECT_THROW(read(npy_file(header, "12345678")), Error) << header;
  }
}

TEST(Npy, WidensTypesThatNumPyLacks) {
  const Tensor halves = read(npy::encode(Tensor::of<float>({2}, {1.5, -256}, DType::BFloat16)));
  EXPECT_EQ(halves.dtype(), DType::Float32);
  EXPECT_EQ(halves.to_vector<float>(), (std::vector<float>{1.5, -256}));
  const Tensor nibbles = read(npy::encode(Tensor::of<int>({2}, {-8, 7}, DType::Int4)));
  EXPECT_EQ(nibbles.dtype(), DType::Int8);
  EXPECT_EQ(nibbles.to_vector<int>(), (std::vector{-8, 7}));
}

TEST(Npz, KeepsNamesAndOrderAndNoticesDamage) {
  const ScratchFolder folder;
  npy::write_archive(folder / "a.npz", {{"z/größe", Tensor::scalar(0x61616161)}, {"a", Tensor::scalar(2.5)}});
  const std::vector<NamedArray> arrays = npy::read_archive(Source::open(folder / "a.npz"));
  ASSERT_EQ(arrays.size(), 2);
  EXPECT_EQ(arrays[0].name, "z/größe");
  EXPECT_EQ(arrays[1].tensor.item<double>(), 2.5);

  std::string bytes = folder.content_of("a.npz");
  EXPECT_THROW(npy::read_archive(Source::from_memory(bytes.substr(0, bytes.size() - 1), "cut")), Error);
  bytes[bytes.find("aaaa")] = 'b';
  EXPECT_THROW(npy::read_archive(Source::from_memory(bytes, "changed")), Error);
}

TEST(Zip, SkipsWhatMacOsAddsAndRefusesAnImpossibleSize) {
  const ScratchFolder folder;
  write_zip(folder / "a.zip", std::vector<ZipMember>{{"top/a", "text"}, {"__MACOSX/top/._a", "fork"}});
  const ZipReader archive(Source::open(folder / "a.zip"));
  ASSERT_EQ(archive.entries().size(), 1);
  EXPECT_EQ(archive.extract(archive.entries()[0])->head(10), "text");

  std::string bytes = folder.content_of("a.zip");
  constexpr size_t kTopByteOfSize = 27;
  bytes[bytes.find("PK\1\2") + kTopByteOfSize] = 0x7f;
  EXPECT_THROW(ZipReader(Source::from_memory(bytes, "inflated")), Error);
}

}  // namespace
}  // namespace axil
