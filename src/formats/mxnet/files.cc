#include "formats/mxnet/files.h"

#include <algorithm>
#include <functional>
#include <map>

#include "arrays/mxnet_list.h"
#include "arrays/tar.h"
#include "arrays/zip.h"
#include "base/confinement.h"
#include "base/error.h"
#include "formats/mxnet/symbol.h"
#include "formats/mxnet/text.h"
#include "formats/mxnet/weights.h"

namespace axil::mxnet {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kSymbolEnding = "-symbol.json";
constexpr std::string_view kParamsEnding = ".params";
/// What SageMaker's factorisation machines call the weights beside their symbol.json.
constexpr const char* kBareParams = "params";

bool has_ending(std::string_view name, std::string_view ending) { return lower_case(name).ends_with(ending); }

std::string without_ending(const std::string& name, std::string_view ending) {
  return has_ending(name, ending) ? name.substr(0, name.size() - ending.size()) : name;
}

std::string prefix_of_symbol(const std::string& name) {
  return without_ending(name, has_ending(name, kSymbolEnding) ? kSymbolEnding : ".json");
}

/// The prefix and the epoch in PREFIX-0012.params. The epoch is padded, so that later ones compare greater.
std::pair<std::string, std::string> parse_params_name(const std::string& name) {
  const std::string stem = without_ending(name, kParamsEnding);
  const size_t dash = stem.find_last_not_of("0123456789");
  if (dash == std::string::npos || stem[dash] != '-' || dash + 1 == stem.size()) return {stem, ""};
  return {stem.substr(0, dash), str("{:0>20}", stem.substr(dash + 1))};
}

/// macOS puts a twin named ._NAME beside each file.
bool may_belong(const std::string& name) {
  const std::string own = fs::path(name).filename();
  return !own.starts_with("._") && (own == kBareParams || has_ending(name, ".json") ||
                                    has_ending(name, kParamsEnding) || has_ending(name, ".txt"));
}

bool is_essential(const std::string& name) {
  return has_ending(name, kSymbolEnding) || has_ending(name, kParamsEnding);
}

/// Where only the folder is named, a Hugging Face cache is told by the name of its store.
bool may_follow(const fs::path& link, const fs::path& named) {
  std::error_code broken;
  const fs::path target = fs::canonical(link, broken);
  if (broken) return false;
  if (!named.empty()) return belongs_to(link, named);
  return target.parent_path().filename() == "blobs" ||
         belongs_to(link, fs::canonical(fs::absolute(link).parent_path(), broken) / "any");
}

/// The files of a folder or an archive that could be part of a model.
class Folder {
 public:
  /// `named` is the file in it that the user has named, if any.
  static Folder on_disk(const fs::path& path, const fs::path& named = {}) {
    Folder folder{quote(path.string())};
    std::error_code unreadable;
    for (fs::directory_iterator entry(path.empty() ? "." : path, unreadable);
         entry != fs::directory_iterator(); entry.increment(unreadable)) {
      const std::string name = entry->path().filename();
      const fs::path file = path / name;
      if (!may_belong(name) || entry->is_directory(unreadable)) continue;
      if (!entry->is_symlink(unreadable) || may_follow(file, named)) {
        const bool is_spare = !is_essential(name) && entry->file_size(unreadable) == 0;
        if (!is_spare) folder.add(name, [file] { return Source::open(file); });
      } else if (is_essential(name)) {
        folder.add(name, [file]() -> SourcePtr {
          fail("{} is a link to outside the model's folder; to use it, name it yourself",
               quote(file.string()));
        });
      }
    }
    return folder;
  }

  static Folder in_zip(const SourcePtr& source) {
    Folder folder{source->label()};
    folder.add_zip(source, "");
    return folder;
  }

  /// SageMaker's own algorithms put the model in a ZIP archive within, whose name has no ending.
  static Folder in_tar(const Source& source) {
    Folder folder{source.label()};
    const std::vector<TarMember> members =
        read_tar(source, [](const std::string& name, std::string_view head) {
          return may_belong(name) || head.starts_with("PK\x03\x04");
        });
    for (const TarMember& member : members)
      folder.add(member.name, [content = member.content] { return content; });
    if (!folder.ending_in("symbol.json").empty()) return folder;
    for (const TarMember& member : members) {
      if (!may_belong(member.name)) folder.add_zip(member.content, member.name + "/");
    }
    return folder;
  }

