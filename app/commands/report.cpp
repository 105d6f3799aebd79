#include "gputopo/report.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <map>

#include "commands/commands.hpp"
#include "console.hpp"
#include "gputopo/error.hpp"
#include "render/rated_matrix.hpp"
#include "render/report_json.hpp"
#include "report/choice.hpp"
#include "source.hpp"
#include "util/files.hpp"
#include "util/text.hpp"

namespace gputopo::app {
namespace {

bool terminal_takes_colour() {
  const char* no_colour = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  return ::isatty(STDOUT_FILENO) != 0 && (!no_colour || *no_colour == '\0') &&
         (!terminal || std::string_view(terminal) != "dumb");
}

ReportFormat report_format(const Arguments& arguments) {
  const std::string path = arguments.text("--output", "-");
  if (path == "-")
    return terminal_takes_colour() ? ReportFormat::coloured_text : ReportFormat::text;
  using enum ReportFormat;
  constexpr std::array<std::pair<std::string_view, ReportFormat>, 7> extensions{{{".svg", svg},
                                                                                 {".png", png},
                                                                                 {".pdf", pdf},
                                                                                 {".csv", csv},
                                                                                 {".html", html},
                                                                                 {".htm", html},
                                                                                 {".txt", text}}};
  for (const auto& [extension, format] : extensions) {
    if (lower(path).ends_with(extension)) return format;
  }
  throw InputError(fmt::format(
      "-o is {}; end it in .svg, .png, .pdf, .csv, .html or .txt, or use --json", in_quotes(path)));
}

ReportView report_view(const Arguments& arguments) {
  if (!arguments.has("--view")) return ReportView::automatic;
  const std::string name = lower(arguments.text("--view"));
  if (name == "absolute") return ReportView::absolute;
  if (name == "share") return ReportView::share;
  if (name == "change") return ReportView::change;
  throw InputError("--view is " + in_quotes(name) + "; give absolute, share or change");
}

ReportOptions report_options(const Arguments& arguments) {
  const std::string unit = arguments.text("--unit", "GB/s");
  // Letter case counts, since Gb/s is another unit.
  if (unit != "GB/s" && unit != "GiB/s") {
    throw InputError("--unit is " + in_quotes(unit) + "; give GB/s or GiB/s");
  }
  ReportOptions options{.title = arguments.text("--title"),
                        .caption = arguments.text("--caption"),
                        .gibibytes = unit == "GiB/s",
                        .view = report_view(arguments),
                        .only = arguments.texts("--only")};
  const std::vector<std::string> labels = arguments.texts("--label");
  if (labels.size() != 1) {
    options.labels = labels;
  } else {
    for (const auto label : split(labels[0], ',')) options.labels.emplace_back(trim(label));
  }
  return options;
}

void check_report_files(const Arguments& arguments) {
  const auto& files = arguments.operands;
  const std::vector<std::string> sources = arguments.texts("--topology");
  if (files.empty()) throw InputError("name a file of results, such as one from 'gputopo measure'");
  if (sources.size() > 1 && sources.size() != files.size()) {
    throw InputError(fmt::format("-t is given {} times for {}; give one for all, or one each",
                                 sources.size(), counted(std::ssize(files), "file")));
  }
  if (std::ranges::count(sources, "") > 0) throw InputError("-t is empty; give a source");
  if (std::ranges::count(files, "-") + std::min<long>(std::ranges::count(sources, "-"), 1) > 1) {
    throw InputError("standard input can be read only once; give the others a file");
  }
  std::error_code absent;
  for (const auto& paths : {files, sources}) {
    for (const std::string& path : paths) {
      if (!std::filesystem::equivalent(path, arguments.text("--output"), absent)) continue;
      throw InputError("-o would overwrite the input " + in_quotes(path) + "; give another name");
    }
  }
}

std::vector<ReportInput> report_inputs(const Arguments& arguments) {
  const std::vector<std::string> sources = arguments.texts("--topology");
  const auto nodes = arguments.number("--nodes");
  std::map<std::string, Topology> loaded;
  std::vector<ReportInput> inputs;
  for (const std::string& file : arguments.operands) {
    ReportInput input{load_measurement(file), {}};
    // A result's own topology is surer than one that the environment happens to name.
    std::optional<std::string> source;
    if (!sources.empty()) {
      source = sources[sources.size() == 1 ? 0 : inputs.size()];
    } else if (!input.measurement.topology) {
      source = source_of(arguments);
    }
    if (source) {
      if (!loaded.contains(*source)) {
        loaded.emplace(*source, load_topology(*source, load_options(arguments)));
      }
      input.topology = loaded.at(*source);
    }
    for (Series& series : input.measurement.series) {
      if (nodes && !series.collective.empty()) series.nodes = nodes;
    }
    inputs.push_back(std::move(input));
  }
  return inputs;
}

int report(const Arguments& arguments) {
  const ReportFormat format = report_format(arguments);
  const ReportOptions options = report_options(arguments);
  check_report_files(arguments);
  const std::vector<ReportInput> inputs = report_inputs(arguments);
  const std::string path = arguments.text("--output", "-");
  if (path != "-" || !arguments.has("--json")) {
    const Rendered rendered = render_report(inputs, format, options);
    write_file(path, rendered.content);
    warn_all(rendered.warnings);
  }
  if (arguments.has("--json")) {
    const std::vector<ReportInput> kept = keep_only(inputs, options.only);
    print(to_json(kept).dump());
    if (path == "-") warn_all(over_peak_warnings(rate_matrices(kept)));
  }
  return 0;
}

}  // namespace

Command report_command() {
  std::vector<Flag> flags = with_source_flags(
      {{"-o,--output", "FILE", "An .svg, .png, .pdf, .csv, .html or .txt (default: the terminal)"},
       offering({"--view", "NAME", "absolute, share (of peak) or change (default: the first two)"},
                {"absolute", "share", "change"}),
       {"--only", "WORDS", "Just the results with these words in their title", true},
       offering({"--unit", "UNIT", "GB/s (default) or GiB/s"}, {"GB/s", "GiB/s"}),
       {"--title", "TEXT", "The title"},
       {"--label", "NAMES",
        "What a device is called (GCD), or a name for each device or file (a,b,c,d)", true},
       {"--caption", "TEXT", "The caption, in place of the method and versions"},
       {"--nodes", "N", "The nodes that nccl-tests ran on, where its output does not say"}});
  *std::ranges::find(flags, "-t,--topology", &Flag::names) = {
      "-t,--topology", "SOURCE",
      "The machine that gives the peaks: one for all files, or one each (default: the result's "
      "own)",
      true};
  return {"report",
          "Draw measured results, ours or another tool's, against their peak",
          "gputopo report node.json -o node.html",
          flags,
          report,
          Operands::files};
}

}  // namespace gputopo::app
