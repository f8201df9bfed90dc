#include "options/input_options.h"

#include <algorithm>
#include <variant>

#include "axil/arrays.h"
#include "axil/samples.h"
#include "base/error.h"
#include "inputs/element_types.h"
#include "inputs/file_list.h"
#include "inputs/picture/picture.h"
#include "inputs/table/columns.h"
#include "inputs/table/rows.h"
#include "output/families.h"
#include "output/terminal.h"
#include "output/text.h"
#include "system/streams.h"

namespace axil::cli {
namespace {

const Value* find_input(const Graph& graph, std::string_view name) {
  const auto found = std::ranges::find(graph.inputs(), name, &Value::name);
  return found == graph.inputs().end() ? nullptr : &*found;
}

/// One -i argument.
struct Request {
  const Value* input;  ///< Null if it names none.
  std::string path;
};

/// Splits [NAME=]FILE, in which both the name and the path may contain "=".
Request parse_request(const Graph& graph, const std::string& text) {
  for (size_t at = text.find('='); at != std::string::npos; at = text.find('=', at + 1)) {
    if (const Value* input = find_input(graph, text.substr(0, at))) return {input, text.substr(at + 1)};
  }
  const size_t equals = text.find('=');
  std::error_code missing;
  check(equals == std::string::npos || std::filesystem::exists(text, missing),
        "the model has no input {}; its inputs are {}", quote(text.substr(0, equals)),
        names_text(graph.inputs()));
  return {nullptr, text};
}

/// Something from a file, on its way to an input.
struct Item {
  const Value* input;
  std::string label;
  std::variant<Datum, Picture, SourcePtr> content;  ///< The last is a table that is yet to be parsed.
};

std::vector<NamedArray> arrays_in(const Source& source) {
  if (!source.path().empty()) return read_arrays(source.path());
  const std::string bytes = source.head(source.size());
  return read_arrays(std::as_bytes(std::span(bytes)), source.label());
}

/// The longest side that a picture may end with, whichever input it comes to fill. Nothing if that is open.
std::optional<int64_t> final_side(const Graph& graph, const Request& request) {
  if (request.input) return longer_picture_side(*request.input);
  int64_t longest = 0;
  for (const Value& input : graph.inputs()) {
    const std::optional<int64_t> side = longer_picture_side(input);
    if (!side) return std::nullopt;
    longest = std::max(longest, *side);
  }
  return longest;
}

void read_items(const Graph& graph, const Request& request, std::vector<Item>& items) {
  const SourcePtr source = open_input(request.path);
  const std::string& label = source->label();
  if (is_picture(*source)) {
    items.push_back({request.input, label, read_picture(*source, final_side(graph, request))});
    return;
  }
  if (is_text(*source)) {
    items.push_back({request.input, label, source});
    return;
  }

  const std::vector<NamedArray> arrays = arrays_in(*source);
  if (request.input && request.input->sequence) {
    Sequence sequence;
    for (const NamedArray& array : arrays) sequence.push_back(array.tensor);
    items.push_back({request.input, label, sequence});
  } else if (request.input) {
    const std::string& name = request.input->name;
    const auto array =
        arrays.size() == 1 ? arrays.begin() : std::ranges::find(arrays, name, &NamedArray::name);
    check(array != arrays.end(), "{} has {} arrays, and none is named {}", label, arrays.size(), quote(name));
    items.push_back({request.input, label, array->tensor});
  } else {
    for (const auto& [name, tensor] : arrays) {
      const Value* input = find_input(graph, name);
      // numpy.savez calls an array that was given no name arr_0, arr_1, ...
      const bool nameless = name.empty() || name.starts_with("arr_");
      check(input || nameless || (arrays.size() == 1 && graph.inputs().size() == 1),
            "{} has an array {}, but the model's inputs are {}; rename it, or use -i NAME=FILE", label,
            quote(name), names_text(graph.inputs()));
      items.push_back({input, label, tensor});
    }
  }
}

/// The inputs that no item names and no table has filled.
std::vector<const Value*> free_inputs(const Graph& graph, const std::vector<Item>& items,
                                      const Gathered& gathered, const Item& claimant) {
  std::vector<const Value*> free;
  for (const Value& input : graph.inputs()) {
    if (std::ranges::count(items, &input, &Item::input) == 0 && !gathered.rows.contains(input.name))
      free.push_back(&input);
  }
  check(!free.empty(), "no input is left for {}; the model's inputs are {}", claimant.label,
        names_text(graph.inputs()));
  return free;
}

/// Items that name no input take those that are left, in order. Tables are read on the way, as their headers
/// say how many they take.
void assign_by_position(const Graph& graph, std::vector<Item>& items, Gathered& gathered) {
  for (Item& item : items) {
    const auto candidates = item.input ? std::vector{item.input} : free_inputs(graph, items, gathered, item);
    if (const SourcePtr* table = std::get_if<SourcePtr>(&item.content)) {
      for (const auto& [input, runs] : read_columns(**table, candidates, gathered.notes)) {
        check(gathered.rows.emplace(input->name, runs).second, "input {} is given twice", quote(input->name));
      }
    } else if (!item.input) {
      item.input = candidates.front();
      if (graph.inputs().size() > 1)
        gathered.notes.push_back(str("Input {} is {}.", quote(item.input->name), item.label));
    }
  }
}

Tensor from_picture(const Graph& graph, const Item& item, const PixelOptions& options, Gathered& gathered) {
  const auto& picture = std::get<Picture>(item.content);
  auto [tensor, steps] = prepare_pixels(graph, item.input->name, upright(picture),
                                        with_extent(picture, options), gathered.inputs);
  if (picture.orientation != 1) steps.insert(steps.begin(), "turned upright");
  const auto [factor, height, width] =
      picture.reduction.value_or(Reduction{1, picture.pixels.dim(0), picture.pixels.dim(1)});
  if (factor > 1) steps.insert(steps.begin(), str("decoded at 1/{} size", factor));
  const Layout& layout = tensor.layout();
  gathered.notes.push_back(str("{}: {}×{} {} → {} → {} {} {}.", item.label, width, height, picture.kind,
                               join(steps, " → "), tensor.dtype(), shape_text(tensor.shape()), layout));
  return tensor.with_layout({});
}

Datum from_arrays(const Item& item, Gathered& gathered) {
  const auto convert = [&](const Tensor& array) {
    Tensor converted = converted_for(*item.input, array, item.label);
    if (converted.dtype() != array.dtype()) {
      gathered.conversions.push_back(str("Input {} is converted from {} to {}.", quote(item.input->name),
                                         array.dtype(), converted.dtype()));
    }
    return converted;
  };
  const auto& datum = std::get<Datum>(item.content);
  if (datum.is_tensor()) return convert(datum.tensor());
  Sequence sequence;
  for (const Tensor& array : datum.sequence()) sequence.push_back(convert(array));
  return sequence;
}

void make_up(const Graph& graph, const std::vector<Value>& missing, Inputs& inputs,
             std::vector<std::string>& notes) {
  const Inputs samples = sample_inputs(graph, inputs);
  std::vector<std::string> names;
  std::vector<std::string> types;
  for (const Value& input : missing) {
    const Datum& datum = samples.at(input.name);
    const Tensor& sample = input.sequence ? datum.sequence().front() : datum.tensor();
    names.push_back(input.name);
    types.push_back(str("{} {}", type_text(input), shape_text(sample.shape())));
    inputs.emplace(input.name, datum);
  }
  for (const auto& [name, members] : find_families(names, types)) {
    notes.push_back(members.size() == 1 ? str("Input {} is random: {}.", quote(name), types[members[0]])
                                        : str("The {} inputs {} are random: {}.", members.size(), quote(name),
                                              types[members[0]]));
  }
}

Missing made_up_if(bool random) { return random ? Missing::MakeUp : Missing::Refuse; }

Gathered assemble(const Graph& graph, std::vector<Item> items, const PixelOptions& options, Missing policy) {
  Gathered gathered;
  Inputs& inputs = gathered.inputs;
  assign_by_position(graph, items, gathered);
  bool has_picture = false;
  for (const Item& item : items) {
    if (std::holds_alternative<SourcePtr>(item.content)) continue;
    const std::string& name = item.input->name;
    check(!inputs.contains(name) && !gathered.rows.contains(name), "input {} is given twice", quote(name));
    const bool is_picture = std::holds_alternative<Picture>(item.content);
    inputs.emplace(name,
                   is_picture ? from_picture(graph, item, options, gathered) : from_arrays(item, gathered));
    has_picture |= is_picture;
  }
  check(has_picture || options == PixelOptions(),
        "--scale, --mean, --std and --bgr apply to pictures, but no input is a picture");

  std::vector<Value> missing;
  for (const Value& input : graph.inputs()) {
    if (!input.optional && !inputs.contains(input.name) && !gathered.rows.contains(input.name))
      missing.push_back(input);
  }
  if (missing.empty() || policy == Missing::Leave) return gathered;
  check(policy == Missing::MakeUp, "missing {} {}; {}use -i NAME=FILE, or --random",
        missing.size() == 1 ? "input" : "inputs", names_text(missing),
        gathered.rows.empty() ? "" : "add a column of that name, ");
  make_up(graph, missing, inputs, gathered.notes);
  return gathered;
}

Gathered read_files(const Graph& graph, const std::vector<std::string>& files, const PixelOptions& options,
                    Missing policy) {
  std::vector<Item> items;
  for (const std::string& text : files) read_items(graph, parse_request(graph, text), items);
  Gathered gathered = assemble(graph, std::move(items), options, policy);
  std::ranges::for_each(gathered.notes, print_note);
  std::ranges::for_each(gathered.conversions, print_note);
  return gathered;
}

bool is_folder(const std::string& path) {
  std::error_code absent;
  return std::filesystem::is_directory(path, absent);
}

std::vector<double> parse_reals(const std::string& text) {
  std::vector<double> numbers;
  for (const std::string& part : split(text, ',')) numbers.push_back(parse_real(part));
  return numbers;
}

Inputs for_one_run(const Graph& graph, const Gathered& gathered) {
  if (std::optional<Inputs> batch = as_one_batch(graph, gathered.rows, gathered.inputs))
    return *std::move(batch);
  print_note(str("The rows take {} runs, of which only the first is used.", run_count(gathered.rows)));
  return inputs_of_run(gathered.rows, gathered.inputs, 0);
}

}  // namespace

std::vector<Inputs> for_each_run(const Graph& graph, const Gathered& gathered) {
  if (std::optional<Inputs> batch = as_one_batch(graph, gathered.rows, gathered.inputs))
    return {*std::move(batch)};
  std::vector<Inputs> runs(run_count(gathered.rows));
  for (int64_t run = 0; run < std::ssize(runs); ++run)
    runs[run] = inputs_of_run(gathered.rows, gathered.inputs, run);
  return runs;
}

void InputOptions::declare(Arguments& arguments) {
  arguments.group("Inputs");
  arguments.repeated("-i,--input", "[NAME=]FILE", "Arrays, a picture or CSV rows; - is standard input",
                     [this](const std::string& text) { files_.push_back(text); });
  arguments.option("--scale", "X", "Multiply a picture's 0..255 by this (default: 1/255 for floats)",
                   [this](const std::string& text) { picture_.scale = parse_real(text); });
  arguments.option("--mean", "R,G,B", "Then subtract this: one number, or one for each channel",
                   [this](const std::string& text) { picture_.mean = parse_reals(text); });
  arguments.option("--std", "R,G,B", "Then divide by this", [this](const std::string& text) {
    picture_.std = parse_reals(text);
    check(std::ranges::count(picture_.std, 0) == 0, "cannot divide by 0");
  });
  arguments.flag("--bgr", "Order the channels blue, green, red; so too --mean and --std", picture_.bgr);
}

Inputs InputOptions::gather(const Graph& graph, bool random) const {
  return for_one_run(graph, gather_with_rows(graph, random));
}

Gathered InputOptions::gather_with_rows(const Graph& graph, bool random) const {
  return read_files(graph, files_, picture_, made_up_if(random));
}

Inputs InputOptions::given(const Graph& graph) const {
  std::vector<std::string> files = files_;
  for (std::string& text : files) {
    const Request request = parse_request(graph, text);
    if (!is_folder(request.path)) continue;
    const auto [samples, strays] = expand_folders({request.path}, false);
    check(!samples.empty(), "the folder {} holds no inputs", quote(request.path));
    text = text.substr(0, text.size() - request.path.size()) + samples.front();
    print_note(str("Of the folder, {} is used.", quote(samples.front())));
  }
  return for_one_run(graph, read_files(graph, files, picture_, Missing::Leave));
}

bool InputOptions::has_folder(const Graph& graph) const {
  return std::ranges::any_of(paths(graph), is_folder);
}

ManyFiles InputOptions::many(const Graph& graph, std::vector<std::string> paths, bool random) const {
  return each_file(graph, std::move(paths), made_up_if(random));
}

ManyFiles InputOptions::samples(const Graph& graph, std::vector<std::string> paths) const {
  return each_file(graph, std::move(paths), Missing::Leave);
}

ManyFiles InputOptions::each_file(const Graph& graph, std::vector<std::string> paths, Missing policy) const {
  std::vector<Item> shared;
  std::optional<Request> folder;
  for (const std::string& text : files_) {
    const Request request = parse_request(graph, text);
    if (!is_folder(request.path)) {
      read_items(graph, request, shared);
      continue;
    }
    check(!folder, "only one -i can be a folder; for several inputs, put each sample's in one .npz file");
    folder = request;
    paths.insert(paths.begin(), request.path);
  }
  const auto gather = [=, this, &graph](const std::string& file) {
    std::vector<Item> items;
    read_items(graph, {folder ? folder->input : nullptr, file}, items);
    items.insert(items.end(), shared.begin(), shared.end());
    return assemble(graph, std::move(items), picture_, policy);
  };
  const bool with_tables =
      folder && folder->input ? takes_rows(*folder->input) : std::ranges::all_of(graph.inputs(), takes_rows);
  const auto [files, strays] = expand_folders(paths, with_tables);
  if (strays.size() == 1) print_note(str("Skipped 1 file that is no input: {}.", quote(strays[0])));
  if (strays.size() > 1)
    print_note(str("Skipped {} files that are no inputs, such as {}.", strays.size(), quote(strays[0])));
  return {files, gather};
}

std::vector<std::string> InputOptions::paths(const Graph& graph) const {
  std::vector<std::string> paths;
  for (const std::string& text : files_) paths.push_back(parse_request(graph, text).path);
  return paths;
}

}  // namespace axil::cli
