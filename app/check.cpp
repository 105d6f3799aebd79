#include "check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "console.hpp"
#include "diagnose/fleet_sources.hpp"
#include "formats/readers.hpp"
#include "gputopo/error.hpp"
#include "render/findings.hpp"
#include "source.hpp"
#include "util/files.hpp"
#include "util/text.hpp"

namespace gputopo::app {
namespace {

constexpr std::string_view no_gpu_id = "gpu-count";

std::string check_format(const Arguments& arguments) {
  if (!arguments.has("--format")) {
    const std::string path = lower(arguments.text("--output"));
    if (arguments.has("--json") || path.ends_with(".json")) return "json";
    return path.ends_with(".prom") ? "prometheus" : "text";
  }
  std::string format = lower(arguments.text("--format"));
  if (format != "text" && format != "json" && format != "prometheus") {
    throw InputError("--format is " + in_quotes(format) + "; give text, json or prometheus");
  }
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
  std::vector<std::string> inputs = sources;
  for (const char* flag : {"--expect", "--measured"}) {
    for (const std::string& input : arguments.texts(flag)) inputs.push_back(input);
  }
  if (std::ranges::count(inputs, "") > 0) throw InputError("a source is empty; give its name");
  if (std::ranges::count(inputs, "-") > 1) {
    throw InputError("standard input can be read only once; give the others a file");
  }
  std::error_code absent;
  for (const std::string& input : inputs) {
    if (!std::filesystem::equivalent(input, arguments.text("--output"), absent)) continue;
    throw InputError("-o would overwrite the input " + in_quotes(input) + "; give another name");
  }
  return sources;
}

/// Takes in nodes and results one at a time.
class Inspection {
 public:
  explicit Inspection(const Arguments& arguments)
      : options_(load_options(arguments)),
        nodes_of_run_(arguments.number("--nodes")),
        output_(arguments.text("--output")) {
    // Refuses a mistyped model once, and not as a fault of each file.
    if (!options_.gpu_model.empty()) check_gpu_model();
    if (arguments.has("--expect")) expected_ = load_topology(arguments.text("--expect"), options_);
    fleet_ = Fleet(expected_);
  }

  void add_live() { add_node(discover_node(options_)); }
  void add_job(const LiveNodes& job) {
    std::string first_reason;
    job(options_, {[&](const NodeEvidence& node) { add_node(node); },
                   [&](const std::string& name, const std::string& reason) {
                     if (first_reason.empty()) first_reason = name + ": " + reason;
                     fleet_.add_unreadable(name, reason);
                   }});
    if (nodes_ == 0) throw Unavailable("no node of the job can be read; " + first_reason);
    ++sources_read_;
  }
  void add_result(Measurement result) { results_.push_back(std::move(result)); }

  void add_sources(const std::vector<std::string>& sources) {
    for (const std::string& source : sources) {
      if (is_fleet_folder(source)) {
        add_folder(source);
      } else {
        unless_unreadable(source, [&] { add_named(source); });
      }
    }
    if (sources_read_ > 0 || unreadable_ == 0) return;
    throw InputError(unreadable_ == 1 ? first_error_
                                      : fmt::format("none of the {} sources can be read; {}",
                                                    unreadable_, first_error_));
  }

  std::vector<Finding> findings() {
    for (const Measurement& result : results_)
      judge(result, nodes_ == 1 ? last_node_ : std::nullopt);
    results_.clear();
    std::vector<Finding> findings = fleet_.findings();
    findings.insert(findings.end(), of_results_.begin(), of_results_.end());
    return findings;
  }

  std::vector<NodeGroup> groups() const {
    return nodes_ > 1 ? fleet_.groups() : std::vector<NodeGroup>();
  }

  bool lone_node_lacks_gpus() const {
    return nodes_ == 1 && last_node_ && last_node_->gpus().empty();
  }

 private:
  void check_gpu_model() const { topology_from(Machine{.hosts = {Host{}}}, "", options_); }

  template <typename Step>
  void unless_unreadable(const std::string& source, Step step) {
    try {
      step();
      ++sources_read_;
    } catch (const InputError& error) {
      if (unreadable_++ == 0) first_error_ = error.what();
      fleet_.add_unreadable(source, error.what());
    }
  }

  void add_node(const NodeEvidence& node) {
    fleet_.add(node);
    last_node_ = node.topology;
    ++nodes_;
  }

  void add_named(const std::string& source) {
    auto loaded = load_node_or_result(source, options_);
    if (const auto* node = std::get_if<NodeEvidence>(&loaded)) return add_node(*node);
    add_result(std::get<Measurement>(std::move(loaded)));
  }

