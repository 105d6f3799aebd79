#pragma once

#include <map>
#include <string>
#include <unordered_map>

#include "plan/rings/solver.hpp"
#include "plan/select/flaw_table.hpp"
#include "plan/select/pair_judges.hpp"
#include "plan/select/pair_table.hpp"

namespace gputopo {

/// Fills in the weights and twins for a search by rings in the classes up to `last`. Leaving PCIe
/// out makes many more GPUs twins.
void prepare_ring_search(const Topology& topology, const PairTable& pairs, const FlawTable& flaws,
                         HopClass last, SearchSpace& space);

/// A group's score is the rate that its rings should attain, less the toll of its flaws.
class RingJudge : public Judge {
 public:
  RingJudge(const Topology& topology, const PairTable& pairs, const FlawTable& flaws,
            const SearchSpace& space, HopClass last);

  Merit ceiling(const Pick& pick, const std::vector<char>& taken) override;
  Merit rate(const std::vector<int>& group, const Merit& ceiling, const Bar& bar) override;

  /// The best that some group might still be worth, beyond what `rate` gave for it.
  const std::optional<Merit>& open() const { return open_; }
  /// By candidate: the most that rings on the fabric can send through it, or 0 if it is on none.
  const std::vector<double>& ports() const { return ports_; }

 private:
  struct Rating {
    Merit merit;
    bool exact = false;
  };

  double best_port_left(const Pick& pick, const std::vector<char>& taken);
  double fabric_ceiling(const Pick& pick, const std::vector<char>& taken);
  Merit pcie_ceiling(const Pick& pick) const;
  Rating solve(const std::vector<int>& group, double mean, const Bar& bar);
  void leave_open(const Merit& merit);

  const Topology& topology_;
  const PairTable& pairs_;
  const FlawTable& flaws_;
  const SearchSpace& space_;
  HopClass last_;
  MeanJudge mean_;
  HopTable hops_;
  std::vector<double> rates_;  // by link: the most that any candidate attains on it
  std::vector<double> ports_;
  std::vector<double> all_links_;  // by candidate: the rates of every link that leaves it
  bool no_fabric_ = true;
  std::vector<char> reach_;  // scratch, by part
  std::vector<double> offers_;
  std::map<std::vector<int>, Rating> ratings_;           // kept only where groups recur
  std::unordered_map<std::string, RingSolver> solvers_;  // shared by groups that are wired alike
  std::optional<Merit> open_;
};

}  // namespace gputopo
