#include <fmt/format.h>

#include <map>
#include <tuple>

#include "base/collections.hpp"
#include "base/text.hpp"
#include "diagnose/measured/samples.hpp"

namespace gputopo::diagnose {
namespace {

using CopyKey = std::tuple<std::string_view, std::string_view, std::optional<std::int64_t>, bool>;

std::optional<CopyKey> copy_key(const Sample& sample) {
  if (sample.speed <= 0 || sample.with_host() || sample.across_hosts ||
      !can_fill_links(*sample.matrix)) {
    return std::nullopt;
  }
  return CopyKey{sample.from->key, sample.to->key, sample.matrix->bytes,
                 sample.matrix->bidirectional};
}

std::map<CopyKey, double> slowest_staged(const std::vector<Sample>& samples) {
  std::map<CopyKey, double> staged;
  for (const Sample& sample : samples) {
    const auto key = sample.has_peer_access() ? std::nullopt : copy_key(sample);
    if (!key) continue;
    double& kept = staged.try_emplace(*key, sample.speed).first->second;
    kept = std::min(kept, sample.speed);
  }
  return staged;
}

}  // namespace

std::vector<const Sample*> check_peer_against_staged(const std::vector<Sample>& samples,
                                                     Rule rule) {
  const auto staged = slowest_staged(samples);
  if (staged.empty()) return {};
  int compared = 0;
  std::vector<std::pair<const Sample*, double>> slow;
  for (const Sample& sample : samples) {
    const auto key = sample.has_peer_access() ? copy_key(sample) : std::nullopt;
    const auto other = key ? staged.find(*key) : staged.end();
    if (other == staged.end()) continue;
    ++compared;
    if (sample.speed <= failing_share * other->second) slow.emplace_back(&sample, other->second);
  }
  if (slow.empty()) return {};
  // Healthy CPUs can be this slow between sockets. With no topology, some pairs may be such.
  const auto certain = std::ranges::find_if(slow, [&](const auto& each) {
    const auto& path = each.first->path;
    return path ? path->route.kind != PathKind::sys : count_of(slow) == compared;
  });
  const auto [witness, without] = certain == slow.end() ? slow.front() : *certain;
  Blame blamed;
  std::vector<const Sample*> copies;
  for (const auto& each : slow) {
    copies.push_back(each.first);
    append(blamed.gpus, each.first->from->gpus);
    append(blamed.gpus, each.first->to->gpus);
    each.first->add_pair_to(blamed);
  }
  blamed.gpus = sorted_unique(std::move(blamed.gpus));
  rule.add(
      certain == slow.end() ? Status::warn : Status::fail, blamed,
      fmt::format(
          "peer access slows {} of {}: {} GB/s from {} to {} in {}, and {} staged through the host",
          slow.size(), counted(compared, "figure"), figure(witness->speed), witness->from->name,
          witness->to->name, in_quotes(witness->matrix->name), figure(without)),
      "check ACS on the PCIe bridges and the IOMMU's mode, which can send peer copies through the "
      "CPU");
  return copies;
}

}  // namespace gputopo::diagnose
