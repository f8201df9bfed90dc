#include <algorithm>

#include "arrays/nd4j_stream.h"
#include "arrays/zip.h"
#include "base/error.h"
#include "base/text.h"
#include "formats/nd4j/dl4j/network.h"
#include "formats/nd4j/dl4j/normalizer.h"
#include "formats/nd4j/nd4j.h"
#include "formats/nd4j/samediff/network.h"

namespace axil::nd4j {
namespace {

constexpr std::string_view kContainerMagic = "SDNB";

[[noreturn]] void refuse_container(const Source& source, std::string_view extension) {
  fail(
      "{} is SameDiff's newer {} container, which Axil does not read. Write the graph as a plain FlatBuffers "
      "file, with SameDiff.asFlatFile()",
      source.label(), extension);
}

/// Looking into an entry unpacks it, so this spares the archives of other formats, which all hold JSON.
bool holds_container(const ZipReader& archive) {
  const auto& entries = archive.entries();
  const auto any_ends_with = [&](std::string_view ending) {
    return std::ranges::any_of(entries,
                               [&](const ZipReader::Entry& entry) { return entry.name.ends_with(ending); });
  };
  if (any_ends_with(".sdnb")) return true;
  if (entries.empty() || entries[0].size < kContainerMagic.size() || any_ends_with(".json")) return false;
  std::string head(kContainerMagic.size(), '\0');
  archive.stream(entries[0], [&](ReadNext read) { read(std::as_writable_bytes(std::span(head))); });
  return head == kContainerMagic;
}

std::shared_ptr<const ir::Importer> open_archive(const SourcePtr& source, bool with_normalizer) {
  const ZipReader archive(source);
  if (holds_container(archive)) refuse_container(*source, ".sdz");
  // An archive that was unpacked and packed again may have gained a folder.
  const auto find = [&](std::string_view name) -> const ZipReader::Entry* {
    const auto is_it = [&](const ZipReader::Entry& entry) {
      return lower_case(entry.name.substr(entry.name.rfind('/') + 1)) == name;
    };
    check(std::ranges::count_if(archive.entries(), is_it) <= 1, "{} holds more than one {}", source->label(),
          name);
    const auto entry = std::ranges::find_if(archive.entries(), is_it);
    return entry == archive.entries().end() ? nullptr : &*entry;
  };
  const auto extract = [&](std::string_view name) {
    const ZipReader::Entry* entry = find(name);
    return entry == nullptr || entry->size == 0 ? nullptr : archive.extract(*entry);
  };
  const SourcePtr configuration = extract("configuration.json");
  if (!configuration) return nullptr;
  if (!with_normalizer) return dl4j::open({configuration, extract("coefficients.bin")});
  if (find("preprocessor.bin") != nullptr)
    dl4j::refuse_normalizer(str("{} holds a preprocessor.bin, which only Java can apply", source->label()));
  return dl4j::open({configuration, extract("coefficients.bin"), extract("normalizer.bin")});
}

}  // namespace

std::shared_ptr<const ir::Importer> open(const SourcePtr& source, bool with_normalizer) {
  if (is_zip(*source)) return open_archive(source, with_normalizer);
  if (source->head(kContainerMagic.size()) == kContainerMagic) refuse_container(*source, ".sdnb");
  check(!is_array_stream(*source), "{} is an ND4J array, not a model", source->label());
  check(
      !is_log(*source),
      "{} is a SameDiff UI log, which holds no weights and so cannot be run. `axil view` draws it. The model "
      "itself is the file that SameDiff.save() writes",
      source->label());
  return samediff::looks_like_graph(*source) ? samediff::open(source) : nullptr;
}

}  // namespace axil::nd4j
