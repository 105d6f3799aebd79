#include "report/hosts/host_report.hpp"

#include <map>

#include "base/collections.hpp"
#include "base/hostlist.hpp"
#include "base/message.hpp"
#include "base/text.hpp"
#include "gputopo/ops/report.hpp"
#include "report/hosts/host_runs.hpp"
#include "report/outputs.hpp"
#include "report/report_json.hpp"

namespace gputopo {
namespace {

// At 96 rows a cell of a PNG still has 13 pixels.
constexpr HostRoom room_in_a_picture{
    .rows = 96, .named_rows = 20, .named_columns = 8, .listed_runs = 10};

constexpr HostRoom room_in_a_terminal{
    .rows = 64, .named_rows = 64, .named_columns = 4, .listed_runs = 20};

// The folder that all files share does not belong in a page that is passed on.
std::vector<std::string> names_within_folder(const std::vector<ReportInput>& inputs) {
  std::string_view shared = inputs.front().measurement.name;
  for (const ReportInput& input : inputs) {
    const auto differing = std::ranges::mismatch(shared, input.measurement.name).in1;
    shared = shared.substr(0, differing - shared.begin());
  }
  std::vector<std::string> names;
  for (const ReportInput& input : inputs)
    names.push_back(input.measurement.name.substr(shared.rfind('/') + 1));
  return names;
}

HostVerdict judged_together(const std::vector<ReportInput>& inputs, const ReportOptions& options) {
  const std::vector<std::string> names = names_within_folder(inputs);
  std::vector<HostRun> runs;
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    for (HostRun run : inputs[input].measurement.runs) {
      run.source = names[input];
      runs.push_back(std::move(run));
    }
  }
  return check_hosts(std::move(runs), options.network);
}

Messages host_warnings(const std::vector<ReportInput>& given, const ReportOptions& options) {
  std::vector<std::string> idle;
  for (const ReportInput& input : given) {
    if (host_runs(input.measurement).empty()) idle.push_back(short_input_name(input));
  }
  Messages warnings;
  if (!idle.empty()) {
    warnings.push_back(say("left out {} with no run on named hosts: {}",
                           counted(count_of(idle), "file"), printable(some_names(idle))));
  }
  if (!options.labels.empty() || !options.file_labels.empty() || !options.device_kinds.empty())
    warnings.emplace_back("hosts keep their names, so no label is used");
  if (options.style.colours || options.style.range || options.style.scale)
    warnings.emplace_back(
        "a map of hosts is coloured by verdict, so it takes no colours, range or scale");
  return warnings;
}

PageSection runs_section(std::string heading, RunStanding standing, const HostVerdict& verdict,
                         const Wording& wording) {
  std::vector<std::string> lines;
  for (const JudgedRun* run : runs_that_are(standing, verdict))
    lines.push_back(join(run_story(*run, verdict, wording), ". "));
  return list_section(std::move(heading), lines);
}

// Hundreds of logs tend to share their tool and their notes, so each is said once.
PageSection files_section(const std::vector<ReportInput>& inputs) {
  const std::vector<std::string> names = names_within_folder(inputs);
  std::map<std::string, std::vector<std::string>> files_of_fact;
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    const Measurement& result = inputs[input].measurement;
    std::vector<std::string> method;
    if (!result.tool.empty()) method.push_back(result.tool);
    for (const auto& [name, version] : result.software) method.push_back(name + " " + version);
    if (!method.empty()) files_of_fact["from " + join(method, ", ")].push_back(names[input]);
    for (const std::string& note : result.notes) files_of_fact[note].push_back(names[input]);
  }
  std::vector<std::string> lines;
  for (const auto& [fact, files] : files_of_fact) lines.push_back(some_names(files) + ": " + fact);
  return list_section("Files", lines);
}

std::string hosts_page(const HostVerdict& verdict, const std::vector<ReportInput>& inputs,
                       const Messages& warnings, const Wording& wording) {
  const Spelling spelling = wording.options().spelling;
  HostRoom room = room_in_a_picture;
  room.tooltips = true;
  Figure figure = host_figure(verdict, wording, room);
  figure.size.reset();
  const std::string title = std::exchange(figure.title, "");
  return html_page(
      title,
      {findings_section(verdict, spelling), list_section("Warnings", worded(warnings, spelling)),
       figure_section("Results", figure),
       runs_section("Slow runs", RunStanding::slow, verdict, wording),
       runs_section("Runs that did not finish", RunStanding::unfinished, verdict, wording),
       files_section(inputs)});
}

std::string hosts_content(const std::vector<ReportInput>& inputs, ReportFormat format,
                          const Messages& warnings, const ReportOptions& options) {
  const HostVerdict verdict = judged_together(inputs, options);
  const std::vector<ReportInput> no_devices_to_name;
  const Wording wording(no_devices_to_name, options);
  const auto drawn = [&](const HostRoom& room) { return host_figure(verdict, wording, room); };
  switch (format) {
    case ReportFormat::text: return figure_text(drawn(room_in_a_terminal), false);
    case ReportFormat::coloured_text: return figure_text(drawn(room_in_a_terminal), true);
    case ReportFormat::svg: return figure_svg(drawn(room_in_a_picture));
    case ReportFormat::png: return figure_png(drawn(room_in_a_picture));
    case ReportFormat::pdf: return figure_pdf(drawn(room_in_a_picture));
    case ReportFormat::csv: return runs_csv(verdict, wording);
    case ReportFormat::html: return hosts_page(verdict, inputs, warnings, wording);
    case ReportFormat::json: break;
  }
  return to_json(inputs, verdict).dump(options.spelling);
}

}  // namespace

Rendered render_hosts(const std::vector<ReportInput>& given, const std::vector<ReportInput>& kept,
                      ReportFormat format, const ReportOptions& options) {
  const Remedy other_view{Option::view, "absolute"};
  if (std::ranges::all_of(kept, [](const auto& input) { return input.measurement.runs.empty(); }))
    throw InputError(say("there is no run on named hosts to draw; try {}", other_view));
  Rendered rendered{.warnings = host_warnings(given, options)};
  rendered.content = hosts_content(kept, format, rendered.warnings, options);
  if (format != ReportFormat::json && std::ranges::any_of(kept, ops::has_own_figures))
    rendered.notes.push_back(say("{} draws each file's own sweeps and matrices", other_view));
  return rendered;
}

}  // namespace gputopo
