#include "check.hpp"

#include <algorithm>
#include <filesystem>

#include "base/collections.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "console.hpp"
#include "gputopo/error.hpp"
#include "gputopo/ops/results.hpp"
#include "network_flags.hpp"
#include "render/findings.hpp"
#include "render/hosts.hpp"
#include "render/verdict.hpp"
#include "source.hpp"

namespace gputopo::app {
namespace {

const std::vector<std::string> check_formats{"text", "json", "prometheus", "hosts"};

std::string check_format(const Arguments& arguments) {
  if (!arguments.has("--format")) {
    refuse_report_ending(arguments, "end it in .txt, .json or .prom");
    const std::string path = lower(arguments.text("--output"));
    if (arguments.has("--json") || path.ends_with(".json")) return "json";
    return path.ends_with(".prom") ? "prometheus" : "text";
  }
  const std::string& format = check_formats[arguments.choice("--format", check_formats).value()];
  if (arguments.has("--json") && format != "json") {
    throw InputError("--json contradicts --format " + format + "; drop one");
  }
  return format;
}

std::vector<std::string> waived_ids(const Arguments& arguments) {
  std::vector<std::string> ids;
  for (const std::string& value : arguments.texts("--waive")) {
    std::error_code error;
    const bool is_file =
        value.find('/') < value.find(':') || std::filesystem::is_regular_file(value, error);
    const std::string text = is_file ? normalise_text(read_file(value)) : value;
    for (const auto line : split(text, '\n')) {
      const auto id = trim(line.substr(0, line.find('#')));
      if (!id.empty()) ids.emplace_back(id);
    }
  }
  return ids;
}

std::vector<std::string> named_sources(const Arguments& arguments) {
  std::vector<std::string> sources = arguments.operands;
  for (const std::string& source : arguments.texts("--topology")) sources.push_back(source);
  const auto is_empty = [&](const char* flag) { return has(arguments.texts(flag), ""); };
  if (has(sources, "") || is_empty("--expect") || is_empty("--measured")) {
    throw InputError("a source is empty; give its name");
  }
  check_inputs(arguments, sources);
  return sources;
}

InspectionOptions inspection_options(const Arguments& arguments) {
  InspectionOptions options{.load = load_options(arguments),
                            .nodes = arguments.number("--nodes"),
                            .passed_over = arguments.text("--output"),
                            .strict = arguments.has("--strict")};
  if (arguments.has("--expect") && !arguments.has("--network")) {
    options.expected = load_topology(arguments.text("--expect"), options.load);
  }
  return options;
}

std::string render_check(const Verdict& verdict, const std::string& format, bool all) {
  if (format == "text") return format_verdict(verdict, all, as_flag);
  if (format == "hosts") return blamed_hosts_text(verdict.findings);
  if (format == "prometheus") return prometheus_text(verdict.findings);
  return to_json(verdict).dump(as_flag);
}

// Anything else at that name may be a source, and a pipe must not be read.
bool is_our_metrics(const std::string& path) {
  std::error_code absent;
  return std::filesystem::is_regular_file(path, absent) &&
         read_file(path).starts_with("# HELP gputopo_check_");
}

ops::Checked check_sources(const Arguments& arguments,
                           const std::function<void(Inspection&)>& add_job) {
  ops::CheckRequest request{.waived = waived_ids(arguments), .add_live_nodes = add_job};
  append(request.sources, named_sources(arguments));
  append(request.measured, arguments.texts("--measured"));
  request.options = inspection_options(arguments);
  // GPUTOPO_NETWORK does not count, or a node's prolog would fail for the faults of others.
  if (arguments.has("--network")) {
    request.network = network_of(arguments);
    if (arguments.has("--expect"))
      request.older_network =
          ops::NetworkSource{arguments.text("--expect"), request.network->options};
  } else if (arguments.has("--names")) {
    throw InputError("--names is only for --network; drop it");
  }
  return ops::check(request);
}

// The last run's verdict goes first, so that not even a kill leaves it standing.
ops::Checked check_for_metrics(const std::string& path,
                               const std::function<ops::Checked()>& check) {
  std::error_code absent;
  const bool ours = path != "-" && (is_our_metrics(path) || !std::filesystem::exists(path, absent));
  if (ours && is_our_metrics(path)) write_file(path, prometheus_status(false, std::nullopt));
  try {
    ops::Checked checked = check();
    if (checked.refusal) throw Unavailable(*checked.refusal);
    return checked;
  } catch (...) {
    if (ours) write_file(path, prometheus_status(false, true));
    throw;
  }
}

}  // namespace

int run_check(const Arguments& arguments, const std::function<void(Inspection&)>& add_job) {
  const std::string format = check_format(arguments), path = arguments.text("--output", "-");
  const auto check = [&] { return check_sources(arguments, add_job); };
  const ops::Checked checked = format == "prometheus" ? check_for_metrics(path, check) : check();
  warn_all(checked.warnings);
  write_file(path, render_check(checked.verdict, format, arguments.has("--all")));
  if (checked.refusal) throw Unavailable(*checked.refusal);
  return any_fails(checked.verdict.findings) ? 1 : 0;
}

Command check_command() {
  std::vector<Flag> flags = with_source_flags(with_network_flags(
      {{"--expect", "SOURCE",
        "A catalog machine or a known good node to compare with; with --network, an older file"},
       {"--measured", "FILE", "Results to judge, in any format that report reads", true},
       {"--nodes", "N", "The nodes that nccl-tests ran on, where its output does not say"},
       {"--waive", "ID", "A known finding's id, a rule's id, or a file with one a line", true},
       {"--strict", "", "Make warnings fail"},
       offering({"--format", "NAME",
                 "text, json, prometheus, or hosts for those to drain (default: by -o's ending, "
                 "else text)"},
                check_formats),
       {"-o,--output", "FILE", "Write the findings here"},
       {"--all", "", "In text, list each pass and each unchecked rule, and cut no list short"}}));
  std::ranges::find(flags, "--network", &Flag::names)->help =
      "Check the cabling in this output of ibnetdiscover, and blame switches for slow runs";
  *std::ranges::find(flags, "-t,--topology", &Flag::names) = {
      "-t,--topology", "SOURCE",
      "A machine, file or folder to check, as an operand is (default: this machine)", true};
  return {"check",
          "Name the faulty part of a node, a fleet or a network, or say why a job is slow",
          "gputopo check --expect dgx-h100",
          flags,
          [](const Arguments& arguments) { return run_check(arguments); },
          Operands::files};
}

}  // namespace gputopo::app
