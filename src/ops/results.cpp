#include "gputopo/ops/results.hpp"

#include "base/collections.hpp"
#include "ops/fleet_sources.hpp"
#include "ops/job_network.hpp"
#include "ops/loading.hpp"

namespace gputopo::ops {
namespace {

// Gives the readers' notes.
Messages add_network(Inspection& inspection, const CheckRequest& request) {
  if (request.older_network && !request.network)
    throw InputError(say("an older network needs {} to compare with", Option::network));
  if (!request.network) {
    Messages unsaid;  // Nobody asked about the network.
    const auto usual = inspection.has_runs_to_compare()
                           ? network_if_any(request.default_network, request.environment, unsaid)
                           : std::nullopt;
    if (usual) inspection.place_hosts(*usual);
    return {};
  }
  const Network network = open_network(*request.network);
  Messages notes = network.cabling().notes;
  std::optional<Network> older;
  if (request.older_network) {
    older = naming(Option::expect, [&] { return open_network(*request.older_network); });
    for (const Message& note : older->cabling().notes)
      notes.push_back(say("{}: {}", older->cabling().name, note));
  }
  inspection.add_network(network, older);
  return notes;
}

bool is_all_unchecked(const std::vector<Finding>& findings) {
  return std::ranges::all_of(findings, [](const Finding& each) {
    return each.status == Status::unchecked && !each.waived;
  });
}

}  // namespace

Checked check(const CheckRequest& request) {
  const bool live = request.add_live_nodes ||
                    (request.sources.empty() && request.measured.empty() && !request.network);
  Inspection inspection(request.options);
  if (request.add_live_nodes) {
    request.add_live_nodes(inspection);
  } else if (live) {
    inspection.add_node(discover_node(request.options.load));
  }
  for (const CheckedSource& source : request.sources) {
    if (const auto* node = std::get_if<NodeEvidence>(&source)) {
      inspection.add_node(*node);
    } else if (const auto* result = std::get_if<Measurement>(&source)) {
      inspection.add_result(*result);
    } else {
      inspection.add_source(std::get<std::string>(source));
    }
  }
  for (const ResultSource& result : request.measured) {
    const std::string* path = std::get_if<std::string>(&result);
    if (path && is_fleet_folder(*path)) {
      inspection.add_source(*path);
    } else {
      inspection.add_result(load_result(result));
    }
  }
  const Messages notes = add_network(inspection, request);
  Checked checked{inspection.verdict(request.waived), notes};
  for (const std::string& id : checked.verdict.unmatched_waivers) {
    checked.warnings.push_back(say("{} {} matches no finding", Option::waive, in_quotes(id)));
  }
  if (live && checked.verdict.lacks_gpus)
    checked.refusal.emplace("no usable GPU on this machine; 'gputopo show' says why");
  if (checked.verdict.lacks_transports) {
    checked.refusal.emplace(
        "the log does not show what carried the traffic; run the job with NCCL_DEBUG=INFO");
  }
  if (request.network && checked.verdict.hosts.runs.empty() &&
      is_all_unchecked(checked.verdict.findings)) {
    checked.refusal.emplace(
        say("the network has no cables to compare; give {} the output of ibnetdiscover",
            Option::network));
  }
  return checked;
}

}  // namespace gputopo::ops
