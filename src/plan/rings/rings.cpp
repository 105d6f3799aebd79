#include "gputopo/rings.hpp"

#include <fmt/format.h>

#include <array>

#include "base/text.hpp"
#include "gputopo/error.hpp"
#include "plan/rings/hops.hpp"
#include "plan/rings/solver.hpp"

namespace gputopo {

std::string_view name_of(HopClass hops) {
  return std::array{"fabric", "multi-hop", "pcie"}.at(static_cast<int>(hops));
}

namespace {

RingSet rings_by(Rates rates, const Topology& topology, const std::vector<int>& gpus,
                 Detail detail = {}) {
  const Job job = job_of(topology, gpus);
  if (job.size() < 2) return {};
  std::int64_t steps = 0;
  auto posed = HopTable(topology, rates).pose(job, HopClass::pcie, steps, Closing::inside, detail);
  if (!posed) {
    throw Unavailable(fmt::format("no ring joins GPUs {}: they span hosts with no common fabric",
                                  range_list(sorted_unique(gpus))));
  }
  RingSet result{{}, posed->hop_class, posed->internal_peak, posed->internal_peak};
  if (posed->stops.size() == 1) {
    result.rings.push_back({sorted_unique(gpus)});
    return result;
  }
  RingSolver solver(posed->problem, posed->first);
  solver.solve();
  result.peak = std::min(solver.peak(), posed->internal_peak);
  result.bound = std::min(std::max(solver.bound(), solver.peak()), posed->internal_peak);
  result.indirect_hops = solver.indirect_hops();
  for (const Tour& tour : solver.tours()) result.rings.push_back(posed->ring_of(tour));
  std::ranges::sort(result.rings, {}, &Ring::gpus);
  return result;
}

}  // namespace

// Libraries fix one route for each pair, so the others are taken only for a gain.
RingSet best_rings(const Topology& topology, const std::vector<int>& gpus) {
  RingSet best = rings_by(Rates::peak, topology, gpus);
  if (std::ranges::all_of(best.rings, [](const Ring& ring) { return ring.ways.empty(); }))
    return best;
  RingSet plain = rings_by(Rates::peak, topology, gpus, {.equal_routes = false});
  if (above(*best.peak, *plain.peak) || above(plain.indirect_hops, best.indirect_hops)) return best;
  plain.bound = best.bound;
  return plain;
}

RingSet attained_rings(const Topology& topology, const std::vector<int>& gpus) {
  return rings_by(Rates::attained, topology, gpus);
}

}  // namespace gputopo
