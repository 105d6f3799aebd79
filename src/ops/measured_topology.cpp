#include "gputopo/measured_topology.hpp"

#include <fmt/format.h>

#include <map>

#include "gputopo/check.hpp"
#include "plan/measured/fitted_topology.hpp"

namespace gputopo {
namespace {

// Each pair keeps one flaw, in the first words that were found for it.
class FlawList {
 public:
  explicit FlawList(const Topology& fitted) : fitted_(fitted), flaws_(fitted.description().flaws) {
    for (std::size_t at = 0; at < flaws_.size(); ++at) of_pair_[{flaws_[at].a, flaws_[at].b}] = at;
  }

  // A finding that blames no pair and no GPU holds for every GPU.
  void add(const Finding& failed) {
    const std::string evidence = failed.message;
    for (const auto& [a, b] : failed.pairs) {
      const auto [entry, is_new] = of_pair_.try_emplace({a, b}, flaws_.size());
      if (is_new) {
        flaws_.push_back({.a = a,
                          .b = b,
                          .description = fmt::format("between GPUs {} and {}, the check fails: {}",
                                                     a, b, evidence)});
      }
      flaws_[entry->second].kind = FlawKind::faulty_pair;
    }
    if (!failed.pairs.empty()) return;
    for (const int gpu : failed.gpus.empty() ? fitted_.gpu_indices() : failed.gpus) {
      flaws_.push_back({FlawKind::faulty_gpu, gpu, gpu, evidence});
    }
  }

  std::vector<MeasuredFlaw> take() { return std::move(flaws_); }

 private:
  const Topology& fitted_;
  std::vector<MeasuredFlaw> flaws_;
  std::map<std::pair<int, int>, std::size_t> of_pair_;
};

}  // namespace

Topology measured_topology(const Measurement& measurement, const std::optional<Topology>& machine,
                           Objective objective) {
  const Topology fitted = fitted_topology(measurement, machine, objective);
  FlawList flaws(fitted);
  for (const Finding& finding : check_measurement(measurement, {machine})) {
    if (finding.status == Status::fail) flaws.add(finding);
  }
  return fitted.with_flaws(flaws.take());
}

}  // namespace gputopo
