#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "gputopo/network.hpp"

/// A network as the plain tree that schedulers and pictures take: a branch for each domain.
namespace gputopo {

struct Branch {
  std::string name;                ///< Unique in the tree, and legal in Slurm and in a label.
  const Domain* domain = nullptr;  ///< Null for a root, and for the hosts of unknown place.
  int tier = 0;                    ///< From 0. A root is one above the widest.
  std::vector<int> children;
  std::vector<std::string> hosts;  ///< Only in tier 0.
};

struct DomainTree {
  std::vector<Branch> branches;  ///< By tier, with the children of one parent together.
  std::vector<int> tops;         ///< Those with no parent.
  int tiers = 1;                 ///< Of domains, so without the roots.
  int islands = 1;               ///< Parts that no switches join.
  Messages warnings;
};

struct HostSpelling {
  std::string_view program;
  /// A host's name there. It is empty if the program can have no such host.
  std::string (*spell)(std::string_view name);
};

/// It points into the network. Throws InputError if no host is left.
DomainTree domain_tree(const Network& network, const HostSpelling& spelling);

}  // namespace gputopo
