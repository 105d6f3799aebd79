#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "diagnose/findings.hpp"

/// Finds the fewest parts that explain the bad trials, be they copies in a node or runs between
/// hosts. Trials go by their positions.
namespace gputopo::diagnose {

enum class SuspectKind {
  // Wires, which bound every trial that crosses them.
  slot,
  fabric_port,
  link,
  uplink,
  socket,
  pair,
  cut,
  // Parts that are at fault if most of their trials are bad.
  endpoint,
  node,
  host,
  device,
  switch_uplinks,
  switches,
};

struct Suspect : Blame {
  SuspectKind kind = SuspectKind::node;
};

struct Trial {
  bool bad = false;
  double speed = 0;
};

/// A part that the good trials do not clear.
struct Candidate {
  int id = 0;                 ///< From Lineup::add.
  std::vector<int> explains;  ///< Its bad trials, in order.
  int users = 0;
};

struct Pick {
  int id = 0;
  std::vector<int> explains;    ///< Those that no earlier pick does.
  std::vector<int> lookalikes;  ///< Wires that these trials cannot tell from it.
};

class Lineup {
 public:
  explicit Lineup(std::vector<Trial> trials) : trials_(std::move(trials)) {}

  /// Gives the same id for the same kind and key.
  int add(const Suspect& part);
  const Suspect& part(int id) const { return parts_[id].suspect; }

  /// A good trial clears the part only of the bad ones in its own `group`, such as a direction.
  void use(int id, int trial, int group) { parts_[id].uses[group].push_back(trial); }
  /// The part explains this trial, whatever the others show.
  void charge(int id, int trial) { parts_[id].charged.push_back(trial); }

  std::vector<Candidate> uncleared() const;
  /// A greedy set cover of their bad trials.
  std::vector<Pick> cover(std::vector<Candidate> candidates) const;

 private:
  struct Entry {
    Suspect suspect;
    std::map<int, std::vector<int>> uses;
    std::vector<int> charged;
  };

  bool is_cleared(SuspectKind kind, const std::vector<int>& uses) const;

  std::vector<Trial> trials_;
  std::vector<Entry> parts_;
  std::map<std::pair<SuspectKind, std::string>, int> ids_;
};

}  // namespace gputopo::diagnose