  const std::string& label() const { return label_; }

  std::vector<std::string> ending_in(std::string_view ending) const {
    std::vector<std::string> names;
    for (const auto& [name, opener] : files_) {
      if (has_ending(name, ending)) names.push_back(name);
    }
    return names;
  }

  /// The name as it is spelled here, where letter case may differ.
  std::optional<std::string> find(const std::string& name) const {
    if (files_.contains(name)) return name;
    for (const auto& [own, opener] : files_) {
      if (lower_case(own) == lower_case(name)) return own;
    }
    return {};
  }

  /// Null if there is no such file.
  SourcePtr open(const std::string& name) const {
    const auto own = find(name);
    return own ? files_.at(*own)() : nullptr;
  }

 private:
  explicit Folder(std::string label) : label_(std::move(label)) {}

  void add(const std::string& name, std::function<SourcePtr()> opener) {
    if (may_belong(name)) files_[name] = std::move(opener);
  }

  void add_zip(const SourcePtr& source, const std::string& prefix) {
    const auto archive = std::make_shared<ZipReader>(source);
    for (const ZipReader::Entry& entry : archive->entries()) {
      if (entry.size > 0) add(prefix + entry.name, [archive, entry] { return archive->extract(entry); });
    }
  }

  std::string label_;
  std::map<std::string, std::function<SourcePtr()>> files_;
};

std::string beside(const std::string& name, const std::string& other) {
  return fs::path(name).replace_filename(other);
}

/// The file that a .model archive's manifest names in this role.
std::optional<std::string> listed(const Folder& folder, const std::string& role) {
  // An archive may have all its files in a folder.
  std::vector<std::string> manifests = folder.ending_in("manifest.json");
  std::erase_if(manifests, [](const std::string& name) {
    return lower_case(fs::path(name).filename().string()) != "manifest.json";
  });
  if (manifests.empty()) return {};
  const std::string& outermost = *std::ranges::min_element(manifests, {}, &std::string::size);
  const auto files = parse_manifest(*folder.open(outermost));
  return files.contains(role) ? folder.find(beside(outermost, files.at(role))) : std::nullopt;
}

std::vector<std::string> graphs_in(const Folder& folder) {
  std::vector<std::string> names = folder.ending_in(kSymbolEnding);
  if (!names.empty()) return names;
  names = folder.ending_in(".json");
  std::erase_if(names, [&](const std::string& name) {
    try {
      return !is_symbol(*folder.open(name));
    } catch (const Error&) {
      return true;  // Some other program's file, which is empty or private.
    }
  });
  return names;
}

std::optional<std::string> latest_params(const Folder& folder, const std::string& prefix) {
  std::optional<std::string> latest;
  const auto rank = [&](const std::string& name) {
    const auto [own, epoch] = parse_params_name(name);
    return std::pair(own == prefix, epoch);
  };
  for (const std::string& name : folder.ending_in(kParamsEnding)) {
    const bool matches = lower_case(parse_params_name(name).first) == lower_case(prefix) ||
                         without_ending(name, kParamsEnding) == prefix;
    if (matches && (!latest || rank(name) > rank(*latest))) latest = name;
  }
  return latest;
}

/// `params` is null if it is to be looked for.
Files around_symbol(const Folder& folder, const std::string& name, SourcePtr symbol, SourcePtr params) {
  Files files{std::move(symbol), std::move(params)};
  if (!files.params) {
    if (const auto latest = latest_params(folder, prefix_of_symbol(name))) {
      files.params = folder.open(*latest);
    } else if (fs::path(name).filename() == "symbol.json") {
      files.params = folder.open(beside(name, kBareParams));
    }
  }
  // Where models share a folder, there is no telling which one these are about.
  if (folder.ending_in(kSymbolEnding).size() <= 1 || listed(folder, "Symbol") == name) {
    files.signature = folder.open(beside(name, "signature.json"));
    if (!files.signature) files.signature = folder.open(beside(name, "model-shapes.json"));
    files.synset = folder.open(beside(name, "synset.txt"));
  }
  return files;
}

std::optional<Files> whole_folder(const Folder& folder, SourcePtr params) {
  const std::optional<std::string> named = listed(folder, "Symbol");
  std::vector<std::string> graphs = named ? std::vector{*named} : graphs_in(folder);
  if (graphs.empty()) return {};
  if (graphs.size() > 1) {
    for (std::string& name : graphs) name = quote(name);
    fail("{} holds several MXNet models. Name one of them:{}", folder.label(), listing(graphs));
  }
  if (const auto weights = listed(folder, "Parameters"); weights && !params) params = folder.open(*weights);
  Files files = around_symbol(folder, graphs[0], folder.open(graphs[0]), std::move(params));
  const std::vector<std::string> others = folder.ending_in(kParamsEnding);
  if (!files.params && others.size() == 1) files.params = folder.open(others[0]);
  return files;
}

Files around_params(const SourcePtr& params) {
  const std::string name = params->path().filename();
  const std::string symbol = str("{}{}", parse_params_name(name).first, kSymbolEnding);
  if (!name.empty()) {
    const Folder folder = Folder::on_disk(params->path().parent_path(), params->path());
    for (const std::string& graph : graphs_in(folder)) {
      const std::string prefix = lower_case(prefix_of_symbol(graph));
      if (prefix == lower_case(parse_params_name(name).first) ||
          prefix == lower_case(without_ending(name, kParamsEnding))) {
        return around_symbol(folder, graph, folder.open(graph), params);
      }
    }
  }
  const std::vector<StoredArray> arrays = index_list(params);
  refuse_gluon_parameters(*params, arrays);
  fail(
      "{} holds {} arrays but no graph{}. Name the graph's JSON file as the model, and this one as its "
      "weights",
      params->label(), arrays.size(),
      name.empty() ? "" : str(", and there is no {} beside it", quote(symbol)));
}

SourcePtr open_weights(const Weights& weights) { return weights ? Source::open(*weights) : nullptr; }

}  // namespace

