// Gathers a block from every GPU onto the first, through the relays that gputopo plans.
//
// It uses no GPU: each MPI rank stands for one, and its host memory for that GPU's. On real GPUs,
// each send below is a peer copy such as cudaMemcpyPeerAsync.
//
//   mpirun -n 8 relay_gather dgx1-v100

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <gputopo/load.hpp>
#include <gputopo/mpi.hpp>
#include <gputopo/routing.hpp>
#include <numeric>
#include <string>
#include <vector>

namespace {

constexpr int block_words = 1 << 17;
using Block = std::vector<std::uint64_t>;

struct Gather {
  std::vector<int> gpus;  // Rank r stands for gpus[r], and rank 0 gathers.
  gputopo::RelayTable relays;

  int rank_of(int gpu) const { return std::find(gpus.begin(), gpus.end(), gpu) - gpus.begin(); }

  // The ranks that a sender's block visits, itself first.
  std::vector<int> path_from(int sender) const {
    std::vector<int> path{sender};
    for (const int relay : relays.at({gpus[sender], gpus[0]})) path.push_back(rank_of(relay));
    path.push_back(0);
    return path;
  }
};

Gather plan_gather(const std::string& source, int ranks) {
  const gputopo::Topology topology = gputopo::load_topology(source);
  std::vector<int> gpus = topology.gpu_indices();
  if (ranks < 2 || ranks > std::ssize(gpus)) {
    throw gputopo::InputError("start one rank a GPU, and at least 2; " + source + " has " +
                              std::to_string(gpus.size()) + " GPUs");
  }
  gpus.resize(ranks);
  gputopo::Traffic traffic;
  for (int sender = 1; sender < ranks; ++sender) {
    traffic.push_back({gpus[sender], gpus[0], block_words * sizeof(Block::value_type)});
  }
  return {gpus, gputopo::relay_table(gputopo::plan_routes(topology, gpus, traffic))};
}

// No word of any block is 0 or like another, so a lost or misplaced block shows.
Block block_of(int sender) {
  Block block(block_words);
  std::iota(block.begin(), block.end(), static_cast<std::uint64_t>(sender) << 32);
  return block;
}

// Does this rank's part in moving one block. All ranks take the blocks in one order, so blocking
// calls cannot deadlock.
Block pass_along(const std::vector<int>& path, int rank) {
  const auto here = std::find(path.begin(), path.end(), rank);
  if (here == path.end()) return {};
  Block block = here == path.begin() ? block_of(rank) : Block(block_words);
  if (here != path.begin()) {
    MPI_Recv(block.data(), block_words, MPI_UINT64_T, here[-1], path[0], MPI_COMM_WORLD,
             MPI_STATUS_IGNORE);
  }
  if (here + 1 != path.end()) {
    MPI_Send(block.data(), block_words, MPI_UINT64_T, here[1], path[0], MPI_COMM_WORLD);
  }
  return block;
}

bool run_gather(const Gather& gather, int rank) {
  if (rank == 0) std::puts("MPI ranks stand for the GPUs, and host memory for theirs.");
  bool all_intact = true;
  for (int sender = 1; sender < std::ssize(gather.gpus); ++sender) {
    const std::vector<int> path = gather.path_from(sender);
    const Block block = pass_along(path, rank);
    if (rank != 0) continue;
    const bool intact = block == block_of(sender);
    all_intact = all_intact && intact;
    for (const int stop : path) std::printf(stop == sender ? "GPU %d" : " > %d", gather.gpus[stop]);
    std::printf(": %zu bytes %s\n", block.size() * sizeof block[0], intact ? "intact" : "WRONG");
  }
  return all_intact;
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0, ranks = 0, status = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  try {
    Gather gather;
    gputopo::mpi::together(MPI_COMM_WORLD, [&] {
      if (argc != 2) throw gputopo::InputError("name one machine or file, such as dgx1-v100");
      gather = plan_gather(argv[1], ranks);
    });
    status = run_gather(gather, rank) ? 0 : 1;
  } catch (const std::exception& error) {
    if (rank == 0) std::fprintf(stderr, "relay_gather: %s\n", error.what());
    status = 2;
  }
  MPI_Finalize();
  return status;
}
