#include "axil/view.h"

#include "axil/ui_log.h"
#include "base/error.h"
#include "base/output_file.h"
#include "commands/commands.h"
#include "options/input_options.h"
#include "options/model_options.h"
#include "output/terminal.h"
#include "page.h"
#include "system/browser.h"
#include "system/streams.h"

namespace axil::cli {
namespace {

class View : public Command {
 public:
  View() : Command("view", "Draw a model or a UI log as one web page, and open it") {}

  void declare(Arguments& arguments) override {
    arguments.option("-o,--out", "PAGE.html", "Only write the page, to this file",
                     [this](const std::string& path) { out_ = path; });
    arguments.flag("--profile", "Time every step, on random inputs unless files are given", options_.profile);
    inputs_.declare(arguments);
    model_.declare(arguments);
  }

  Status execute() override {
    if (out_) model_.check_spared_by(*out_);
    const std::string page = viewer::page(data());
    if (out_ && is_standard_output(*out_)) {
      print_line(page);
    } else if (out_) {
      write_file(*out_, page);
      print_note(str("Saved the page to {}.", quote(*out_)));
    } else {
      show_in_browser(model_.path(), page);
    }
    return Status::Done;
  }

 private:
  std::string data() {
    options_.compile = model_.compile_options();
    if (is_ui_log(model_.path())) return draw_file();
    std::optional<Graph> graph;
    try {
      graph = model_.read();
    } catch (const Error& error) {
      std::string drawn = draw_file();  // This throws too, unless the fault lies in one node.
      print_note(str("The model cannot run: {}", error.what()));
      return drawn;
    }
    if (out_) check_spares(*out_, inputs_.paths(*graph));
    if (!graph->unsupported().empty()) {
      note_lack_of_times();
    } else if (options_.profile) {
      options_.inputs = inputs_.gather(*graph, true);
    }
    return view_data(*graph, options_);
  }

  /// For a file that can be drawn although it gives no graph.
  std::string draw_file() const {
    std::string drawn = view_data(model_.path(), model_.read_options(), options_);
    note_lack_of_times();
    return drawn;
  }

  void note_lack_of_times() const {
    if (options_.profile) print_note("There are no times to show, since this file cannot be run.");
  }

  ModelOptions model_;
  InputOptions inputs_;
  ViewOptions options_;
  std::optional<std::string> out_;
};

}  // namespace

CommandPtr view_command() { return std::make_shared<View>(); }

}  // namespace axil::cli
