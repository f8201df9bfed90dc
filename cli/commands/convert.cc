#include "axil/portability.h"
#include "axil/ui_log.h"
#include "base/error.h"
#include "commands/commands.h"
#include "options/check_options.h"
#include "options/input_options.h"
#include "options/model_options.h"
#include "output/terminal.h"
#include "output/text.h"
#include "system/signals.h"

namespace axil::cli {
namespace {

std::string bytes_text(std::optional<uint64_t> bytes) {
  return bytes ? scaled(static_cast<double>(*bytes), "B") : "";
}

class Convert : public Command {
 public:
  Convert() : Command("convert", "Write a model as ONNX and check the result, or as a UI log") {}

  void declare(Arguments& arguments) override {
    model_.declare(arguments);
    arguments.group("Result");
    arguments.positional("OUT", "The file to write; - is standard output", out_);
    arguments.option("--to", "FORMAT", "onnx (the default), or uilog for SameDiff's UI log",
                     [this](const std::string& name) {
                       check(name == "onnx" || name == "uilog", "expected onnx or uilog, but got {}",
                             quote(name));
                       to_log_ = name == "uilog";
                     });
    arguments.option("--opset", "N", "From 13 on (default: 17, or newer if the model needs that)",
                     [this](const std::string& text) { save_.opset = parse_integer(text, 1); });
    arguments.flag("--no-simplify", "Make no rewrites", no_simplify_);
    arguments.flag("--float32", "Write float32 wherever the model has float64", save_.float32);
    arguments.flag("--standard", "Spell out fused and quantised operators too", save_.standard);
    arguments.flag("--no-check", "Do not run the result, unless it replaces the model", no_check_);
    check_.declare(arguments);
    inputs_.declare(arguments);
  }

  Status execute() override {
    if (out_ == "-") out_ = "/dev/stdout";
    const Graph graph = model_.read();
    if (to_log_) return write_log(graph);
    const Status status = write_onnx(graph);
    if (caveat_) print_note(*caveat_ + ". Convert with --float32 for a file that it runs.");
    return status;
  }

 private:
  Status write_onnx(const Graph& graph) {
    graph.check_supported();
    check_spares(out_, inputs_.paths(graph));

    std::string format;
    int64_t nodes = 0;
    std::optional<uint64_t> bytes;
    save_.simplify = !no_simplify_;
    save_.approve = [&](const Graph& saved) {
      format = saved.format();
      nodes = saved.node_count();
      bytes = saved.file_size();
      caveat_ = float64_caveat(saved);
    };
    save_.check = !no_check_;
    save_.verify = {inputs_.given(graph), check_.tolerance(), model_.threads()};
    std::optional<Verification> found;
    unwinding_on_signals([&] { found = graph.save(out_, save_); });

    if (std::error_code missing; !std::filesystem::is_regular_file(out_, missing)) return Status::Done;
    print_heading(escape(out_), format);
    Table sizes({{Style::Faint}, {.right = true, .title = "before"}, {.right = true, .title = "after"}});
    sizes.add({"Nodes", grouped(graph.node_count()), grouped(nodes)});
    sizes.add({"Bytes", bytes_text(graph.file_size()), bytes_text(bytes)});
    sizes.print();
    if (!found) {
      print_heading("Converted, but not checked.", "", Style::Plain);
      return Status::Done;
    }
    print_heading("Result against original");
    print_comparisons(found->outputs);
    print_coverage(*found);
    print_heading(str("Converted. The result gives the same outputs as the original{}.",
                      found->never_ran.empty() ? "" : " in the parts that ran"),
                  "", Style::Plain);
    return Status::Done;
  }

  Status write_log(const Graph& graph) const {
    model_.check_spared_by(out_);
    const UiLog log = to_ui_log(graph);
    write_ui_log(out_, log);
    print_note(str("Saved a UI log of {} ops to {}. It holds no weights.", log.ops.size(), quote(out_)));
    return Status::Done;
  }

  ModelOptions model_;
  InputOptions inputs_;
  CheckOptions check_;
  std::string out_;
  SaveOptions save_;
  std::optional<std::string> caveat_;
  bool to_log_ = false;
  bool no_simplify_ = false;
  bool no_check_ = false;
};

}  // namespace

CommandPtr convert_command() { return std::make_shared<Convert>(); }

}  // namespace axil::cli
