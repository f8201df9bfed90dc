#include "formats/mxnet/symbol.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "arrays/json.h"
#include "base/error.h"
#include "formats/mxnet/text.h"

namespace axil::mxnet {
namespace {

using nlohmann::json;

constexpr int kDeepestNesting = 10;  // A loop's condition is translated twice, and so all within it.

/// `what` completes "FILE is not ...".
void read_json(const Source& source, std::string_view what, FunctionRef<void(const json&)> use) {
  scan_json(source, [&](std::string_view text) {
    try {
      use(json::parse(text));
    } catch (const json::exception& error) {
      fail("{} is not {}: {}", source.label(), what, json_complaint(error));
    } catch (const Error& error) {
      fail("{} is not {}: {}", source.label(), what, error.what());
    }
  });
}

const json& array_at(const json& object, const char* key) {
  check(object.contains(key) && object[key].is_array(), "the list \"{}\" is missing", key);
  return object[key];
}

bool is_annotation(std::string_view key) {
  constexpr std::string_view kOld[] = {"ctx_group", "lr_mult", "wd_mult", "force_mirroring", "mirror_stage"};
  return (key.starts_with("__") && key.ends_with("__")) ||
         std::ranges::any_of(kOld, [&](std::string_view old) { return key.ends_with(old); });
}

void read_attributes(const json& from, SymbolNode& node) {
  for (const char* section : {"param", "attr", "attrs"}) {
    if (!from.contains(section)) continue;
    for (const auto& [key, value] : from[section].items()) {
      check(value.is_primitive(), "the attribute {} of {} is not text", quote(key), quote(node.name));
      // Where there is a "param", the user's own notes are all that "attr" adds to it.
      const bool is_note =
          section != std::string_view("param") && from.contains("param") && !node.parameters.contains(key);
      auto& into = node.is_variable() || is_note || is_annotation(key) ? node.annotations : node.parameters;
      into[key] = value.is_string() ? value.get<std::string>() : value.dump();
    }
  }
}

/// What MXNet does to the files of its early versions.
void upgrade(SymbolNode& node, Symbol& symbol) {
  constexpr int64_t kAxisIsOptional = 905;
  if (node.op.find("BatchNorm") != std::string::npos && node.inputs.size() == 3) {
    for (const char* state : {"_moving_mean", "_moving_var"}) {
      node.inputs.push_back({symbol.nodes.size()});
      symbol.nodes.push_back({.op = "null", .name = node.name + state});
    }
  }
  if ((node.op == "argmax" || node.op == "argmin") && symbol.version.value_or(0) < kAxisIsOptional) {
    std::erase_if(node.parameters,
                  [](const auto& item) { return item.first == "axis" && item.second == "-1"; });
  }
  if (node.op == "SoftmaxActivation" && node.parameters.contains("type")) {
    node.parameters["mode"] = node.parameters.extract("type").mapped();
  }
}

Symbol read_graph(const json& from, std::optional<int64_t> version, int depth) {
  check(depth <= kDeepestNesting, "its graphs are nested more than {} deep", kDeepestNesting);
  Symbol symbol{.version = version};
  std::vector<size_t> positions;  // An upgrade may add nodes.
  const auto read_entry = [&](const json& entry) {
    const auto node = entry.at(0).get<int64_t>();
    const auto output = entry.at(1).get<size_t>();
    check(node >= 0 && node < std::ssize(positions), "node {} is used before it is defined", node);
    SymbolNode& source = symbol.nodes[positions[node]];
    check(output < (source.is_variable() ? 1 : kMostOutputs), "{} has no output {}", quote(source.name),
          output);
    source.outputs_used = std::max(source.outputs_used, output + 1);
    return Entry{positions[node], output};
  };

  for (const json& item : array_at(from, "nodes")) {
    SymbolNode node{.op = item.at("op"), .name = item.at("name")};
    read_attributes(item, node);
    for (const json& entry : array_at(item, "inputs")) node.inputs.push_back(read_entry(entry));
    if (item.contains("subgraphs")) {
      for (const json& graph : array_at(item, "subgraphs"))
        node.subgraphs.push_back(std::make_shared<const Symbol>(read_graph(graph, version, depth + 1)));
    }
    upgrade(node, symbol);
    positions.push_back(symbol.nodes.size());
    symbol.nodes.push_back(std::move(node));
  }
  for (const json& entry : array_at(from, "heads")) symbol.heads.push_back(read_entry(entry));
  check(!symbol.heads.empty(), "it has no outputs");
  return symbol;
}

}  // namespace

bool is_json(const Source& source) {
  const std::string head = source.head(256);
  const std::string_view text = trim(without_bom(head));
  return text.starts_with('{') && trim(text.substr(1)).starts_with('"');
}

bool is_symbol(const Source& source) {
  bool found = false;
  if (is_json(source) && source.size() <= kLongestJson) {
    source.scan([&](std::string_view text) {
      found = text.find("\"nodes\"") != std::string_view::npos &&
              text.find("\"heads\"") != std::string_view::npos;
    });
  }
  return found;
}

Symbol parse_symbol(const Source& source) {
  Symbol symbol;
  read_json(source, "an MXNet graph", [&](const json& root) {
    std::optional<int64_t> version;
    if (root.contains("attrs") && root["attrs"].contains("mxnet_version")) {
      version = root["attrs"]["mxnet_version"].at(1).get<int64_t>();
    }
    symbol = read_graph(root, version, 0);
  });
  return symbol;
}

std::map<std::string, Shape> parse_signature(const Source& source) {
  std::map<std::string, Shape> shapes;
  read_json(source, "a list of inputs", [&](const json& root) {
    if (root.is_object() && !root.contains("inputs")) return;  // some other program's file
    const std::string prefix = root.is_array() ? "" : "data_";
    for (const json& input : root.is_array() ? root : array_at(root, "inputs")) {
      shapes[input.at(prefix + "name")] = input.at(prefix + "shape").get<Shape>();
    }
  });
  return shapes;
}

std::map<std::string, std::string> parse_manifest(const Source& source) {
  std::map<std::string, std::string> files;
  read_json(source, "a manifest", [&](const json& root) {
    if (!root.contains("Model")) return;
    for (const auto& [key, value] : root["Model"].items()) {
      if (value.is_string()) files[key] = value;
    }
  });
  return files;
}

}  // namespace axil::mxnet
