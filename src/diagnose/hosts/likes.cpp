// Which runs fall clearly outside the spread of their like.

#include <set>

#include "base/collections.hpp"
#include "base/median.hpp"
#include "diagnose/hosts/evidence.hpp"
#include "model/failing_share.hpp"

namespace gputopo::diagnose {
namespace {

// Latency varies with the path and the load far more than a bandwidth does.
constexpr double slow_latency_share = 0.33;

// Small messages are noisy, and do not fill a link.
std::vector<int> largest_of_each_test(const Evidence& evidence) {
  const auto key_of = [&](int at) {
    return std::tie(evidence.paths[at].ends, evidence.runs[at].unit, evidence.runs[at].test);
  };
  std::vector<int> measured;
  std::map<decltype(key_of(0)), std::optional<std::int64_t>> largest;
  for (int at = 0; at < count_of(evidence.runs); ++at) {
    if (evidence.runs[at].outcome != Outcome::measured) continue;
    measured.push_back(at);
    auto& bytes = largest[key_of(at)];
    bytes = std::max(bytes, evidence.runs[at].bytes);
  }
  return those_that(measured, [&](int at) {
    return evidence.runs[at].unit != Unit::gbps || evidence.runs[at].bytes == largest[key_of(at)];
  });
}

// Those of one test stand together, the nearest first.
std::vector<Like> likes_of(const Evidence& evidence) {
  using Test = std::tuple<std::size_t, Unit, std::string_view, std::optional<std::int64_t>>;
  std::map<Test, std::map<int, std::vector<int>>> tests;
  for (const int at : largest_of_each_test(evidence)) {
    const JudgedRun& run = evidence.runs[at];
    tests[{run.ends.size(), run.unit, run.test, run.bytes}][run.reach].push_back(at);
  }
  std::vector<Like> likes;
  for (auto& [test, by_reach] : tests) {
    const int number = count_of(likes);
    for (auto& [reach, runs] : by_reach) likes.push_back({number, std::move(runs)});
  }
  return likes;
}

std::vector<double> sorted_speeds(const Evidence& evidence, const Like& like) {
  std::vector<double> speeds;
  for (const int run : like.runs) speeds.push_back(evidence.speed_of(run));
  std::ranges::sort(speeds);
  return speeds;
}

std::vector<double> speeds_from(const std::vector<double>& sorted, double least) {
  return {std::ranges::lower_bound(sorted, least), sorted.end()};
}

bool half_the_hosts_reach(const Evidence& evidence, const Like& like, double speed) {
  std::set<int> all, fast;
  for (const int run : like.runs) {
    const std::vector<int>& hosts = evidence.paths[run].hosts;
    all.insert(hosts.begin(), hosts.end());
    if (evidence.speed_of(run) >= speed) fast.insert(hosts.begin(), hosts.end());
  }
  return 2 * fast.size() >= all.size();
}

// The share of the usual speed under which a run is slow. It lies 3.5 times as far below as the
// lowest tenth of the runs near that speed do, which for a normal spread is 4.5 deviations.
double slow_share_among(const std::vector<double>& sorted, double usual) {
  const std::vector<double> near = speeds_from(sorted, slow_share * usual);
  // One run, which may itself be slow, sets nothing where there are enough to go by.
  const std::size_t low = std::max<std::size_t>(near.size() / 10, near.size() > 5 ? 1 : 0);
  const double spread = near.empty() || usual <= 0 ? 0 : 1 - near[low] / usual;
  return std::clamp(1 - 3.5 * spread, failing_share, slow_share);
}

// What a run should reach for each share of the uplinks that it has. It is more than a whole port
// gives if the runs did not fill the uplinks. It is the upper of two middle runs, since among few
// runs half may be slow.
double speed_for_a_share(const Evidence& evidence, const Like& like) {
  std::vector<double> scaled;
  scaled.reserve(like.runs.size());
  for (const int run : like.runs)
    scaled.push_back(evidence.speed_of(run) / evidence.paths[run].uplink_share);
  std::ranges::sort(scaled);
  return scaled[scaled.size() / 2];
}

// `nearest` is the usual speed of the same test inside a domain, if it ran there.
void judge_like(Evidence& evidence, Like& like, std::optional<double> nearest) {
  const std::vector<double> speeds = sorted_speeds(evidence, like);
  const double top = speeds[speeds.size() - 1 - speeds.size() / 20];
  const double fast = median_of(speeds_from(speeds, slow_share * top));
  const bool is_cabled = nearest && std::ranges::all_of(like.runs, [&](int run) {
                           return evidence.paths[run].is_cabled;
                         });
  const double of_a_port = is_cabled ? nearest.value_or(0) : 0;
  const double for_a_share = std::max(of_a_port, speed_for_a_share(evidence, like));
  const bool crosses = evidence.runs[like.runs.front()].reach > 0;
  // A few fast runs may owe it to a shorter or an idle path, which known cables allow for.
  const bool fast_is_usual = is_cabled || half_the_hosts_reach(evidence, like, slow_share * top);
  like.usual = fast_is_usual ? fast : median_of(speeds);
  const bool is_latency = evidence.runs[like.runs.front()].unit != Unit::gbps;
  const double limit = is_latency ? slow_latency_share : slow_share_among(speeds, like.usual);
  double least_share = 1;
  for (const int at : like.runs) {
    const double share = evidence.paths[at].uplink_share;
    least_share = std::min(least_share, share);
    const double usual = crosses ? std::min(like.usual, for_a_share * share) : like.usual;
    JudgedRun& run = evidence.runs[at];
    run.usual = is_latency ? 1 / usual : usual;
    run.standing = evidence.speed_of(at) < limit * usual ? RunStanding::slow : RunStanding::healthy;
  }
  if (like.usual < limit * fast) like.outpaced_by = fast;
  const double allowed = of_a_port * least_share;
  if (like.usual <= failing_share * allowed) like.outpaced_by = allowed;
}

// Runs of the very same ends say nothing of each other.
bool has_different_ends(const Evidence& evidence, const Like& like) {
  return std::ranges::any_of(like.runs, [&](int run) {
    return evidence.paths[run].ends != evidence.paths[like.runs.front()].ends;
  });
}

}  // namespace

double Evidence::speed_of(int run) const {
  const double value = runs[run].value.value_or(0);
  return runs[run].unit == Unit::gbps || value <= 0 ? value : 1 / value;
}

std::vector<int> Evidence::runs_that_are(RunStanding standing) const {
  std::vector<int> found;
  for (int at = 0; at < count_of(runs); ++at) {
    if (runs[at].standing == standing) found.push_back(at);
  }
  return found;
}

int Evidence::pairs_among(std::span<const int> positions) const {
  std::set<std::vector<int>> pairs;
  for (const int run : positions) pairs.insert(paths[run].hosts);
  return count_of(pairs);
}

void judge_runs(Evidence& evidence) {
  // A blank is a pair that was not tried, unless it is all that one of its hosts has.
  std::set<int> with_figure;
  for (int at = 0; at < count_of(evidence.runs); ++at) {
    const std::vector<int>& hosts = evidence.paths[at].hosts;
    if (evidence.runs[at].value) with_figure.insert(hosts.begin(), hosts.end());
  }
  for (int at = 0; at < count_of(evidence.runs); ++at) {
    const auto has_figure = [&](int host) { return with_figure.contains(host); };
    if (evidence.runs[at].outcome == Outcome::missing &&
        !std::ranges::all_of(evidence.paths[at].hosts, has_figure))
      evidence.runs[at].outcome = Outcome::failed;
  }
  for (JudgedRun& run : evidence.runs) {
    if (run.outcome == Outcome::measured && run.value.value_or(0) <= 0) {
      run.outcome = Outcome::failed;
      run.value.reset();
    }
    if (run.outcome > Outcome::measured) run.standing = RunStanding::unfinished;
  }
  evidence.likes = likes_of(evidence);
  evidence.like_of.assign(evidence.runs.size(), -1);
  for (int at = 0; at < count_of(evidence.likes); ++at) {
    Like& like = evidence.likes[at];
    for (const int run : like.runs) evidence.like_of[run] = at;
    if (!has_different_ends(evidence, like)) continue;
    const Like& first = evidence.likes[like.test];
    const bool has_nearest = first.usual > 0 && evidence.runs[first.runs.front()].reach == 0;
    judge_like(evidence, like, has_nearest ? std::optional(first.usual) : std::nullopt);
  }
}

}  // namespace gputopo::diagnose