  // A result in a folder need not be of a node beside it, so it is judged on its own.
  void add_folder(const std::string& folder) {
    const std::vector<std::string> sources = sources_in_folder(folder);
    if (sources.empty()) throw InputError(folder + ": the folder is empty; save a node in it");
    for (const std::string& source : sources) {
      std::error_code error;
      if (!output_.empty() && std::filesystem::equivalent(source, output_, error)) continue;
      unless_unreadable(source, [&] {
        // Reading a pipe that nobody writes to would never end.
        if (std::filesystem::is_other(source, error))
          throw InputError(source + ": not a plain file");
        const auto loaded = load_node_or_result(source, options_);
        if (const auto* node = std::get_if<NodeEvidence>(&loaded)) return add_node(*node);
        judge(std::get<Measurement>(loaded), std::nullopt);
      });
    }
  }

  void judge(const Measurement& result, const std::optional<Topology>& node) {
    MeasuredCheck options{node, nodes_of_run_};
    // Its own topology has its own numbering, which the expected machine may not share.
    if (!node && !result.topology) options.topology = expected_;
    std::vector<Finding> found = check_measurement(result, options);
    if (!node && result.topology && expected_) {
      const auto more = check_against({result.name, *result.topology, std::nullopt}, *expected_);
      found.insert(found.end(), more.begin(), more.end());
    }
    of_results_.insert(of_results_.end(), found.begin(), found.end());
  }

  LoadOptions options_;
  std::optional<int> nodes_of_run_;
  std::string output_;
  std::optional<Topology> expected_;
  Fleet fleet_;
  int nodes_ = 0;
  int sources_read_ = 0;
  int unreadable_ = 0;
  std::string first_error_;
  std::optional<Topology> last_node_;
  std::vector<Measurement> results_;  ///< Held until it is known whether they have one node.
  std::vector<Finding> of_results_;
};

std::string render_check(const std::vector<Finding>& findings, const std::vector<NodeGroup>& groups,
                         const std::string& format, bool all) {
  if (format == "text") return format_findings(findings, groups, all);
  if (format == "prometheus") return prometheus_text(findings);
  return to_json(findings).add("groups", to_json(groups)).dump();
}

}  // namespace

int run_check(const Arguments& arguments, const LiveNodes& job) {
  const std::string format = check_format(arguments);
  const std::vector<std::string> ids = waived_ids(arguments);
  const std::vector<std::string> sources = named_sources(arguments);
  const bool live = job || (sources.empty() && !arguments.has("--measured"));

  Inspection inspection(arguments);
  if (job) {
    inspection.add_job(job);
  } else if (live) {
    inspection.add_live();
  }
  inspection.add_sources(sources);
  for (const std::string& file : arguments.texts("--measured")) {
    inspection.add_result(load_measurement(file));
  }
  std::vector<Finding> findings = inspection.findings();
  for (const std::string& id : waive(findings, ids)) {
    warn("--waive " + in_quotes(id) + " matches no finding");
  }
  write_file(arguments.text("--output", "-"),
             render_check(findings, inspection.groups(), format, arguments.has("--all")));
  if (any_fails(findings)) return 1;
  if (live && inspection.lone_node_lacks_gpus() && std::ranges::count(ids, no_gpu_id) == 0) {
    throw Unavailable("no usable GPU on this machine; 'gputopo show' says why");
  }
  return 0;
}

Command check_command() {
  std::vector<Flag> flags = with_source_flags(
      {{"--expect", "SOURCE", "A catalog machine or a known good node to compare with"},
       {"--measured", "FILE", "Results to judge, in any format that report reads", true},
       {"--nodes", "N", "The nodes that nccl-tests ran on, where its output does not say"},
       {"--waive", "ID", "A known finding's id, a rule's id, or a file with one a line", true},
       offering(
           {"--format", "NAME", "text, json or prometheus (default: by -o's ending, else text)"},
           {"text", "json", "prometheus"}),
       {"-o,--output", "FILE", "Write the findings here"},
       {"--all", "", "In text, list the passes too, and cut no list short"}});
  *std::ranges::find(flags, "-t,--topology", &Flag::names) = {
      "-t,--topology", "SOURCE",
      "A machine, file or folder to check, as an operand is (default: this machine)", true};
  return {"check",
          "Say whether a node or a fleet is healthy, and name the faulty part",
          "gputopo check --expect dgx-h100",
          flags,
          [](const Arguments& arguments) { return run_check(arguments); },
          Operands::files};
}

}  // namespace gputopo::app
