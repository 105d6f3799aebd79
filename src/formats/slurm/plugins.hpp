#pragma once

#include <string>
#include <vector>

#include "gputopo/network.hpp"

/// What Slurm's tree and block plugins make of their entries, in whichever file those stand.
namespace gputopo {

/// A switch or a block.
struct SlurmEntry {
  std::string name;
  std::string nodes, children;  ///< Hostlists.
  int line = 0;                 ///< 0 if unknown.
};

Cabling slurm_tree(const std::vector<SlurmEntry>& switches);
/// The first size is that of one block. Each later one groups neighbouring blocks.
Cabling slurm_blocks(const std::vector<SlurmEntry>& blocks, const std::vector<int>& sizes);

/// Throws InputError unless it is a whole number from 1.
int parse_block_size(std::string_view text);

}  // namespace gputopo
