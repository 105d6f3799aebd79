// Narrows a machine's GPUs to those that a job should have, and lets the planner pick among them.

#include <fmt/format.h>

#include <tuple>

#include "base/collections.hpp"
#include "base/message.hpp"
#include "base/sizes.hpp"
#include "base/text.hpp"
#include "gputopo/job.hpp"
#include "launch/choice/gpu_kinds.hpp"
#include "launch/choice/warnings.hpp"
#include "launch/claims/applicant.hpp"
#include "model/gpu_health.hpp"
#include "plan/measured/flaws.hpp"

namespace gputopo {
namespace {

class Chooser {
 public:
  Chooser(const Topology& topology, SelectRequest request, const JobScope& scope)
      : topology_(topology),
        scope_(scope),
        occupancy_(topology, scope.claims),
        visibility_(allocated_gpus(topology, scope.environment, scope.host)),
        faulty_(gpus_with(topology, FlawKind::faulty_gpu)),
        request_(std::move(request)) {}

  JobChoice choose() {
    if (visibility_.ambiguous) throw Unavailable(join(visibility_.notes, "; "));
    append(warnings_, visibility_.notes);
    keep_to_allocation();
    if (!granted_) keep_usable();
    if (request_.count == 0)
      request_.count = std::max(1, count_of(all_to_be_had()) / std::max(1, request_.groups));
    if (const int size = scope_.group_size.value_or(1);
        request_.groups == 1 && size > 1 && request_.count % size == 0) {
      request_.groups = request_.count / size;
      request_.count = size;
    }
    if (!granted_) pool_ = enumerable(pool_, true);
    const std::vector<int> offered = pool_;
    JobChoice choice{can_be_met() ? select_best() : select()};
    choice.gpus = in_mask_order(choice.selection);
    if (granted_) warn_of_grant(choice.gpus);
    choice.warnings = warnings_;
    append(choice.warnings, choice_warnings(topology_, choice, occupancy_, offered));
    return choice;
  }

 private:
  std::int64_t wanted() const { return std::int64_t{request_.count} * request_.groups; }
  bool masked() const { return !visibility_.masks.empty(); }
  bool holds_required(const std::vector<int>& gpus) const {
    return std::ranges::all_of(request_.require, [&](int gpu) { return has(gpus, gpu); });
  }
  bool suffice(const std::vector<int>& gpus) const {
    return count_of(gpus) >= wanted() && holds_required(gpus);
  }
  bool can_be_met() const {
    return wanted() > 0 && count_of(sorted_unique(request_.require)) <= wanted() && suffice(pool_);
  }

  template <typename Test>
  void keep(Test passes) {
    pool_ = those_that(pool_, passes);
  }

  void keep_to_allocation() {
    pool_ = masked() || scope_.one_host ? sorted_unique(visibility_.gpus) : topology_.gpu_indices();
    if (masked()) limits_.push_back("under " + join(visibility_.masks, " and "));
    append(limits_, visibility_.notes);
    const std::vector<int>& parents = occupancy_.of_parent();
    if (!parents.empty()) {
      keep([&](int gpu) { return has(parents, gpu); });
      limits_.push_back("inside a claim on GPU " + range_list(sorted_unique(parents)));
    }
    const bool scheduled = in_schedulers_job(scope_.environment) && parents.empty();
    const bool exact = wanted() == count_of(pool_);
    // With no mask, a scheduler's job may only be a login to a shared machine.
    const bool all_its_own = std::ranges::none_of(pool_, [&](int gpu) {
      return masked() ? occupancy_.has_sibling_on(gpu) : occupancy_.rivals_on(gpu) > 0;
    });
    granted_ = scheduled && (exact || (request_.count == 0 && all_its_own));
    named_by_mask_ = masked() && exact;
    keep([&](int gpu) {
      return !has(request_.exclude, gpu) && (!request_.allowed || has(*request_.allowed, gpu));
    });
    const std::vector<int> of_vendor = of_one_vendor(topology_, pool_, request_.require);
    if (of_vendor == pool_) return;
    pool_ = of_vendor;
    warnings_.push_back(say("there are GPUs of two vendors; choosing among {}'s (see {})",
                            topology_.gpu(pool_.front()).vendor == Vendor::amd ? "AMD" : "NVIDIA",
                            Option::require));
  }

  // Drops those that could never serve, however long the job waited.
  void keep_usable() {
    const auto drop = [&](const std::string& reason, auto unusable) {
      const std::vector<int> dropped = those_that(pool_, unusable);
      if (!dropped.empty())
        limits_.push_back(fmt::format("and GPU {} {}", range_list(dropped), reason));
      keep([&](int gpu) { return !has(dropped, gpu); });
    };
    drop("is in the compute mode 'prohibited'",
         [&](int gpu) { return ailment_of(topology_, gpu) == Ailment::prohibited; });
    if (scope_.min_free == 0) return;
    drop("does not tell its free memory", [&](int gpu) { return !topology_.gpu(gpu).memory; });
    drop("cannot offer " + format_memory(scope_.min_free), [&](int gpu) {
      const GpuMemory& memory = *topology_.gpu(gpu).memory;
      return memory.total - memory.reserved < scope_.min_free;
    });
  }

