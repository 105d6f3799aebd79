// The parts of a node that each sample passes through.
#include <fmt/format.h>

#include "base/collections.hpp"
#include "base/text.hpp"
#include "diagnose/measured/samples.hpp"

namespace gputopo::diagnose {
namespace {

// By part.
using GpusUnder = std::vector<std::vector<int>>;

GpusUnder gpus_under(const Topology& topology) {
  GpusUnder gpus(topology.parts().size());
  for (const Gpu& gpu : topology.gpus()) {
    for (std::optional<PartId> at = gpu.part; at; at = topology.part(*at).parent) {
      gpus[*at].push_back(gpu.index);
    }
  }
  return gpus;
}

Suspect link_suspect(const Topology& topology, const GpusUnder& under, const Link& link) {
  const Part& a = topology.part(link.a);
  const Part& b = topology.part(link.b);
  const auto& below_a = under[link.a];
  const auto& below_b = under[link.b];
  const bool gpu_a = a.kind == PartKind::gpu && !below_a.empty();
  const bool gpu_b = b.kind == PartKind::gpu && !below_b.empty();
  if (gpu_a && gpu_b) return {blame_pair("link", below_a[0], below_b[0]), SuspectKind::link};
  if (gpu_a || gpu_b) {
    const auto& gpus = gpu_a ? below_a : below_b;
    const bool to_switch = (gpu_a ? b : a).kind == PartKind::fabric_switch;
    return {{blame_gpu(gpus[0]).key, "GPU " + range_list(gpus), gpus},
            to_switch ? SuspectKind::fabric_port : SuspectKind::slot};
  }
  if (link.kind == LinkKind::pcie) {
    return {{"uplink" + range_list(below_b),
             fmt::format("the PCIe uplink of GPU{} {}", below_b.size() > 1 ? "s" : "",
                         range_list(below_b)),
             below_b},
            SuspectKind::uplink};
  }
  const int first = a.numa.value_or(link.a);
  const int second = b.numa.value_or(link.b);
  return {{fmt::format("numa{}-{}", first, second),
           fmt::format("the link between NUMA {} and {}", first, second)},
          SuspectKind::socket};
}

Suspect endpoint_suspect(const Blame& end) { return {end, SuspectKind::endpoint}; }

// It explains only itself, so every bad sample has a culprit.
Suspect own_suspect(const Sample& sample) {
  if (sample.local || sample.with_host()) {
    const Endpoint& end = sample.from->key.empty() ? *sample.to : *sample.from;
    if (!end.key.empty()) return endpoint_suspect(end);
    return {{"host", "host memory"}, SuspectKind::socket};
  }
  if (const auto from = sample.from->gpu(), to = sample.to->gpu(); from && to) {
    return {blame_pair("pair", *from, *to), SuspectKind::pair};
  }
  const bool ordered = sample.from->key < sample.to->key;
  const Endpoint& a = ordered ? *sample.from : *sample.to;
  const Endpoint& b = ordered ? *sample.to : *sample.from;
  return {{a.key + "-" + b.key, fmt::format("{} with {}", a.name, b.name)}, SuspectKind::pair};
}

Suspect on_node(Suspect part, const std::string& node) {
  part.key += "@" + printable(node);
  part.name += " of " + printable(node);
  return part;
}

// A part's samples are grouped by matrix, direction and whether they are on the fabric.
void line_up(const Sample& sample, int trial, int matrix, const std::vector<Suspect>& links,
             Lineup& lineup) {
  const auto use = [&](const Suspect& part, bool forward) {
    const bool on_fabric = part.kind == SuspectKind::endpoint && sample.on_fabric();
    lineup.use(lineup.add(part), trial, 4 * matrix + (forward ? 2 : 0) + (on_fabric ? 1 : 0));
  };
  if (sample.is_bad()) lineup.charge(lineup.add(own_suspect(sample)), trial);
  if (sample.local) return;
  if (!sample.from->key.empty()) use(endpoint_suspect(*sample.from), true);
  if (!sample.to->key.empty()) use(endpoint_suspect(*sample.to), false);
  // What is slower than its like has a cause of its own, even on a node that is slow throughout.
  if (!sample.is_bad() || sample.basis == Basis::route)
    use({{"node", "the whole node"}, SuspectKind::node}, true);
  if (!sample.path) return;
  for (const Step step : sample.path->route.steps) {
    if (sample.node.empty()) {
      use(links[step.link], step.forward);
    } else {
      use(on_node(links[step.link], sample.node), step.forward);
    }
  }
}

Lineup lineup_of(const std::vector<Sample>& samples, const Topology* topology) {
  std::vector<Suspect> links;
  if (topology) {
    const GpusUnder under = gpus_under(*topology);
    for (const Link& link : topology->links())
      links.push_back(link_suspect(*topology, under, link));
  }
  std::vector<Trial> trials;
  trials.reserve(samples.size());
  for (const Sample& sample : samples) trials.push_back({sample.is_bad(), sample.speed});
  Lineup lineup(std::move(trials));
  for (int at = 0, matrix = 0; at < count_of(samples); ++at) {
    if (at > 0 && samples[at].matrix != samples[at - 1].matrix) ++matrix;
    if (samples[at].status != Status::unchecked) line_up(samples[at], at, matrix, links, lineup);
  }
  return lineup;
}

}  // namespace

std::vector<Culprit> find_culprits(const std::vector<Sample>& samples, const Topology* topology) {
  if (std::ranges::none_of(samples, &Sample::is_bad)) return {};
  const Lineup lineup = lineup_of(samples, topology);
  std::vector<Culprit> culprits;
  for (const Pick& pick : lineup.cover(lineup.uncleared())) {
    Culprit& culprit = culprits.emplace_back(Culprit{lineup.part(pick.id)});
    for (const int trial : pick.explains) culprit.samples.push_back(&samples[trial]);
    for (const int other : pick.lookalikes) culprit.lookalikes.push_back(lineup.part(other));
  }
  return with_cuts_joined(std::move(culprits));
}

}  // namespace gputopo::diagnose
