#include "source.hpp"

#include <unistd.h>

#include <array>
#include <filesystem>

#include "base/message.hpp"
#include "base/text.hpp"
#include "console.hpp"
#include "gputopo/measured_topology.hpp"
#include "gputopo/ops/results.hpp"

namespace gputopo::app {

std::vector<Flag> with_source_flags(std::vector<Flag> flags) {
  flags.insert(
      flags.end(),
      {{"-t,--topology", "SOURCE",
        "A catalog machine, a file, or - (default: GPUTOPO_TOPOLOGY, else this machine)"},
       {"--gpu-model", "MODEL", "The GPUs' model, such as H100, where the source lacks it"},
       {"--nic-speed", "SPEED", "A port's speed, such as 400Gb/s, where the source lacks it"},
       {"--json", "", "Print one JSON object"}});
  return flags;
}

void check_inputs(const Arguments& arguments, std::vector<std::string> inputs) {
  for (const char* flag : {"--expect", "--graph", "--measured", "--pattern", "--network", "--names",
                           "--among", "--exclude", "--hosts"}) {
    for (const std::string& input : arguments.texts(flag)) inputs.push_back(input);
  }
  const auto piped = std::erase(inputs, "-");
  if (piped > 1) throw InputError("standard input can be read only once; give the others a file");
  if (piped == 1) inputs.emplace_back("/dev/stdin");
  for (const std::string& input : arguments.texts("--waive")) inputs.push_back(input);
  std::error_code absent;
  for (const std::string& input : inputs) {
    if (!std::filesystem::equivalent(input, arguments.text("--output"), absent)) continue;
    throw InputError("-o would overwrite the input " + in_quotes(input) + "; give another name");
  }
}

LoadOptions load_options(const Arguments& arguments) {
  LoadOptions options{arguments.text("--gpu-model")};
  if (arguments.has("--nic-speed"))
    options.nic_peak = parse_nic_speed(arguments.text("--nic-speed"));
  return options;
}

void refuse_report_ending(const Arguments& arguments, std::string_view mend) {
  const std::string path = arguments.text("--output");
  if (ops::report_format_of(path).value_or(ReportFormat::text) == ReportFormat::text) return;
  throw InputError(
      say("-o is {}, a kind of file that only 'gputopo report' writes; {}", in_quotes(path), mend));
}

Flag measured_flag() {
  return {"--measured", "FILE", "Plan on the figures of this result, ours or a tool's"};
}

ops::Source source_of(const Arguments& arguments) {
  if (arguments.text("--topology", "-").empty()) throw InputError("-t is empty; give a source");
  if (arguments.text("--measured", "-").empty())
    throw InputError("--measured is empty; give a file of results");
  ops::Source source{arguments.text("--topology")};
  check_inputs(arguments, {source.name_or_fallback()});
  source.options = load_options(arguments);
  if (arguments.has("--measured")) source.measured = arguments.text("--measured");
  return source;
}

void tell_of_measured(const Topology& topology, const Arguments& arguments) {
  if (is_measured(topology) && !arguments.has("--quiet")) tell(topology.notes().front());
}

std::string own_host_name() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return printable(name.data());
}

}  // namespace gputopo::app
