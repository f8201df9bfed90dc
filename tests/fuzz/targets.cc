// One libFuzzer program for all the readers. `--target=NAME` picks one.
#include <algorithm>
#include <cstdio>

#include "arrays/npy.h"
#include "arrays/zip.h"
#include "axil/axil.h"
#include "base/output_file.h"
#include "fuzz/exercise.h"
#include "fuzz/mutations.h"
#include "fuzz/requests.h"
#include "support/scratch_folder.h"

namespace axil::fuzz {
namespace {

namespace fs = std::filesystem;

/// A model of several files is one input, with this between them. seeds.py writes the same.
constexpr std::string_view kBoundary = "\n--part--\n";

using Parts = std::vector<std::string_view>;

Parts parts_of(std::string_view input) {
  Parts parts;
  for (size_t end = 0; end != input.npos; input.remove_prefix(std::min(end + kBoundary.size(), input.size())))
    parts.push_back(input.substr(0, end = input.find(kBoundary)));
  return parts;
}

fs::path place(const std::string& name) {
  static const ScratchFolder kFolder;
  return kFolder / name;
}

fs::path saved(const std::string& name, std::string_view content) {
  write_file(place(name), content);
  return place(name);
}

void exercise_file(const fs::path& path, std::string_view content) {
  refusable([&] { exercise(read(path), std::hash<std::string_view>()(content)); });
}

void model(std::string_view input) { exercise_file(saved("model", input), input); }

void arrays(std::string_view input) {
  refusable([&] {
    for (const auto& [name, tensor] : read_arrays(saved("arrays", input))) {
      if (tensor.size() > 1 << 16) continue;
      npy::encode(tensor);
      if (tensor.dtype() != DType::String) nd::invoke("sum", {tensor});
    }
  });
}

void mxnet(std::string_view input) {
  const Parts parts = parts_of(input);
  for (size_t i = 0; const char* name : {"m-symbol.json", "m-0000.params", "signature.json"}) {
    fs::remove(place(name));
    if (i < parts.size()) saved(name, parts[i++]);
  }
  exercise_file(place("m-symbol.json"), input);
}

void params(std::string_view input) {
  mxnet(input);
  if (const Parts parts = parts_of(input); parts.size() > 1) arrays(parts[1]);
}

void dl4j(std::string_view input) {
  const Parts parts = parts_of(input);
  std::vector<ZipMember> members;
  for (const char* name : {"configuration.json", "coefficients.bin", "normalizer.bin"}) {
    if (members.size() < parts.size()) members.push_back({name, std::string(parts[members.size()])});
  }
  write_zip(place("model"), members);
  exercise_file(place("model"), input);
}

void ui_log(std::string_view input) {
  const fs::path path = saved("log", input);
  refusable([&] { write_ui_log("/dev/null", read_ui_log(path)); });
  refusable([&] { view_data(path); });
}

void archive(std::string_view input) {
  model(input);
  arrays(input);
}

void request(std::string_view input) {
  const Parts parts = parts_of(input);
  exercise_inference(parts[0], parts.size() > 1 ? parts[1] : "");
}

struct Target {
  std::string_view name;
  void (*run)(std::string_view input);
  Mutation mutate_first = mutate_bytes;
  double share_of_first = 1;  ///< Of the mutations. The rest go to the other files.
};

constexpr Target kTargets[] = {
    {"onnx", model, mutate_protobuf},
    {"symbol", mxnet, mutate_json, 0.9},
    {"params", params, mutate_json, 0},
    {"samediff", model},
    {"dl4j", dl4j, mutate_json, 0.85},
    {"uilog", ui_log},
    {"archive", archive},
    {"npy", arrays},
    {"http", exercise_connection},
    {"request", request, mutate_json, 0.85},
};

const Target* chosen = nullptr;

std::string mutated(std::string_view input, Dice& dice) {
  static std::string donor;
  const Parts parts = parts_of(input);
  const bool first = parts.size() == 1 || dice.chance(chosen->share_of_first);
  const std::string_view part = parts[first ? 0 : dice.between(1, static_cast<int>(parts.size()) - 1)];
  const Mutation mutate = first && dice.chance(0.95) ? chosen->mutate_first : mutate_bytes;
  std::string result(input);
  result.replace(part.data() - input.data(), part.size(), mutate(part, donor, dice));
  if (dice.chance(0.1)) donor = parts[0];
  return result;
}

}  // namespace
}  // namespace axil::fuzz

using namespace axil::fuzz;

extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  for (const Target& target : kTargets) {
    if (std::count(*argv, *argv + *argc, "--target=" + std::string(target.name)) > 0) chosen = &target;
  }
  if (chosen != nullptr) return 0;
  std::fputs("Name a reader of tests/fuzz/targets.cc, as in --target=onnx\n", stderr);
  std::exit(2);
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  chosen->run({data, size});
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(char* data, size_t size, size_t max_size, unsigned seed) {
  axil::Dice dice(seed);
  return mutated({data, size}, dice).copy(data, max_size);
}
