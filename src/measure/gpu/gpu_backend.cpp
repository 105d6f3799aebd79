#include <atomic>
#include <deque>
#include <set>

#include "measure/gpu/timing.hpp"

namespace gputopo {
namespace {

constexpr const char* engine_method = "copy-engine";
constexpr const char* kernel_method = "kernel";

void add_detail(CopyResult& result, const std::string& detail) {
  result.detail += (result.detail.empty() ? "" : "; ") + detail;
}

class GpuBackend : public Backend {
 public:
  GpuBackend(std::unique_ptr<GpuApi> api, const std::vector<RuntimeDevice>& found)
      : api_(std::move(api)) {
    for (const RuntimeDevice& device : found) {
      gpus_.emplace_back(*api_, static_cast<int>(gpus_.size()), device);
    }
  }

  std::vector<BackendDevice> devices() override {
    std::vector<BackendDevice> described;
    described.reserve(gpus_.size());
    for (const GpuDevice& gpu : gpus_) described.push_back(gpu.describe());
    return described;
  }

  std::vector<std::string> methods() const override { return {engine_method, kernel_method}; }
  std::map<std::string, std::string> software() const override { return api_->software(); }

  CopyResult run(const CopyTest& test) override {
    const auto pair = std::minmax(test.from, test.to);
    std::unique_lock lock(pairs_mutex_);
    const auto running = running_pairs_.emplace(pair);
    lock.unlock();
    CopyResult result;
    try {
      measure(test, result);
    } catch (const std::exception& error) {
      result = {.peer_access = result.peer_access, .detail = error.what()};
    }
    lock.lock();
    running_pairs_.erase(running);
    return result;
  }

 private:
  GpuDevice* gpu_at(int position) {
    if (position == CopyTest::host) return nullptr;
    GpuDevice& gpu = gpus_.at(position);
    if (!gpu.failure().empty()) throw Unavailable(gpu.failure());
    return &gpu;
  }

  // Without a switch, a GPU has at most eight peers at a time.
  void drop_idle_peers(int gpu) {
    const std::lock_guard lock(pairs_mutex_);
    for (const GpuDevice& peer : gpus_) {
      const int other = peer.ordinal();
      if (other == gpu || !peer.failure().empty()) continue;
      if (running_pairs_.contains(std::minmax(gpu, other))) continue;
      api_->use(gpu);
      api_->disable_peer(other);
      api_->use(other);
      api_->disable_peer(gpu);
    }
  }

  bool reach(int gpu, int peer) {
    int possible = 0;
    api_->library.call(api_->calls.can_access_peer, &possible, api_->handle_of(gpu),
                       api_->handle_of(peer));
    if (!possible) return false;
    api_->use(gpu);
    int status = api_->enable_peer(peer);
    if (status == GpuApi::too_many_peers) {
      drop_idle_peers(gpu);
      drop_idle_peers(peer);
      api_->use(gpu);
      status = api_->enable_peer(peer);
    }
    if (status == GpuApi::peer_unsupported) return false;
    if (status != GpuApi::peer_already_enabled) api_->library.check("enabling peer access", status);
    return true;
  }

  void measure(const CopyTest& test, CopyResult& result) {
    GpuDevice* from = gpu_at(test.from);
    GpuDevice* to = gpu_at(test.to);
    const bool by_kernel = test.method == kernel_method;
    if ((!from && !to) || test.bytes < 1 || test.samples < 1 ||
        (!by_kernel && test.method != engine_method)) {
      throw InputError("a test needs a GPU, a byte, a sample, and copy-engine or kernel");
    }
    if (from && to && from != to) {
      result.peer_access = reach(test.from, test.to) && reach(test.to, test.from);
    }
    const bool staged = result.peer_access == false;
    std::string no_kernel = (from ? from : to)->kernel_failure();
    if (no_kernel.empty() && test.both_ways && to) no_kernel = to->kernel_failure();
    if (by_kernel && (staged || !no_kernel.empty())) {
      result.outcome = Outcome::missing;
      result.detail = "not attempted: " + (staged ? "a kernel needs peer access" : no_kernel);
      return;
    }
    copy_and_verify(test, no_kernel.empty(), result);
    if (staged) add_detail(result, "no peer access, so the copy passes through host memory");
  }

  void copy_and_verify(const CopyTest& test, bool can_gate, CopyResult& result) {
    GpuDevice* from = gpu_at(test.from);
    GpuDevice* to = gpu_at(test.to);
    const bool by_kernel = test.method == kernel_method;
    const auto flag = (from ? from : to)->lend_host_memory(sizeof(std::uint32_t));
    const GpuTransfer forward(from, to, test.bytes, by_kernel, ++patterns_);
    std::optional<GpuTransfer> reverse;
    if (test.both_ways) reverse.emplace(to, from, test.bytes, by_kernel, ++patterns_);
    forward.prepare();
    if (reverse) reverse->prepare();

    GpuTiming timing =
        time_transfer(forward, reverse ? &*reverse : nullptr, test.samples,
                      can_gate ? static_cast<std::uint32_t*>(flag->memory.get()) : nullptr);

    result.detail = forward.damage();
    if (const std::string back = reverse ? reverse->damage() : ""; !back.empty()) {
      add_detail(result, "in the reverse copy, " + back);
    }
    result.outcome = result.detail.empty() ? Outcome::measured : Outcome::wrong_bytes;
    if (result.outcome != Outcome::measured) return;
    result.seconds = std::move(timing.seconds);
    if (!timing.gated) add_detail(result, "timed with no gate, so launch cost may be included");
    if (forward.host_maybe_far()) {
      add_detail(result, "the job has no CPU near this GPU, so host memory may be far from it");
    }
  }

  std::unique_ptr<GpuApi> api_;
  std::deque<GpuDevice> gpus_;
  std::atomic<std::uint64_t> patterns_ = 0;
  std::mutex pairs_mutex_;
  std::multiset<std::pair<int, int>> running_pairs_;
};

}  // namespace

std::unique_ptr<Backend> gpu_backend_over(std::unique_ptr<GpuApi> api) {
  const std::vector<RuntimeDevice> found = api->devices();
  if (found.empty()) return nullptr;
  return std::make_unique<GpuBackend>(std::move(api), found);
}

}  // namespace gputopo
