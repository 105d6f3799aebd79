#include <fmt/format.h>

#include <array>
#include <map>
#include <tuple>
#include <utility>

#include "base/collections.hpp"
#include "base/text.hpp"
#include "diagnose/measured/rules.hpp"
#include "diagnose/measured/samples.hpp"
#include "diagnose/measured/slow_cells.hpp"
#include "model/measured_ends.hpp"

namespace gputopo::diagnose {
namespace {

struct Fault {
  Outcome outcome;
  Status status;
  const char* id;
  const char* happened;
  const char* next_step;
};

constexpr std::array faults{
    Fault{Outcome::wrong_bytes, Status::fail, "measured-wrong-bytes", "delivered wrong bytes",
          "keep jobs off this node; check ACS, the IOMMU and the kernel log"},
    Fault{Outcome::hung, Status::fail, "measured-hang", "hung",
          "check ACS, the IOMMU and the kernel log"},
    Fault{Outcome::failed, Status::warn, "measured-error", "ended in an error",
          "mend the cause and measure again"},
};

std::string ends_of(const Sample& sample) {
  if (sample.local) return "within " + sample.from->name;
  return fmt::format("from {} to {}", sample.from->name, sample.to->name);
}

// With the GPUs of the parts that may be at fault instead.
Blame blame_of(const Culprit& culprit, const std::vector<Suspect>& lookalikes = {}) {
  Blame blamed = static_cast<const Blame&>(culprit.part);
  if (culprit.part.kind == SuspectKind::node) blamed.name.clear();
  for (const Suspect& other : lookalikes) append(blamed.gpus, other.gpus);
  blamed.gpus = sorted_unique(std::move(blamed.gpus));
  const SuspectKind kind = culprit.part.kind;
  if (kind == SuspectKind::link || kind == SuspectKind::socket || kind == SuspectKind::pair ||
      kind == SuspectKind::cut) {
    for (const Sample* sample : culprit.samples) sample->add_pair_to(blamed);
  }
  return blamed;
}

void add_faults(const Fault& fault, const std::vector<Sample>& all, const Topology* topology,
                Findings& findings) {
  const auto is_hit = [&](const Sample& sample) { return sample.cell->outcome == fault.outcome; };
  if (std::ranges::none_of(all, is_hit)) return;
  std::vector<Sample> samples = all;
  for (Sample& sample : samples) {
    sample.status = sample.cell->outcome == Outcome::measured ? Status::pass : Status::unchecked;
    if (!is_hit(sample)) continue;
    sample.status = fault.status;
    sample.basis = Basis::route;
  }
  for (const Culprit& culprit : find_culprits(samples, topology)) {
    const Sample& first = *culprit.samples.front();
    std::string message = fmt::format("{}: {} {}, such as {} in {}", culprit.part.name,
                                      counted(count_of(culprit.samples), "test"), fault.happened,
                                      ends_of(first), in_quotes(first.matrix->name));
    if (!first.cell->detail.empty()) message += ": " + printable(first.cell->detail);
    findings.rule(fault.id).add(fault.status, blame_of(culprit), message, fault.next_step);
  }
}

// The middle sample of the matrix that shows the fault best, so that one stray figure fails
// nothing.
const Sample& witness_of(const Culprit& culprit) {
  std::map<const MeasuredMatrix*, std::vector<const Sample*>> by_matrix;
  for (const Sample* sample : culprit.samples) by_matrix[sample->matrix].push_back(sample);
  const auto weight = [](const Sample* sample) {
    const MeasuredMatrix& matrix = *sample->matrix;
    return std::tuple(sample->status, can_fill_links(matrix), !matrix.bidirectional,
                      matrix.peer_access.value_or(true), -sample->speed / sample->reference);
  };
  const Sample* witness = nullptr;
  for (auto& [matrix, samples] : by_matrix) {
    std::stable_sort(samples.begin(), samples.end(),
                     [&](auto* a, auto* b) { return weight(a) < weight(b); });
    const Sample* middle = samples[samples.size() / 2];
    if (!witness || weight(middle) > weight(witness)) witness = middle;
  }
  return witness ? *witness : *culprit.samples.front();
}

std::string next_step_for(const Suspect& part, const Sample& witness) {
  if (witness.matrix->concurrent) return "these copies shared the host; measure each one alone";
  if (witness.may_be_design) return "this may be by design; give the machine's topology to tell";
  if (witness.across_hosts) return "check its NIC, its cable and its fabric links";
  if (part.kind == SuspectKind::node) {
    return "check that the topology is this machine's, then peer access, ACS and the clocks";
  }
  if (part.kind == SuspectKind::cut)
    return "check what joins the two groups: switches, their links, or the link between CPUs";
  if (witness.on_fabric()) return "check the state and error counts of its NVLink or xGMI links";
  switch (part.kind) {
    case SuspectKind::uplink:
      return "check the width and speed of that PCIe switch's uplink under load";
    case SuspectKind::socket:
      return "check the firmware's settings for the links between CPUs, and other load on them";
    case SuspectKind::pair:
      return "check the link between the two, their peer access, and ACS on their path";
    default:
      return witness.path || witness.with_host()
                 ? "check its slot: the link's width and speed under load, and any riser"
                 : "check its slot and any riser, and its NVLink or xGMI links if it has them";
  }
}

void report_slow(const Culprit& culprit, Rule rule) {
  const Sample& witness = witness_of(culprit);
  const auto shown = [&](double speed) { return figure(witness.is_latency() ? 1 / speed : speed); };
  std::string message =
      fmt::format("{} is slow: {} {} {} in {}, where {} {}; it explains {}", culprit.part.name,
                  shown(witness.speed), name_of(witness.matrix->unit), ends_of(witness),
                  in_quotes(witness.matrix->name),
                  witness.basis == Basis::like ? "others reach" : "that route should attain",
                  shown(witness.reference), counted(count_of(culprit.samples), "slow figure"));
  for (const Suspect& other : culprit.lookalikes) message += ", as would " + other.name;
  rule.add(witness.status, blame_of(culprit, culprit.lookalikes), message,
           next_step_for(culprit.part, witness));
}

// Only the measurement itself knows what was busy at the time.
bool was_busy(int gpu, const Measurement& measurement) {
  const Gpu* own = measurement.topology ? measurement.topology->find_gpu(gpu) : nullptr;
  return (own && own->busy) ||
         std::ranges::any_of(measurement.troubles, [&](const Trouble& trouble) {
           return trouble.kind == TroubleKind::gpu_busy && trouble.gpu == gpu;
         });
}

void set_aside_busy(const Measurement& measurement, std::vector<Sample>& samples, Rule rule) {
  std::map<int, bool> busy;
  for (Sample& sample : samples) {
    for (const std::optional<int>& gpu : {sample.from->gpu(), sample.to->gpu()}) {
      if (!gpu) continue;
      if (!busy.contains(*gpu)) busy[*gpu] = was_busy(*gpu, measurement);
      if (busy[*gpu]) sample.speed = 0;
    }
  }
  for (const auto& [gpu, is_busy] : busy) {
    if (!is_busy) continue;
    const Blame named = blame_gpu(gpu);  // It is not at fault, so `gpus` stays empty.
    rule.add(Status::unchecked, {named.key, named.name},
             named.name + " was busy with another process, so its figures are void",
             "measure again when it is idle");
  }
}

// Such a figure took another path than the topology says, so it is no yardstick for its like.
void set_aside_over_peak(std::vector<Sample>& samples, Rule rule) {
  constexpr double timing_slack = 1.03;
  bool first = true;
  for (Sample& sample : samples) {
    const auto peak = sample.known_peak();
    if (!peak || sample.speed <= timing_slack * *peak) continue;
    if (std::exchange(first, false)) {
      rule.add(Status::warn, {},
               fmt::format("{} GB/s {} in {} is over that route's peak of {}, so the topology is "
                           "wrong for these results",
                           figure(sample.speed), ends_of(sample), in_quotes(sample.matrix->name),
                           figure(*peak)),
               "give the topology of the machine that was measured");
    }
    sample.speed = 0;
  }
}

struct SpeedVerdict {
  bool used_peaks = false;  ///< Whether any figure was held against a peak.
  SlowCells slow;
};

SpeedVerdict judge_speeds(const Measurement& measurement, std::vector<Sample>& samples,
                          const Topology* topology, Findings& findings) {
  set_aside_busy(measurement, samples, findings.rule("measured-busy"));
  set_aside_over_peak(samples, findings.rule("measured-over-peak"));
  std::map<const MeasuredMatrix*, SampleGroup> by_matrix;
  for (Sample& sample : samples) {
    if (sample.speed > 0) by_matrix[sample.matrix].push_back(&sample);
  }
  SpeedVerdict verdict;
  const Rule throughout = findings.rule("measured-slow-throughout");
  for (const auto& [matrix, group] : by_matrix) {
    if (topology) verdict.used_peaks |= judge_by_route(group, *topology);
    judge_outliers(group);
    if (throughout.is_silent()) check_slow_throughout(group, throughout);
  }
  for (const Culprit& culprit : find_culprits(samples, topology)) {
    report_slow(culprit, findings.rule("measured-speed"));
    for (const Sample* sample : culprit.samples) verdict.slow[sample->cell] = culprit.part.name;
  }
  for (const Sample* copy : check_peer_against_staged(samples, findings.rule("measured-peer-slow")))
    verdict.slow.try_emplace(copy->cell, "peer access");
  return verdict;
}

}  // namespace

SlowCells slow_cells(const Measurement& measurement, const Topology* topology) {
  const bool by_host = !separate_hosts(measurement).empty();
  std::map<std::string, std::vector<Sample>> samples_of_host;
  for (const MeasuredMatrix& matrix : measurement.matrices) {
    add_samples(matrix, topology, samples_of_host[by_host ? matrix.rows[0].host : ""]);
  }
  SlowCells slow;
  for (auto& [host, samples] : samples_of_host) {
    Findings unread;
    slow.merge(judge_speeds(measurement, samples, topology, unread).slow);
  }
  return slow;
}

void check_matrices(const Measurement& measurement, const Topology* topology, Findings& findings) {
  std::size_t cells = 0;
  for (const auto& matrix : measurement.matrices)
    cells += matrix.rows.size() * matrix.columns.size();
  std::vector<Sample> samples;
  samples.reserve(cells);
  for (const MeasuredMatrix& matrix : measurement.matrices) {
    add_samples(matrix, topology, samples);
  }
  for (const Fault& fault : faults) add_faults(fault, samples, topology, findings);
  const bool used_peaks = judge_speeds(measurement, samples, topology, findings).used_peaks;

  const auto passed = std::ranges::count(samples, Status::pass, &Sample::status);
  const auto is_alarm = [](const Finding& finding) { return finding.status >= Status::warn; };
  if (passed > 0 && std::ranges::none_of(findings.all(), is_alarm)) {
    findings.rule("measured-speed")
        .else_pass(fmt::format("no part is slow against its {}, in {}",
                               used_peaks ? "route or its like" : "like",
                               counted(passed, "figure")));
  }
  if (used_peaks) return;
  const Rule route = findings.rule("measured-route");
  if (!topology) {
    route.else_unchecked("there is no topology, so no figure is judged against its route",
                         "give the topology of the machine that was measured");
  }
  route.else_unchecked(
      "no figure is of a large copy, run alone, on a GPU's route with a known peak, so none is "
      "judged against its route",
      "measure messages of 32 MiB or more, with a topology that has rates");
}

}  // namespace gputopo::diagnose
