#include "render/hosts.hpp"

#include <fmt/format.h>

#include "base/collections.hpp"
#include "base/hostlist.hpp"
#include "base/text.hpp"
#include "model/network/host_names.hpp"
#include "render/results.hpp"

namespace gputopo {
namespace {

Json ends_json(const std::vector<HostEnd>& ends) {
  Json list = Json::array();
  for (const HostEnd& end : ends)
    list.push(Json::object({{"host", end.host}, {"device", Json::text_or_null(end.device)}}));
  return list;
}

Json parts_json(const std::vector<ClusterPart>& parts) {
  Json list = Json::array();
  for (const ClusterPart& part : parts) {
    list.push(Json::object(
        {{"kind", name_of(part.kind)}, {"name", part.name}, {"ends", ends_json(part.ends)}}));
  }
  return list;
}

Json runs_json(const HostVerdict& verdict, RunStanding standing) {
  Json list = Json::array();
  for (const JudgedRun& run : verdict.runs) {
    if (run.standing != standing) continue;
    list.push(Json::object({{"ends", ends_json(run.ends)},
                            {"test", run.test},
                            {"value", run.value},
                            {"usual", run.usual},
                            {"unit", name_of(run.unit)},
                            {"source", run.source},
                            {"blamed", run.blamed ? verdict.blamed[*run.blamed].name : Json()}}));
  }
  return list;
}

// One word, though a device's name may come from a file.
std::string device_list(std::vector<std::string> devices) {
  for (std::string& device : devices) {
    std::ranges::replace_if(
        device, [](char letter) { return is_one_of(letter, white_space) || letter == ','; }, '_');
  }
  return printable(join(devices, ","));
}

}  // namespace

std::string to_text(const PairPlan& plan) {
  std::string text;
  for (int round = 0; round < count_of(plan.rounds); ++round) {
    for (const HostPair& pair : plan.rounds[round]) {
      for (const std::string& host : {pair.from, pair.to}) check_host_name(host);
      text += fmt::format("{} {} {}", round + 1, pair.from, pair.to);
      std::vector<std::string> from, to;
      for (const auto& [ours, theirs] : pair.devices) {
        from.push_back(ours);
        to.push_back(theirs);
      }
      text += from.empty() ? "\n" : fmt::format(" {} {}\n", device_list(from), device_list(to));
    }
  }
  return text;
}

Json to_json(const PairPlan& plan) {
  Json rounds = Json::array();
  for (const PairRound& round : plan.rounds) {
    Json pairs = Json::array(), devices = Json::array();
    for (const HostPair& pair : round) {
      pairs.push(Json::Array{pair.from, pair.to});
      Json rails = Json::array();
      for (const auto& [ours, theirs] : pair.devices) rails.push(Json::Array{ours, theirs});
      devices.push(std::move(rails));
    }
    rounds.push(Json::object().add("pairs", std::move(pairs)).add("devices", std::move(devices)));
  }
  Json result = result_object();
  result.add("rounds", std::move(rounds));
  return result;
}

Json to_json(const HostVerdict& verdict) {
  if (verdict.runs.empty()) return {};
  return Json::object(
      {{"count", verdict.runs.size()},
       {"healthy", std::ranges::count(verdict.runs, RunStanding::healthy, &JudgedRun::standing)},
       {"slow", runs_json(verdict, RunStanding::slow)},
       {"unfinished", runs_json(verdict, RunStanding::unfinished)},
       {"blamed", parts_json(verdict.blamed)},
       {"in_doubt", parts_json(verdict.in_doubt)}});
}

std::string blamed_hosts_text(const std::vector<Finding>& findings) {
  std::vector<std::string> hosts;
  for (const Finding& finding : findings) {
    if (finding.status == Status::fail && !finding.waived) append(hosts, finding.hosts);
  }
  std::string text;
  for (const std::string& host : distinct_names(std::move(hosts))) text += printable(host) + "\n";
  return text;
}

}  // namespace gputopo
