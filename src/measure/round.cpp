#include "measure/round.hpp"

#include <chrono>
#include <future>
#include <thread>

namespace gputopo {
namespace {

constexpr std::chrono::duration<double> tick{0.02};
constexpr double seconds_after_stop = 1;

/// One test on a thread, which is left behind if the test has not returned.
class RunningTest {
 public:
  RunningTest(const std::shared_ptr<Backend>& backend, const CopyTest& test) {
    std::promise<CopyResult> promise;
    result_ = promise.get_future().share();
    thread_ = std::thread([backend, test, promise = std::move(promise)]() mutable {
      try {
        promise.set_value(backend->run(test));
      } catch (const std::exception& error) {
        promise.set_value({.detail = error.what()});
      }
    });
  }
  RunningTest(const RunningTest&) = delete;
  RunningTest& operator=(const RunningTest&) = delete;
  ~RunningTest() { ends_within({}) ? thread_.join() : thread_.detach(); }

  bool ends_within(std::chrono::duration<double> time) const {
    return result_.wait_for(time) == std::future_status::ready;
  }
  std::optional<CopyResult> result() const {
    return ends_within({}) ? std::optional(result_.get()) : std::nullopt;
  }

 private:
  std::shared_future<CopyResult> result_;
  std::thread thread_;
};

}  // namespace

RoundResult run_round(const std::shared_ptr<Backend>& backend, const std::vector<CopyTest>& tests,
                      double timeout, const std::function<bool()>& should_stop) {
  std::vector<std::unique_ptr<RunningTest>> running;
  running.reserve(tests.size());
  for (const CopyTest& test : tests)
    running.push_back(std::make_unique<RunningTest>(backend, test));
  RoundResult round;
  // Ticks are counted, not read from the clock, so that a suspended job does not look hung.
  double left = timeout;
  for (const auto& test : running) {
    while (left > 0 && !test->ends_within(tick)) {
      left -= tick.count();
      if (round.stopped || !should_stop || !should_stop()) continue;
      round.stopped = true;
      left = std::min(left, seconds_after_stop);
    }
  }
  for (const auto& test : running) round.results.push_back(test->result());
  return round;
}

}  // namespace gputopo