std::optional<Files> find_files(const SourcePtr& source, const Weights& weights) {
  const fs::path& path = source->path();
  if (is_json(*source)) {
    if (path.empty()) return Files{source, open_weights(weights)};
    return around_symbol(Folder::on_disk(path.parent_path(), path), path.filename(), source,
                         open_weights(weights));
  }
  if (is_tar(*source)) {
    const std::optional<Files> files = whole_folder(Folder::in_tar(*source), open_weights(weights));
    check(files.has_value(), "the archive {} holds no MXNet graph (NAME{})", source->label(), kSymbolEnding);
    return files;
  }
  if (is_zip(*source)) {
    if (auto files = whole_folder(Folder::in_zip(source), open_weights(weights))) return files;
    // NumPy's archive is MXNet's only by the name that pairs it with a graph.
    if (!has_ending(path.string(), kParamsEnding)) return {};
  } else if (!is_list(*source)) {
    return {};
  }
  Files files = around_params(source);
  if (weights) files.params = open_weights(weights);
  return files;
}

std::optional<Files> find_files(const fs::path& path, const Weights& weights) {
  std::error_code unreadable;
  const Folder parent = Folder::on_disk(path.parent_path());
  if (const auto name = parent.find(str("{}{}", path.filename().string(), kSymbolEnding))) {
    return around_symbol(parent, *name, parent.open(*name), open_weights(weights));
  }
  if (!fs::is_directory(path, unreadable)) return {};
  const Folder folder = Folder::on_disk(path);
  if (auto files = whole_folder(folder, open_weights(weights))) return files;
  // The weights can tell what is missing.
  const std::vector<std::string> params = folder.ending_in(kParamsEnding);
  return params.empty() ? std::nullopt : find_files(folder.open(params.back()), weights);
}

}  // namespace axil::mxnet
