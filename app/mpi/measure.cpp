#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <ctime>
#include <functional>

#include "base/collections.hpp"
#include "base/sizes.hpp"
#include "base/text.hpp"
#include "console.hpp"
#include "gputopo/limits.hpp"
#include "gputopo/version.hpp"
#include "job_rounds.hpp"
#include "network_flags.hpp"
#include "render/table.hpp"
#include "result_file.hpp"
#include "source.hpp"
#include "window_test.hpp"
#include "world.hpp"

namespace gputopo::app {
namespace {

// Rounds hold no matrix, so they have no limit on ranks.
void check_job(const std::vector<std::uint64_t>& sizes, bool in_rounds) {
  if (sizes.back() > 1U << 30) throw InputError("--sizes passes the limit of 1 GiB a message");
  const int ranks = mpi::detail::size_of(MPI_COMM_WORLD);
  if (ranks < 2) throw InputError("the job has 1 rank; start 2 or more with mpirun or srun");
  if (ranks > limits::gpus && !in_rounds) {
    throw InputError(fmt::format("the job has {} ranks; start at most {}, or add --rounds", ranks,
                                 limits::gpus));
  }
}

// Gives this rank's GPU, and writes its ids into `end`.
int claim_gpu(End& end) {
  const std::optional<int> ordinal = mpi::assign_gpu(MPI_COMM_WORLD);
  on_all_ranks([&] {
    if (!ordinal)
      throw Unavailable("no GPU is left for it; start a rank a GPU, or use --buffers host");
    require_gpu_aware_mpi();
    const VisibleGpu gpu = describe_visible_gpus().at(*ordinal);
    end.uuid = gpu.uuid ? gpu.uuid->str() : "";
    end.bus_id = gpu.bus_id;
  });
  return ordinal.value_or(0);
}

Measurement job_heading(const std::string& host, const std::string& buffers) {
  std::array<char, 32> date{};
  const std::time_t now = std::time(nullptr);
  std::strftime(date.data(), date.size(), "%FT%TZ", std::gmtime(&now));
  return {host,
          "gputopo-mpi measure",
          date.data(),
          {{"gputopo", std::string(version())}, {"MPI", mpi_library_name()}, {"buffers", buffers}}};
}

// Each rank's row travels in our own format. Only rank 0 gets the whole.
MeasuredMatrix gather_rows(const End& own, std::vector<Cell> cells, std::int64_t bytes) {
  MeasuredMatrix matrix{.name = "rank to rank",
                        .method = "mpi",
                        .bytes = bytes,
                        .row_kind = EndKind::rank,
                        .column_kind = EndKind::rank};
  MeasuredMatrix row = matrix;
  row.rows = {own};
  for (std::size_t rank = 0; rank < cells.size(); ++rank)
    row.columns.push_back({static_cast<int>(rank)});
  row.cells = {std::move(cells)};
  for (const std::string& text : gather_text(measurement_text({.matrices = {row}}))) {
    const MeasuredMatrix received = parse_measurement(text).matrices.front();
    matrix.rows.push_back(received.rows.front());
    matrix.cells.push_back(received.cells.front());
  }
  matrix.columns = matrix.rows;
  return matrix;
}

std::string rank_table(const MeasuredMatrix& matrix) {
  std::vector<TableRow> table{{"Rank", "Host"}};
  for (const End& end : matrix.rows) {
    table.front().push_back(std::to_string(end.index));
    table.push_back({std::to_string(end.index), end.host});
    for (const Cell& cell : matrix.cells[end.index]) {
      const std::string other(cell.outcome == Outcome::missing ? "-" : name_of(cell.outcome));
      table.back().push_back(cell.value ? fmt::format("{:.3g}", *cell.value) : other);
    }
  }
  return fmt::format("GB/s from row to column, {} a message\n{}",
                     format_size(matrix.bytes.value_or(0)), format_table(table));
}

// Where the results go. Only rank 0 has a file.
class Results {
 public:
  Results(const Arguments& arguments, Measurement heading)
      : path_(arguments.text("--output")), measurement_(std::move(heading)) {
    on_all_ranks([&] {
      if (world_rank() != 0 || !arguments.has("--output")) return;
      if (path_.empty()) throw InputError("cannot write ''; give -o another file");
      file_.emplace(path_, false);
    });
  }

