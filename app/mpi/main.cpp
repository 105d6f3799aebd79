#include <fmt/format.h>

#include "base/collections.hpp"
#include "base/text.hpp"
#include "console.hpp"
#include "gputopo/masks.hpp"
#include "world.hpp"

namespace gputopo::app {
namespace {

using Words = std::vector<std::string>;

int run_words(const Words& words) {
  return run_command_line("gputopo-mpi",
                          "gputopo-mpi looks at a whole job. Start it as you would your program.",
                          {
                              {"Check a job", {placement_command(), check_job_command()}},
                              {"Measure its links", {measure_ranks_command()}},
                          },
                          words);
}

// The number of ranks, by the word of each launcher around this process.
std::vector<int> launched_sizes() {
  const Environment environment = current_environment();
  std::vector<int> sizes;
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS",
                           "FLUX_JOB_SIZE", "PALS_LOCAL_SIZE", "LOCAL_WORLD_SIZE"}) {
    const auto found = environment.find(name);
    if (found != environment.end()) sizes.push_back(parse_int(found->second).value_or(1));
  }
  return sizes;
}

// A build or a shell's start-up file asks for these, perhaps inside a job.
bool writes_manual(const Words& words) {
  return words == Words{"help", "--man"} || (!words.empty() && words.front() == "completion");
}

bool only_asks_for_help(const Words& words) {
  return words.empty() || words.front() == "help" ||
         has(Words{"-h", "--help", "--version"}, words.back());
}

// Under another MPI's launcher each rank takes itself for the whole job, and would find no fault.
void check_launcher_matches(const std::vector<int>& sizes) {
  if (mpi::detail::size_of(MPI_COMM_WORLD) > 1 || sizes.empty() || has(sizes, 1)) return;
  throw Unavailable(fmt::format(
      "the launcher started {} ranks, but MPI sees one; use the launcher of {}, or srun --mpi",
      sizes.front(), mpi_library_name()));
}

// Ranks that parsed different words would wait for each other in different calls.
void check_same_words(const Words& words) {
  const std::string own = join(words, std::string(1, '\0'));
  const std::string first = broadcast_text(own);
  on_all_ranks([&] {
    if (own != first) throw InputError("its arguments differ from rank 0's; give all the same");
  });
}

int run_as_rank(const Words& words, const std::vector<int>& sizes) {
  if (world_rank() != 0) silence();
  try {
    check_launcher_matches(sizes);
    check_same_words(words);
  } catch (const Error& error) {
    tell(fmt::format("error: {}", error.what()));
    return dynamic_cast<const InputError*>(&error) ? 2 : 3;
  }
  return run_words(words);
}

}  // namespace
}  // namespace gputopo::app

// NOLINTNEXTLINE(bugprone-exception-escape): to terminate ends the job, where to return may hang it
int main(int argc, char** argv) {
  using namespace gputopo::app;
  const Words words(argv + 1, argv + argc);
  const std::vector<int> sizes = launched_sizes();
  // MPI often cannot start on a login node.
  if (writes_manual(words) || (sizes.empty() && only_asks_for_help(words))) return run_words(words);
  MPI_Init(&argc, &argv);
  int status = run_as_rank(words, sizes);
  // A launcher ends the job at the first rank that fails, so all wait until rank 0 has printed.
  MPI_Allreduce(MPI_IN_PLACE, &status, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
  MPI_Finalize();
  return status;
}
