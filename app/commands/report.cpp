#include "gputopo/ops/report.hpp"
#include <algorithm>
#include "base/collections.hpp"
#include "base/files.hpp"
#include "base/message.hpp"
#include "base/text.hpp"
#include "commands/commands.hpp"
#include "console.hpp"
#include "network_flags.hpp"
#include "source.hpp"

namespace gputopo::app {
namespace {

ReportFormat report_format(const std::string& path) {
  if (path == "-") return stdout_takes_colour() ? ReportFormat::coloured_text : ReportFormat::text;
  if (const auto format = ops::report_format_of(path)) return *format;
  throw InputError(say("-o is {}; end it in .svg, .png, .pdf, .csv, .html or .txt, or use --json",
                       in_quotes(path)));
}

// One value is a list with commas. A flag that repeats gives a name each time, commas and all.
std::vector<std::string> names_in(const Arguments& arguments, const std::string& flag) {
  std::vector<std::string> given = arguments.texts(flag);
  if (given.size() != 1) return given;
  std::vector<std::string> names;
  for (const auto name : split(given[0], ',')) names.emplace_back(trim(name));
  return names;
}

std::vector<std::string> device_labels(const Arguments& arguments) {
  std::vector<std::string> labels = names_in(arguments, "--label");
  const auto is_list = [](const std::string& label) { return contains(label, ","); };
  if (labels.size() == arguments.operands.size() && std::ranges::any_of(labels, is_list)) {
    throw InputError(
        "--label takes one list; name the files with --file-label, and say what a device is called "
        "with --device-kind");
  }
  return labels;
}

// Empty if any is no number.
std::vector<double> numbers_between(char separator, std::string_view text) {
  std::vector<double> numbers;
  for (const std::string_view piece : split(text, separator)) {
    const std::optional<double> number = parse_double(trim(piece));
    if (!number) return {};
    numbers.push_back(*number);
  }
  return numbers;
}

ValueRange value_range(const std::string& text) {
  const std::vector<double> ends = numbers_between(':', text);
  if (ends.size() != 2)
    throw InputError("--range is " + in_quotes(text) + "; give LOW:HIGH, such as 0:400");
  return {ends[0], ends[1]};
}

FigureSize figure_size(const std::string& text) {
  const double per_inch = text.ends_with("mm") ? 25.4 : text.ends_with("cm") ? 2.54 : 1;
  const bool has_unit = per_inch != 1 || text.ends_with("in");
  const auto sides = numbers_between('x', text.substr(0, text.size() - (has_unit ? 2 : 0)));
  if (sides.empty() || sides.size() > 2) {
    throw InputError("--size is " + in_quotes(text) +
                     "; give a width, or a width and a height, such as 7, 7x3 or 180x80mm");
  }
  return {sides[0] / per_inch,
          sides.size() == 2 ? std::optional(sides[1] / per_inch) : std::nullopt};
}

FigureStyle figure_style(const Arguments& arguments) {
  FigureStyle style{.colours = arguments.named("--colours", Palette::greys),
                    .scale = arguments.named("--scale", ValueScale::logarithmic),
                    .panel_titles = arguments.texts("--panel-title"),
                    .bare = arguments.has("--bare")};
  if (arguments.has("--range")) style.range = value_range(arguments.text("--range"));
  if (arguments.has("--size")) style.size = figure_size(arguments.text("--size"));
  return style;
}

ReportOptions report_options(const Arguments& arguments) {
  const std::string unit = arguments.text("--unit", "GB/s");
  // Letter case counts, since Gb/s is another unit.
  if (unit != "GB/s" && unit != "GiB/s") {
    throw InputError("--unit is " + in_quotes(unit) + "; give GB/s or GiB/s");
  }
  return {.title = arguments.text("--title"),
          .caption = arguments.text("--caption"),
          .labels = device_labels(arguments),
          .gibibytes = unit == "GiB/s",
          .view = arguments.named("--view", ReportView::hosts).value_or(ReportView::automatic),
          .only = arguments.texts("--only"),
          .spelling = as_flag,
          .file_labels = names_in(arguments, "--file-label"),
          .device_kinds = names_in(arguments, "--device-kind"),
          .diagonal = arguments.named("--diagonal", Diagonal::memory).value_or(Diagonal::copy),
          .style = figure_style(arguments)};
}

ops::ReportRequest report_request(const Arguments& arguments, ReportView view) {
  const std::vector<std::string> sources = arguments.texts("--topology");
  if (has(sources, "")) throw InputError("-t is empty; give a source");
  std::vector<std::string> inputs = sorted_unique(sources);  // each is loaded once
  append(inputs, arguments.operands);
  check_inputs(arguments, inputs);
  ops::ReportRequest request{
      .nodes = arguments.number("--nodes"), .network = network_of(arguments), .view = view};
  append(request.results, arguments.operands);
  for (const std::string& source : sources.empty() ? std::vector<std::string>(1) : sources) {
    request.machines.push_back({source, load_options(arguments)});
  }
  return request;
}

int report(const Arguments& arguments) {
  const std::string path = arguments.text("--output", "-");
  const ReportFormat format = report_format(path);
  ReportOptions options = report_options(arguments);
  const auto [inputs, warnings, network] = ops::report(report_request(arguments, options.view));
  options.network = network;
  std::vector<std::string> files;  // those in folders too
  for (const ReportInput& input : inputs) files.push_back(input.measurement.name);
  check_inputs(arguments, files);
  warn_all(warnings);
  if (path != "-" || !arguments.has("--json")) {
    const Rendered rendered = render_report(inputs, format, options);
    write_file(path, rendered.content);
    warn_all(rendered.warnings);
    for (const Message& note : rendered.notes) tell("note: " + note);
  }
  if (arguments.has("--json")) {
    const Rendered figures = render_report(inputs, ReportFormat::json, options);
    print(figures.content);
    if (path == "-") warn_all(figures.warnings);
  }
  return 0;
}

}  // namespace

Command report_command() {
  std::vector<Flag> flags = with_source_flags(with_network_flags(
      {{"-o,--output", "FILE", "An .svg, .png, .pdf, .csv, .html or .txt (default: the terminal)"},
       offering({"--view", "NAME",
                 "absolute, share (of peak), change or hosts (default: hosts for runs on many, "
                 "else the first two)"},
                {"absolute", "share", "change", "hosts"}),
       {"--only", "WORDS", "Just the results with these words in their title", true},
       offering({"--unit", "UNIT", "GB/s (default) or GiB/s"}, {"GB/s", "GiB/s"}),
       {"--title", "TEXT", "The title"},
       {"--caption", "TEXT", "The caption, in place of the method and versions"},
       {"--bare", "", "No title and no caption, for a paper that has its own"},
       {"--panel-title", "TEXT", "The next panel's title", true},
       {"--file-label", "NAMES", "A name for each file (MI250,A100)", true},
       {"--device-kind", "NAMES", "What a device is called (GCD), in all files or in each", true},
       {"--label", "NAMES", "A name for each device (a,b,c,d)", true},
       offering({"--colours", "MAP", "viridis, cividis, magma, plasma, blues or greys"},
                names_up_to(Palette::greys)),
       {"--range", "LOW:HIGH", "The ends of the colour bar, and of a chart's value axis"},
       offering({"--scale", "NAME", "linear or log, for the colour bar and the value axis"},
                names_up_to(ValueScale::logarithmic)),
       {"--size", "W[xH]", "A picture's size, in inches unless it ends in mm or cm"},
       offering(
           {"--diagonal", "PEAK",
            "A local copy's peak: what a copy can reach (copy, the default), or all of memory"},
           names_up_to(Diagonal::memory)),
       {"--nodes", "N", "The nodes that nccl-tests ran on, where its output does not say"}}));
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
