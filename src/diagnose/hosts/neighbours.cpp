// Hosts are cabled in order of name, so a slow stretch of names is more likely one switch than so
// many faults.

#include "base/collections.hpp"
#include "base/hostlist.hpp"
#include "diagnose/hosts/evidence.hpp"

namespace gputopo::diagnose {
namespace {

constexpr std::size_t fewest_on_a_leaf = 8;

Conviction joined(std::span<const Conviction> stretch, Evidence& evidence) {
  Conviction all{count_of(evidence.parts)};
  ClusterPart part{.kind = ClusterPartKind::switches};
  std::vector<std::string> hosts;
  for (const Conviction& each : stretch) {
    append(all.runs, each.runs);
    append(part.ends, evidence.parts[each.part].part.ends);
    hosts.push_back(part.ends.back().host);
  }
  const std::string device = part.ends.front().device;
  part.name = "something that " + (device.empty() ? "" : device + " of ") +
              compress_hostlist(hosts) + " share";
  const std::string key = "near:" + evidence.parts[stretch.front().part].suspect.key;
  evidence.parts.push_back({{{key, part.name}, SuspectKind::switches}, part, key});
  return all;
}

}  // namespace

void join_neighbours(Evidence& evidence, Inquest& inquest) {
  if (evidence.has_network || inquest.convictions.size() < fewest_on_a_leaf) return;
  std::vector<std::string> hosts;
  for (const PartRecord& each : evidence.parts) {
    if (each.part.kind == ClusterPartKind::host) hosts.push_back(each.owner);
  }
  std::ranges::sort(hosts, natural_less);
  const auto place_of = [&](const Conviction& each) {
    const HostEnd& end = evidence.parts[each.part].part.ends.front();
    const bool ran_alone = evidence.runs[each.runs.front()].ends.size() == 1;
    const auto position = std::ranges::lower_bound(hosts, end.host, natural_less) - hosts.begin();
    return std::pair(end.device, ran_alone ? -1 : position);
  };
  std::vector<Conviction> given = std::exchange(inquest.convictions, {});
  std::ranges::stable_sort(given, {}, place_of);
  for (std::span<const Conviction> rest = given; !rest.empty();) {
    const auto last = std::ranges::adjacent_find(rest, [&](const auto& one, const auto& next) {
      const auto [device, position] = place_of(one);
      return position < 0 || place_of(next) != std::pair(device, position + 1);
    });
    const auto stretch = rest.first(last == rest.end() ? rest.size() : last - rest.begin() + 1);
    if (stretch.size() < fewest_on_a_leaf) {
      append(inquest.convictions, stretch);
    } else {
      inquest.convictions.push_back(joined(stretch, evidence));
    }
    rest = rest.subspan(stretch.size());
  }
}

}  // namespace gputopo::diagnose
