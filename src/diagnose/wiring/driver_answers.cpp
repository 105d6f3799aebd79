// A topology keeps only what went wrong. That nothing did takes the driver's own answers to show.

#include "diagnose/wiring/rules.hpp"
#include "discover/capture_data.hpp"
#include "discover/nvml_answers.hpp"

namespace gputopo::wiring {
namespace {

bool has_counter(const JsonField& counters) {
  return std::ranges::any_of(counters.keys(), [&](const auto& kind) {
    return nvml::number_of(counters[kind]).has_value();
  });
}

bool gpu_answered(const JsonField& gpu, Question question, int gpus) {
  const auto links = nvml::items_of(gpu["nvlinks"]);
  switch (question) {
    case Question::link_states:
      return std::ranges::all_of(
          links, [](const JsonField& link) { return nvml::number_of(link["state"]).has_value(); });
    case Question::link_errors:
      return has_counter(gpu["errors"]) && std::ranges::all_of(links, [](const JsonField& link) {
               return nvml::number_of(link["state"]) != nvml::link_up ||
                      has_counter(link["errors"]);
             });
    case Question::fabric: return nvml::number_of(gpu["fabric"]["state"]) == nvml::fabric_complete;
    case Question::peer_access:
      return std::ranges::count_if(nvml::items_of(gpu["peer_read"]), [](const JsonField& status) {
               return nvml::number_of(status) == nvml::peer_ok;
             }) >= gpus;
  }
  return false;
}

}  // namespace

bool driver_answered(const Node& node, Question question) {
  if (!node.evidence.capture || node.devices.all().empty()) return false;
  const auto gpus = nvml::items_of(JsonField(node.evidence.capture->data().nvml)["gpus"]);
  if (gpus.size() != node.devices.all().size()) return false;
  // Of peer access, each GPU is asked about those before it.
  for (int index = 0; index < count_of(gpus); ++index) {
    if (!gpu_answered(gpus[index], question, index)) return false;
  }
  return true;
}

}  // namespace gputopo::wiring
