#include "window_test.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <thread>

#include "world.hpp"

namespace gputopo::app {
namespace {

constexpr int window_messages = 64;
constexpr int data_tag = 1;
constexpr int reply_tag = 2;

struct Windows {
  int warm_up = 0;
  int timed = 0;
};

// osu_bw's counts. It stops at 4 MiB, so larger messages get fewer windows.
Windows windows_for(int bytes, std::optional<int> asked) {
  if (bytes <= 8192) return {10, asked.value_or(100)};
  const int fitting = std::clamp((80 << 20) / bytes, 3, 20);
  return {fitting < 20 ? 1 : 2, asked.value_or(fitting)};
}

// MPI_Barrier spins, and would take cores and memory bandwidth from the pair being timed.
void sleep_until_all_arrive() {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  std::chrono::microseconds pause{50};
  for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), done == 0;) {
    std::this_thread::sleep_for(pause);
    pause = std::min(pause * 5 / 4, std::chrono::microseconds{5000});
  }
}

// A rank that fails alone must still take part, or its partner would wait for ever.
template <typename Step>
Outcome outcome_of(Step step) {
  try {
    return step() ? Outcome::measured : Outcome::wrong_bytes;
  } catch (const Unavailable&) {
    return Outcome::failed;
  }
}

Outcome prepare(MessageBuffer& buffer, int bytes, unsigned seed) {
  return outcome_of([&] {
    buffer.fill(bytes, seed);
    return true;
  });
}

void reply(int to, Outcome outcome) {
  const int code = static_cast<int>(outcome);
  MPI_Send(&code, 1, MPI_INT, to, reply_tag, MPI_COMM_WORLD);
}

Outcome await_reply(int from) {
  int code = 0;
  MPI_Recv(&code, 1, MPI_INT, from, reply_tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return static_cast<Outcome>(code);
}

Cell send_windows(MessageBuffer& buffer, int bytes, Windows windows, int to) {
  const Outcome prepared = prepare(buffer, bytes, world_rank());
  std::array<MPI_Request, window_messages> requests{};
  std::vector<double> rates;
  for (int window = -windows.warm_up; window < windows.timed; ++window) {
    const double start = MPI_Wtime();
    for (MPI_Request& request : requests) {
      MPI_Isend(buffer.data(), bytes, MPI_BYTE, to, data_tag, MPI_COMM_WORLD, &request);
    }
    MPI_Waitall(window_messages, requests.data(), MPI_STATUSES_IGNORE);
    await_reply(to);
    const double seconds = std::max(MPI_Wtime() - start, MPI_Wtick());
    if (window >= 0) rates.push_back(1e-9 * bytes * window_messages / seconds);
  }
  const Outcome received = await_reply(to);
  if (prepared != Outcome::measured) return {prepared};
  if (received != Outcome::measured) return {received};
  std::ranges::sort(rates);
  const double median = (rates[(rates.size() - 1) / 2] + rates[rates.size() / 2]) / 2;
  return {Outcome::measured, median, rates.front(), rates.back()};
}

void receive_windows(MessageBuffer& buffer, int bytes, Windows windows, int from) {
  const Outcome prepared = prepare(buffer, bytes, from + 1);  // unlike the sender's in every byte
  std::array<MPI_Request, window_messages> requests{};
  for (int window = -windows.warm_up; window < windows.timed; ++window) {
    for (MPI_Request& request : requests) {
      MPI_Irecv(buffer.data(), bytes, MPI_BYTE, from, data_tag, MPI_COMM_WORLD, &request);
    }
    MPI_Waitall(window_messages, requests.data(), MPI_STATUSES_IGNORE);
    reply(from, prepared);
  }
  const Outcome arrived = outcome_of([&] { return buffer.holds(bytes, from); });
  reply(from, prepared == Outcome::measured ? arrived : prepared);
}

}  // namespace

std::vector<Cell> measure_own_row(MessageBuffer& buffer, int bytes, std::optional<int> windows) {
  const int ranks = mpi::detail::size_of(MPI_COMM_WORLD);
  const Windows counts = windows_for(bytes, windows);
  std::vector<Cell> row(ranks);
  for (int from = 0; from < ranks; ++from) {
    for (int to = 0; to < ranks; ++to) {
      if (from == to) continue;
      if (from == world_rank()) row[to] = send_windows(buffer, bytes, counts, to);
      if (to == world_rank()) receive_windows(buffer, bytes, counts, from);
      sleep_until_all_arrive();
    }
  }
  return row;
}

Cell measure_meeting(MessageBuffer& buffer, int bytes, std::optional<int> windows,
                     Meeting meeting) {
  const Windows counts = windows_for(bytes, windows);
  Cell sent;
  for (const bool sends : {meeting.sends_first, !meeting.sends_first}) {
    MPI_Barrier(MPI_COMM_WORLD);  // sleepers wake at different times, and must start together
    if (meeting.partner >= 0 && sends) sent = send_windows(buffer, bytes, counts, meeting.partner);
    if (meeting.partner >= 0 && !sends) receive_windows(buffer, bytes, counts, meeting.partner);
    sleep_until_all_arrive();
  }
  return sent;
}

}  // namespace gputopo::app
