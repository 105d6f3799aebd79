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

ReportOptions report_options(const Arguments& arguments) {
  const std::string unit = arguments.text("--unit", "GB/s");
  // Letter case counts, since Gb/s is another unit.
  if (unit != "GB/s" && unit != "GiB/s") {
    throw InputError("--unit is " + in_quotes(unit) + "; give GB/s or GiB/s");
  }
  ReportOptions options{
      .title = arguments.text("--title"),
      .caption = arguments.text("--caption"),
      .gibibytes = unit == "GiB/s",
      .view = arguments.named("--view", ReportView::hosts).value_or(ReportView::automatic),
      .only = arguments.texts("--only"),
      .spelling = as_flag};
  const std::vector<std::string> labels = arguments.texts("--label");
  if (labels.size() != 1) {
    options.labels = labels;
  } else {
    for (const auto label : split(labels[0], ',')) options.labels.emplace_back(trim(label));
  }
  return options;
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
       {"--label", "NAMES",
        "What a device is called (GCD), or a name for each device or file (a,b,c,d)", true},
       {"--caption", "TEXT", "The caption, in place of the method and versions"},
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
