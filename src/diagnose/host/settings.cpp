// Masks that hide GPUs, and settings of NCCL and RCCL that turn fast paths off.

#include <fmt/format.h>

#include <map>

#include "base/text.hpp"
#include "diagnose/node_rules.hpp"
#include "diagnose/slow_settings.hpp"
#include "formats/capture/sysfs.hpp"

namespace gputopo::diagnose {
namespace {

constexpr std::string_view anonymised_value = "removed";

struct SettingValue {
  std::string value;
  std::string origin;
};

// As in NCCL, the first to set a name wins: the environment, the user's file, then the system's.
std::map<std::string, SettingValue, std::less<>> effective_settings(const CaptureData& capture) {
  std::map<std::string, SettingValue, std::less<>> settings;
  for (const auto& [name, value] : capture.environment) settings[name] = {value, "the environment"};
  for (const std::string file : {"~/.nccl.conf", "/etc/nccl.conf"}) {
    if (file.starts_with('~') && capture.environment.contains("NCCL_CONF_FILE")) continue;
    for (const auto line : split(sysfs_text(capture.sysfs, file), '\n')) {
      const auto equals = line.find('=');
      if (equals == std::string_view::npos) continue;
      settings.emplace(line.substr(0, equals),
                       SettingValue{std::string(line.substr(equals + 1)), file});
    }
  }
  return settings;
}

void check_masks(const Node& node, Rule rule) {
  if (lacks_capture(node, rule, "the masks that hide GPUs")) return;
  const auto& variables = node.capture->environment;
  const Visibility seen =
      runtime_visibility(node.topology, Environment(variables.begin(), variables.end()));
  const std::string masks = join(seen.masks, " and ");
  if (seen.masks.empty()) return rule.else_pass("no mask hides a GPU");
  if (contains(masks, fmt::format("={}", anonymised_value))) {
    return rule.add(Status::unchecked, {}, "the capture's mask is anonymised",
                    "run 'gputopo check' on the node");
  }
  std::vector<int> hidden = node.topology.gpu_indices();
  std::erase_if(hidden, [&](int gpu) { return has(seen.gpus, gpu); });
  if (hidden.empty() && seen.notes.empty()) {
    return rule.else_pass(fmt::format("{} shows every GPU", masks));
  }
  const auto given = variables.find("SLURM_GPUS_ON_NODE");
  if (seen.notes.empty() && given != variables.end() &&
      parse_int(given->second) == count_of(seen.gpus)) {
    return rule.else_pass(fmt::format("{} shows as many GPUs as Slurm gave the job", masks));
  }
  std::vector<std::string> evidence{fmt::format("with {}, programs see {} of {}", masks,
                                                seen.gpus.size(),
                                                counted(count_of(node.topology.gpus()), "GPU"))};
  if (!hidden.empty() && !seen.ambiguous) evidence.push_back("hidden: " + range_list(hidden));
  evidence.insert(evidence.end(), seen.notes.begin(), seen.notes.end());
  rule.add(Status::warn, {}, join(evidence, "; "),
           "unset or mend the mask, unless the scheduler set it for this job");
}

void check_nccl_settings(const Node& node, Rule rule) {
  if (lacks_capture(node, rule, "NCCL's settings")) return;
  const auto settings = effective_settings(*node.capture);
  std::vector<std::string> unread;
  if (settings.contains("NCCL_CONF_FILE"))
    unread.emplace_back("the file that NCCL_CONF_FILE names");
  for (const SlowSetting& setting : slow_settings) {
    const auto found = settings.find(setting.name);
    if (found == settings.end()) continue;
    const auto& [value, origin] = found->second;
    if (value == anonymised_value) unread.push_back(fmt::format("the anonymised {}", setting.name));
    if (!turns_off(setting, value)) continue;
    rule.add(Status::warn, {.key = std::string(setting.name)},
             fmt::format("{}={} in {} {}", setting.name, printable(value.substr(0, 40)), origin,
                         setting.effect),
             fmt::format("remove it from {}, unless it works around a known fault", origin));
  }
  if (!unread.empty()) {
    rule.add(Status::unchecked, {}, "not read: " + join(unread, ", "),
             "run a job with NCCL_DEBUG=INFO, which prints the settings in force");
  }
  rule.else_pass("no known setting in the environment or in nccl.conf turns a fast path off");
}

}  // namespace

void check_settings(const Node& node, Findings& findings) {
  check_masks(node, findings.rule("gpu-mask"));
  check_nccl_settings(node, findings.rule("nccl-setting"));
}

}  // namespace gputopo::diagnose
