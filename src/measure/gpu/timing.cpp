#include "measure/gpu/timing.hpp"

#include <atomic>
#include <chrono>
#include <cmath>
#include <future>

namespace gputopo {
namespace {

constexpr double sample_seconds = 0.01;
constexpr int fewest_timed_copies = 2;
// Few enough for a stream to take them all while it is held.
constexpr int most_timed_copies = 32;
constexpr int most_reverse_copies = 128;
// Untimed, at the head of each sample, while the other direction starts.
constexpr int lead_copies = 2;
constexpr auto gate_patience = std::chrono::milliseconds(500);

/// Holds streams until all of a sample is queued. A driver may make the host wait for a held
/// stream, say while another thread allocates, so the gate also opens by itself after a while.
class StreamGate {
 public:
  explicit StreamGate(std::uint32_t& flag) {
    std::atomic_ref(flag).store(0);
    in_time_ = std::async(std::launch::async, [&flag, asked = asked_.get_future()] {
      const bool in_time = asked.wait_for(gate_patience) == std::future_status::ready;
      std::atomic_ref(flag).store(1);
      return in_time;
    });
  }

  ~StreamGate() {
    if (in_time_.valid()) open();
  }

  /// Whether it was still shut.
  bool open() {
    asked_.set_value();
    return in_time_.get();
  }

 private:
  std::promise<void> asked_;
  std::future<bool> in_time_;
};

struct SamplePlan {
  int timed = 0;
  int reverse = 0;
};

// The first copy pays for whatever the driver sets up lazily.
double rough_seconds(const GpuTransfer& transfer) {
  transfer.queue_copies(1);
  transfer.wait();
  transfer.queue_timed_copies(1);
  transfer.wait();
  return std::max(transfer.seconds(), 1e-7);
}

int copies_within(double count, int fewest, int most) {
  return static_cast<int>(std::clamp<double>(std::ceil(count), fewest, most));
}

// The reverse copies are to last twice as long, in case the two directions share unevenly.
SamplePlan plan_samples(const GpuTransfer& forward, const GpuTransfer* reverse) {
  const double one = rough_seconds(forward);
  SamplePlan plan{copies_within(sample_seconds / one, fewest_timed_copies, most_timed_copies)};
  if (reverse) {
    const double span = (lead_copies + plan.timed) * one;
    plan.reverse = copies_within(2 * span / rough_seconds(*reverse), 1, most_reverse_copies);
  }
  return plan;
}

// Says whether a gate held until all was queued.
bool run_sample(const GpuTransfer& forward, const GpuTransfer* reverse, SamplePlan plan,
                std::uint32_t* flag) {
  std::optional<StreamGate> gate;
  if (flag) {
    gate.emplace(*flag);
    forward.queue_gate(flag);
    if (reverse) reverse->queue_gate(flag);
  }
  if (reverse) reverse->queue_copies(plan.reverse);
  forward.queue_copies(lead_copies);
  forward.queue_timed_copies(plan.timed);
  const bool held = gate && gate->open();
  forward.wait();
  if (reverse) reverse->wait();
  return held;
}

}  // namespace

GpuTiming time_transfer(const GpuTransfer& forward, const GpuTransfer* reverse, int samples,
                        std::uint32_t* flag) {
  const SamplePlan plan = plan_samples(forward, reverse);
  run_sample(forward, reverse, plan, nullptr);
  GpuTiming timing;
  int lapses = 0;
  while (std::ssize(timing.seconds) < samples) {
    if (!run_sample(forward, reverse, plan, flag) && flag) {
      // Once may be another thread's doing. Twice, these copies cannot be queued behind a gate.
      if (++lapses == 2) flag = nullptr;
      continue;
    }
    const double seconds = forward.seconds();
    if (!(seconds > 0)) throw Unavailable("the GPU's timer did not advance during the copies");
    timing.seconds.push_back(seconds / plan.timed);
  }
  timing.gated = flag != nullptr;
  return timing;
}

}  // namespace gputopo
