// Each rank takes a GPU that no other rank has, whatever masks the launcher gave it.
//
//   mpirun -n 8 own_gpu

#include <cstdio>
#include <gputopo/mpi.hpp>
#include <optional>
#include <vector>

namespace {

void take_own_gpu(int rank) {
  // `rank % count` goes wrong where ranks see different GPUs, or the same ones in another order.
  const std::optional<int> device = gputopo::mpi::assign_gpu(MPI_COMM_WORLD);
  if (!device) {
    std::printf("rank %d: no GPU is left\n", rank);
    return;
  }
  // Your program calls cudaSetDevice(*device) or hipSetDevice(*device) here.
  const std::vector<gputopo::GpuUuid> visible = gputopo::visible_gpus();
  std::printf("rank %d: device %d, %s\n", rank, *device, visible.at(*device).str().c_str());
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0, status = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  try {
    take_own_gpu(rank);
  } catch (const std::exception& error) {
    // assign_gpu throws on all ranks or on none, so no rank is left waiting.
    if (rank == 0) std::fprintf(stderr, "own_gpu: %s\n", error.what());
    status = 1;
  }
  MPI_Finalize();
  return status;
}
