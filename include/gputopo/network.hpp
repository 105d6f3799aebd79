#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "gputopo/message.hpp"

/// The switches between nodes. Hosts, ports, switches and cables go by their positions in Cabling.
namespace gputopo {

enum class HostRole {
  compute,
  service,   ///< For management or storage.
  cordoned,  ///< Its scheduler starts no job on it.
};
std::string_view name_of(HostRole role);

struct NetworkHost {
  std::string name;
  HostRole role =
      HostRole::compute;  ///< Network finds the service hosts that the source does not mark.
};

struct NetworkSwitch {
  std::string name;
  std::uint64_t guid = 0;  ///< 0 if unknown.
  bool listed = true;  ///< Else only other switches' ports name it, and it may have more cables.
};

struct CableRate {
  std::string name;            ///< As the source spells it, such as `4xHDR`.
  std::optional<double> gbps;  ///< Of data, in one direction.
};

/// A host's port, with its cable to a switch.
struct HostPort {
  std::optional<int> host;  ///< Nothing if the source does not tell whose it is.
  int leaf = 0;             ///< That switch.
  int leaf_port = 0;
  std::string device;  ///< Such as `mlx5_4` or `HCA-5`. It may be empty.
  int number = 1;      ///< On its card.
  std::uint64_t guid = 0;
  CableRate rate;
};

/// Between two switches. Where the cables are not real, `a` is the child of `b`.
struct Cable {
  int a = 0;
  int b = 0;
  int a_port = 0;
  int b_port = 0;
  CableRate rate;
};

/// What a source says, gaps included.
struct Cabling {
  std::string name;
  std::vector<NetworkHost> hosts;  ///< One with no port is of unknown place.
  std::vector<NetworkSwitch> switches;
  std::vector<HostPort> ports;
  std::vector<Cable> cables;
  /// Ports and cables are real ones. Else they only say what is below what, as a scheduler does.
  bool physical = false;
  bool open_top = false;     ///< Switches that the source does not list join its highest ones.
  bool roles_known = false;  ///< Else a name such as `login1` marks a service host.
  Messages notes;

  int unnamed_ports() const;
};

/// Hosts that are equally near to each other.
struct Domain {
  std::string name;        ///< Unique in its tier.
  std::vector<int> hosts;  ///< In order of name. Service hosts too, where they share its switches.
  std::vector<int> switches;  ///< Those that its narrower domains lack.
  std::optional<int> parent;  ///< Its domain in the next tier.
  std::vector<int> uplinks;   ///< The cables by which its traffic reaches other domains.
  /// The GB/s that can enter its switches from below, and that its uplinks carry.
  std::optional<double> below, above;

  std::optional<double> oversubscription() const;
};

/// Its domains are in the order of their first hosts, with those of one parent together.
using Tier = std::vector<Domain>;

/// Cabling with its tiers, domains and rails. It is immutable, and cheap to copy.
class Network {
 public:
  /// Throws InputError for a cycle of parents, a position out of range, or a network with nothing
  /// on it.
  explicit Network(Cabling cabling);

  const Cabling& cabling() const;
  /// From the narrowest. The whole network is not one of them.
  std::span<const Tier> tiers() const;
  /// The first tier, or with no tiers one domain of all the hosts that have a place.
  const Tier& narrowest() const;

  /// By its name, or else by that name in any letter case and without its DNS domain.
  std::optional<int> find_host(std::string_view name) const;
  /// Nothing for a host of unknown place. Tier 0 is `narrowest`.
  std::optional<int> domain_of(int host, int tier = 0) const;
  /// Nothing for a switch above that tier, or outside all its domains.
  std::optional<int> domain_of_switch(int position, int tier = 0) const;
  /// 1 for a leaf of compute hosts, 2 for a switch above those, and so on. 0 if none reaches it.
  int level_of(int position) const;
  /// Whether switches join the two hosts, as far as the source tells.
  bool joins(int host, int other) const;

  /// In order of device name.
  std::span<const int> ports_of(int host) const;
  /// The ports of a compute host that lacks none. Nothing unless the cabling is physical.
  std::optional<int> usual_ports() const;
  /// Which of those a port is, from 0, by its device's name.
  std::optional<int> slot_of(int port) const;
  /// The leaves that such a host is on. Each is on a rail of its own.
  std::optional<int> rails() const;
  std::optional<int> rail_of(int leaf) const;

  struct Data;

 private:
  std::shared_ptr<const Data> data_;
};

struct NetworkOptions {
  /// A file that names hosts by the GUIDs of their cards, for `ibnetdiscover`.
  std::string names;
};

/// Loads a file, or `-`. The format is told from the content. Throws InputError.
Network load_network(const std::string& source, const NetworkOptions& options = {});
Network parse_network(std::string_view content, const std::string& name,
                      const NetworkOptions& options = {});

}  // namespace gputopo