  Measurement& measurement() { return measurement_; }

  // It saves after each step, so that a job that runs out of time keeps the earlier ones.
  void finish_step(bool last, const std::function<std::string()>& text) {
    on_all_ranks([&] {
      if (world_rank() != 0) return;
      if (path_ != "-") print(text());
      if (file_ && (file_->regular() || last)) file_->save(measurement_);
    });
  }

 private:
  std::string path_;
  std::optional<ResultFile> file_;
  Measurement measurement_;
};

void measure_every_pair(const RankTest& test, Results& results) {
  std::vector<MeasuredMatrix>& matrices = results.measurement().matrices;
  for (const std::uint64_t size : test.sizes) {
    const int bytes = static_cast<int>(size);
    matrices.push_back(
        gather_rows(test.own, measure_own_row(test.buffer, bytes, test.windows), bytes));
    results.finish_step(size == test.sizes.back(), [&] { return rank_table(matrices.back()); });
  }
}

void measure_in_rounds(const Arguments& arguments, const RankTest& test, Results& results) {
  const JobRounds rounds(arguments, test);
  append(results.measurement().notes, rounds.notes());
  if (rounds.count() == 0)
    results.finish_step(true, [] { return "Nothing is in doubt, so no pair ran.\n"; });
  for (int round = 0; round < rounds.count(); ++round) {
    const std::vector<HostRun> runs = rounds.run(round);
    append(results.measurement().runs, runs);
    results.finish_step(round + 1 == rounds.count(), [&] { return round_summary(round, runs); });
  }
}

int measure_ranks(const Arguments& arguments) {
  const auto sizes = parse_sizes(arguments.text("--sizes", "4MiB"));
  const auto windows = arguments.number("--windows");
  const bool on_gpu = arguments.choice("--buffers", {"host", "gpu"}) == 1;
  const bool in_rounds = arguments.has("--rounds") || arguments.has("--network") ||
                         arguments.has("--names") || arguments.has("--after");
  refuse_report_ending(arguments, "save the result as .json, and give that to report");
  check_job(sizes, in_rounds);
  End own{world_rank(), own_host_name()};
  // A result of several hosts goes by its file's name, lest a verdict seem to be about this host.
  const bool spread = mpi::detail::on_any_rank(MPI_COMM_WORLD, place_on_node().first_rank != 0);
  Results results(arguments, job_heading(spread ? "" : own.host, on_gpu ? "gpu" : "host"));
  const auto gpu = on_gpu ? std::optional(claim_gpu(own)) : std::nullopt;
  std::optional<MessageBuffer> buffer;
  on_all_ranks([&] { buffer.emplace(sizes.back(), gpu); });
  const RankTest test{own, buffer.value(), on_gpu, sizes, windows};
  if (in_rounds) {
    measure_in_rounds(arguments, test, results);
    return 0;
  }
  if (gpu && world_rank() == 0) {
    Messages warnings;
    if (Topology live = ops::live_or_empty(warnings); !live.gpus().empty())
      results.measurement().topology = live;
    warn_all(warnings);
  }
  measure_every_pair(test, results);
  return 0;
}

}  // namespace

Command measure_ranks_command() {
  return {
      "measure", "Measure the bandwidth between each pair of ranks, or between hosts in rounds",
      "mpirun -n 8 gputopo-mpi measure --buffers gpu -o ranks.json",
      with_network_flags(
          {{"-o,--output", "FILE", "Save the results, for 'gputopo check' or 'gputopo report'"},
           {"--sizes", "LIST", "Message sizes, such as 1M,4M or the sweep 1K:4M (default: 4MiB)"},
           offering({"--buffers", "WHERE", "host (the default), or gpu with a GPU-aware MPI"},
                    {"host", "gpu"}),
           {"--windows", "N", "Timed windows of 64 messages (default: as osu_bw)"},
           {"--rounds", "",
            "Test hosts in the rounds of 'gputopo pairs'; the flags below imply it"},
           {"--after", "FILE", "Test only what these results, or a folder of them, leave in doubt",
            true}}),
      measure_ranks};
}

}  // namespace gputopo::app
