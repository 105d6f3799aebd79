// The library's model under other constants, for bench_predictions.py to fit them.
//
// It prints the names of the constants on one line and their values on the next. Then it reads
//   job SOURCE NODES GPUS COLLECTIVE SIZE,SIZE,... [FAILED_PART...]   with `-` for all GPUs
//   try VALUE...   and answers on one line with the microseconds at every size of every job.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <iostream>
#include <limits>
#include <sstream>

#include "base/sizes.hpp"
#include "base/text.hpp"
#include "gputopo/ops/traffic.hpp"
#include "plan/predict/curves.hpp"

namespace {

using namespace gputopo;

constexpr auto constants = std::to_array<std::pair<const char*, double Tuning::*>>({
    {"launch", &Tuning::launch},
    {"fabric_hop", &Tuning::fabric_hop},
    {"pcie_hop", &Tuning::pcie_hop},
    {"nic_latency", &Tuning::nic_latency},
    {"network_step", &Tuning::network_step},
    {"peer_launch", &Tuning::peer_launch},
    {"remote_peer", &Tuning::remote_peer},
    {"ll_network_share", &Tuning::ll_network_share},
    {"direct_share", &Tuning::direct_share},
    {"ring_fill", &Tuning::ring_fill},
    {"chain_fill", &Tuning::chain_fill},
    {"tree_fill", &Tuning::tree_fill},
    {"ramp", &Tuning::ramp},
});

struct FittedLink {
  const char* name;
  const LinkGeneration* generation;
};

// The generations whose efficiency comes from the sweeps.
std::vector<FittedLink> fitted_links() {
  return {{"nvlink_1_2", &generation_of(LinkKind::nvlink, {.arch = "sm_70"})},
          {"xgmi_cdna_3", &generation_of(LinkKind::xgmi, {.arch = "gfx942"})}};
}

struct Sweep {
  ClusterCosts costs;
  Collective collective;
  std::vector<std::uint64_t> sizes;
};

Sweep read_job(std::istream& words) {
  ops::ExploreRequest request;
  std::string gpus, collective, sizes;
  words >> request.cluster.source.name >> request.cluster.nodes >> gpus >> collective >> sizes;
  for (const auto gpu : split(gpus, ',')) {
    if (const auto index = parse_int(gpu)) request.cluster.gpus.push_back(*index);
  }
  for (std::string part; words >> part;) request.cluster.without.push_back(part);
  const ops::Explored explored = ops::explore(request);
  return {cluster_costs(explored.cluster, explored.rings), parse_collective(collective),
          parse_sizes(sizes)};
}

// It takes the most loaded link to stay the same.
void set_efficiency(NodeCosts& costs, const LinkGeneration* generation, double efficiency) {
  for (TrafficCost* cost : {&costs.ring, &costs.inside, &costs.all_to_all, &costs.sendrecv}) {
    if (cost->limit == generation) cost->seconds *= generation->efficiency / efficiency;
  }
}

std::string try_constants(std::istream& words, std::vector<Sweep> sweeps) {
  Tuning tuning;
  for (const auto& constant : constants) words >> tuning.*constant.second;
  for (const FittedLink& link : fitted_links()) {
    double efficiency = 0;
    words >> efficiency;
    for (Sweep& sweep : sweeps) set_efficiency(sweep.costs.worst, link.generation, efficiency);
  }
  std::string times;
  for (const Sweep& sweep : sweeps) {
    const std::vector<Curve> curves = curves_of(sweep.costs, tuning);
    for (const std::uint64_t bytes : sweep.sizes) {
      double best = std::numeric_limits<double>::infinity();
      for (const Curve& curve : curves) {
        if (curve.collective == sweep.collective) best = std::min(best, curve.seconds(bytes));
      }
      times += fmt::format("{:.6g} ", best * 1e6);
    }
  }
  return times;
}

}  // namespace

int main() {
  std::string names, values;
  const auto list = [&](const char* name, double value) {
    names += fmt::format("{} ", name);
    values += fmt::format("{} ", value);
  };
  for (const auto& constant : constants) list(constant.first, Tuning{}.*constant.second);
  for (const FittedLink& link : fitted_links()) list(link.name, link.generation->efficiency);
  std::cout << names << '\n' << values << '\n' << std::flush;

  std::vector<Sweep> sweeps;
  for (std::string line, verb; std::getline(std::cin, line);) {
    std::istringstream words(line);
    words >> verb;
    if (verb == "job") sweeps.push_back(read_job(words));
    if (verb == "try") std::cout << try_constants(words, sweeps) << '\n' << std::flush;
  }
}