  std::vector<int> enumerable(const std::vector<int>& gpus, bool explain = false) {
    const std::int64_t together = scope_.one_host ? wanted() : request_.count;
    auto shown =
        enumerable_among(topology_, gpus, request_.require,
                         static_cast<int>(std::min<std::int64_t>(together, count_of(gpus) + 1)));
    if (explain && shown != gpus) limits_.push_back(fmt::format("as {}", mig_limits));
    return shown;
  }

  bool lacks_memory(int gpu) const {
    const auto& memory = topology_.gpu(gpu).memory;
    return memory && memory->free() < scope_.min_free;
  }

  bool is_free(int gpu) const {
    if (has(occupancy_.of_launch(), gpu)) return true;
    if (granted_) return !occupancy_.has_sibling_on(gpu);
    // Inside a claim, the memory in use is the parent's.
    if (!occupancy_.of_parent().empty() || (named_by_mask_ && scope_.crowding != Crowding::insist))
      return occupancy_.rivals_on(gpu) == 0 && !lacks_memory(gpu);
    return occupancy_.is_free(gpu) && !lacks_memory(gpu);
  }

  bool may_crowd() const {
    return scope_.crowding == Crowding::avoid || scope_.crowding == Crowding::share ||
           (granted_ && scope_.crowding == Crowding::refuse);
  }

  // What the job may take now.
  bool is_open(int gpu) const {
    return is_free(gpu) || (may_crowd() && (granted_ || !lacks_memory(gpu)));
  }

  std::vector<int> all_to_be_had() {
    auto claimed = those_that(pool_, [&](int gpu) { return has(occupancy_.of_launch(), gpu); });
    // Ranks with masks of their own, as from Slurm, share a claim but not their GPUs.
    if (!claimed.empty()) return claimed;
    std::vector<int> gpus = those_that(pool_, [&](int gpu) {
      return granted_ || has(request_.require, gpu) ||
             (ailment_of(topology_, gpu) == Ailment::none && !has(faulty_, gpu));
    });
    if (gpus.empty()) gpus = pool_;
    gpus = those_that(gpus, [&](int gpu) { return is_open(gpu) || has(request_.require, gpu); });
    const auto free =
        those_that(gpus, [&](int gpu) { return is_free(gpu) || has(request_.require, gpu); });
    if (scope_.crowding != Crowding::share && count_of(free) >= request_.groups) gpus = free;
    return granted_ ? gpus : enumerable(gpus);
  }

  // Keeps the best that suffice. Those better than the worst of them are then required.
  template <typename Rank>
  void prefer_lowest(Rank rank_of) {
    const auto optional = those_that(pool_, [&](int gpu) { return !has(request_.require, gpu); });
    const std::int64_t missing = wanted() - (count_of(pool_) - count_of(optional));
    if (missing == 0) return keep([&](int gpu) { return has(request_.require, gpu); });
    std::vector<decltype(rank_of(0))> ranks;
    for (const int gpu : optional) ranks.push_back(rank_of(gpu));
    std::ranges::sort(ranks);
    const auto worst = ranks[missing - 1];
    keep([&](int gpu) { return has(request_.require, gpu) || rank_of(gpu) <= worst; });
    append(request_.require, those_that(optional, [&](int gpu) { return rank_of(gpu) < worst; }));
  }

  void keep_one_model() {
    const auto models = by_model(topology_, pool_);
    const auto enough =
        std::ranges::find_if(models, [&](const auto& gpus) { return suffice(gpus); });
    if (enough != models.end()) {
      pool_ = *enough;
      return;
    }
    prefer_lowest([&](int gpu) {
      return std::ranges::find_if(models, [&](const auto& gpus) { return has(gpus, gpu); }) -
             models.begin();
    });
  }

  // Free memory counts in whole GiB, so that the wiring still decides among GPUs that are alike.
  std::tuple<bool, std::int64_t, int, bool> load_of(int index) const {
    const Gpu& gpu = topology_.gpu(index);
    if (occupancy_.is_free(index)) return {false, 0, 0, gpu.busy};
    const bool shut = gpu.busy && gpu.compute_mode == ComputeMode::exclusive;
    const std::int64_t room = gpu.memory && !shut ? gpu.memory->free() >> 30 : 0;
    return {true, -room, occupancy_.rivals_on(index), gpu.busy};
  }

  // Where the rest may hold a faulty pair, the planner weighs one fault against the other.
  void drop_faulty() {
    const std::vector<int> paired = gpus_with(topology_, FlawKind::faulty_pair);
    const auto clear_of = [&](const std::vector<int>& gpus, const std::vector<int>& flawed) {
      return those_that(gpus,
                        [&](int gpu) { return !has(flawed, gpu) || has(request_.require, gpu); });
    };
    const std::vector<int> sound = clear_of(pool_, faulty_);
    if (suffice(clear_of(sound, paired))) pool_ = sound;
  }

  Selection select_best() {
    const auto of_launch =
        those_that(pool_, [&](int gpu) { return has(occupancy_.of_launch(), gpu); });
    if (suffice(of_launch)) pool_ = of_launch;
    prefer_lowest([&](int gpu) { return ailment_of(topology_, gpu); });
    drop_faulty();
    const std::vector<int> usable = pool_;
    const auto free = those_that(pool_, [&](int gpu) { return is_free(gpu); });
    pool_ = granted_ ? free : enumerable(free);
    if (!suffice(pool_)) pool_ = those_that(usable, [&](int gpu) { return is_open(gpu); });
    if (!granted_) pool_ = enumerable(pool_);
    if (!suffice(pool_)) refuse_crowding(usable);
    SelectRequest any_open = request_;
    any_open.allowed = pool_;
    keep_one_model();
    if (const auto strongest = by_model(topology_, usable).front();
        suffice(strongest) && !has(strongest, pool_.front())) {
      warnings_.push_back(fmt::format("too few of the stronger {} are free",
                                      describe_models(topology_, strongest)));
    }
    prefer_lowest([&](int gpu) { return load_of(gpu); });
    Selection best = select();
    // One model and idle GPUs are not worth a fault.
    const int faults = faults_within(topology_, best.groups);
    if (faults == 0 || (pool_ == *any_open.allowed && request_.require == any_open.require))
      return best;
    Selection wider = select_gpus(topology_, any_open);
    return faults_within(topology_, wider.groups) < faults ? wider : best;
  }

  [[noreturn]] void refuse_crowding(const std::vector<int>& usable) const {
    const auto taken = those_that(usable, [&](int gpu) { return !is_open(gpu); });
    const std::string asked =
        fmt::format("{}{}", counted(wanted(), "GPU"),
                    scope_.min_free > 0 ? " with " + format_memory(scope_.min_free) + " free" : "");
    const std::string holders = join(occupancy_.describe_holders(taken), "; ");
    throw Occupied(fmt::format("{} asked for, but {} of {} can be had now{}{}", asked, pool_.size(),
                               usable.size(), holders.empty() ? "" : ": ", holders),
                   usable);
  }

  Selection select() {
    request_.allowed = pool_;
    try {
      return select_gpus(topology_, request_);
    } catch (const Unavailable& error) {
      if (!masked() && scope_.one_host && topology_.hosts().size() > 1)
        limits_.insert(limits_.begin(), "on one host");
      if (limits_.empty()) throw;
      throw Unavailable(say("{} {}", error.message(), join(limits_, "; ")));
    }
  }

  std::vector<int> in_mask_order(const Selection& selection) const {
    std::vector<int> gpus;
    for (const Group& group : selection.groups) append(gpus, group.gpus);
    if (!masked() || selection.groups.size() > 1) return gpus;
    return those_that(visibility_.gpus, [&](int gpu) { return has(gpus, gpu); });
  }

  // What would be a refusal anywhere else.
  void warn_of_grant(const std::vector<int>& gpus) {
    if (enumerable(gpus).size() < gpus.size()) warnings_.emplace_back(mig_limits);
    const auto short_of_memory =
        those_that(sorted_unique(gpus), [&](int gpu) { return lacks_memory(gpu); });
    if (short_of_memory.empty()) return;
    warnings_.push_back(fmt::format("the scheduler's GPU {} has under {} free",
                                    range_list(short_of_memory), format_memory(scope_.min_free)));
  }

  const Topology& topology_;
  const JobScope& scope_;
  const Occupancy occupancy_;
  const Visibility visibility_;
  const std::vector<int> faulty_;  // by the check of measured figures
  SelectRequest request_;
  std::vector<int> pool_;            // the GPUs that are still in the running, ascending
  bool granted_ = false;             // a scheduler gave the job just what it asks for
  bool named_by_mask_ = false;       // its mask names just as many as it asks for
  std::vector<std::string> limits_;  // why the pool is smaller than the machine
  Messages warnings_;
};

}  // namespace

int local_host(const Topology& topology, const std::string& host_name) {
  const auto hosts = topology.hosts();
  const auto found = std::ranges::find_if(hosts, [&](const Host& host) {
    return split(host.name, '.').front() == split(host_name, '.').front();
  });
  return found == hosts.end() ? 0 : static_cast<int>(found - hosts.begin());
}

JobChoice choose_for_job(const Topology& topology, SelectRequest request, const JobScope& scope) {
  return Chooser(topology, std::move(request), scope).choose();
}

}  // namespace gputopo
