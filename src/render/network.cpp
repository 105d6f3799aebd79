#include "render/network.hpp"

#include <fmt/format.h>

#include <map>

#include "base/collections.hpp"
#include "base/hostlist.hpp"
#include "base/message.hpp"
#include "base/text.hpp"
#include "render/results.hpp"
#include "render/table.hpp"

namespace gputopo {
namespace {

std::vector<std::string> names_of(const Network& network, const std::vector<int>& hosts) {
  std::vector<std::string> names;
  for (const int host : hosts) names.push_back(network.cabling().hosts[host].name);
  return names;
}

std::vector<int> job_hosts(const Network& network, const Domain& domain) {
  return those_that(domain.hosts, [&](int host) {
    return network.cabling().hosts[host].role != HostRole::service;
  });
}

// Ascending.
std::vector<double> oversubscriptions(const Tier& tier) {
  std::vector<double> ratios;
  for (const Domain& domain : tier) {
    if (const auto ratio = domain.oversubscription()) ratios.push_back(*ratio);
  }
  std::ranges::sort(ratios);
  return ratios;
}

std::string span_text(const std::string& least, const std::string& most) {
  return least == most ? least : least + " to " + most;
}

template <typename Measure>
std::string span_over(const Tier& tier, Measure measure) {
  std::vector<int> values;
  for (const Domain& domain : tier) values.push_back(measure(domain));
  return span_text(std::to_string(std::ranges::min(values)),
                   std::to_string(std::ranges::max(values)));
}

std::string oversubscription_text(const Tier& tier) {
  const std::vector<double> ratios = oversubscriptions(tier);
  if (ratios.empty()) return "unknown";
  const std::string usual = figure(ratios[ratios.size() / 2]), worst = figure(ratios.back());
  return usual + ":1" + (usual == worst ? "" : ", at worst " + worst + ":1");
}

std::string tier_table(const Network& network) {
  if (network.tiers().empty())
    return network.narrowest().empty() ? "" : "All hosts are equally near to each other.\n";
  const bool physical = network.cabling().physical;
  std::vector<TableRow> rows{
      {"Tier", "Domains", "Hosts each", "Switches each", "Uplinks each", "Oversubscription"}};
  for (const Tier& tier : network.tiers()) {
    rows.push_back(
        {std::to_string(rows.size()), std::to_string(tier.size()),
         span_over(tier,
                   [&](const Domain& domain) { return count_of(job_hosts(network, domain)); }),
         span_over(tier, [](const Domain& domain) { return count_of(domain.switches); }),
         physical ? span_over(tier, [](const Domain& domain) { return count_of(domain.uplinks); })
                  : "unknown",
         oversubscription_text(tier)});
  }
  return format_table(rows);
}

// Of the narrowest tier that fits, or else the first of the widest.
std::string domain_table(const Network& network) {
  constexpr std::size_t most_rows = 10, longest_list = 44;
  const auto tiers = network.tiers();
  if (tiers.empty()) return "";
  const auto fitting = std::ranges::find_if(
      tiers.begin(), tiers.end() - 1, [](const Tier& tier) { return tier.size() <= most_rows; });
  std::vector<TableRow> rows{
      {fmt::format("Domain of tier {}", fitting - tiers.begin() + 1), "Hosts", "Names"}};
  const std::size_t shown = fitting->size() <= most_rows ? fitting->size() : most_rows - 2;
  for (const Domain& domain : std::span(*fitting).first(shown)) {
    const auto names = names_of(network, job_hosts(network, domain));
    const std::string list = compress_hostlist(names);
    rows.push_back({domain.name, std::to_string(names.size()),
                    list.size() <= longest_list ? list : names.front() + " ... " + names.back()});
  }
  const std::size_t more = fitting->size() - shown;
  return "\n" + format_table(rows) + (more > 0 ? fmt::format("... and {} more\n", more) : "");
}

std::string rates_text(const Cabling& cabling) {
  std::map<std::string, int> counts;
  const auto count = [&](const CableRate& rate) {
    ++counts[rate.gbps ? fmt::format("{} ({} GB/s)", rate.name, figure(*rate.gbps))
                       : "an unknown rate"];
  };
  for (const HostPort& port : cabling.ports) count(port.rate);
  for (const Cable& cable : cabling.cables) count(cable.rate);
  std::vector<std::pair<std::string, int>> sorted(counts.begin(), counts.end());
  std::ranges::stable_sort(sorted, std::greater<>(), [](const auto& each) { return each.second; });
  std::vector<std::string> pieces;
  for (const auto& [rate, cables] : sorted) pieces.push_back(fmt::format("{} at {}", cables, rate));
  return "Cables: " + join(pieces, ", ") + "\n";
}

std::string heading_of(const Network& network) {
  const Cabling& cabling = network.cabling();
  const auto compute = std::ranges::count(cabling.hosts, HostRole::compute, &NetworkHost::role);
  const int switches = count_of(cabling.switches);
  std::string text =
      fmt::format("{}: {}, {} {}", printable(cabling.name), counted(compute, "compute host"),
                  switches, switches == 1 ? "switch" : "switches");
  if (network.rails()) {
    text += fmt::format("\nRails: {}, with {} a host", *network.rails(),
                        counted(*network.usual_ports(), "port"));
  }
  return text + "\n" + (cabling.physical ? rates_text(cabling) : "");
}

Messages network_notes(const Network& network) {
  const Cabling& cabling = network.cabling();
  std::map<std::string_view, std::vector<std::string>> apart;
  for (int host = 0; host < count_of(cabling.hosts); ++host) {
    const HostRole role = cabling.hosts[host].role;
    if (role == HostRole::compute && network.domain_of(host)) continue;
    apart[role == HostRole::service    ? "taken to be for management or storage"
          : role == HostRole::cordoned ? "cordoned"
                                       : "of unknown place"]
        .push_back(cabling.hosts[host].name);
  }
  Messages notes;
  for (auto& [why, names] : apart) {
    std::ranges::sort(names, natural_less);
    notes.push_back(say("{} {} {}: {}", counted(count_of(names), "host"),
                        names.size() == 1 ? "is" : "are", why, some_names(names, 2)));
  }
  if (const int unnamed = cabling.unnamed_ports(); unnamed > 0)
    notes.push_back(say("the host of {} is unknown; {} takes a list of GUIDs and hosts",
                        counted(unnamed, "port"), Option::names));
  if (!cabling.physical)
    notes.emplace_back("the source tells which hosts are near, and no cables or rates");
  append(notes, cabling.notes);
  return notes;
}

Json network_host_json(const Network& network, int host) {
  Json::Array domains;
  for (int tier = 0; tier < count_of(network.tiers()); ++tier) {
    if (const auto domain = network.domain_of(host, tier))
      domains.emplace_back(network.tiers()[tier][*domain].name);
  }
  const NetworkHost& named = network.cabling().hosts[host];
  return Json::object(
      {{"name", named.name},
       {"ports", network.cabling().physical ? Json(network.ports_of(host).size()) : Json()},
       {"domains", std::move(domains)},
       {"role", name_of(named.role)}});
}

Json tier_json(const Network& network, const Tier& tier) {
  Json::Array domains;
  for (const Domain& domain : tier) {
    domains.push_back(Json::object(
        {{"name", domain.name},
         {"hosts", domain.hosts.size()},
         {"uplinks", network.cabling().physical ? Json(domain.uplinks.size()) : Json()},
         {"oversubscription", domain.oversubscription()}}));
  }
  const std::vector<double> ratios = oversubscriptions(tier);
  return Json::object(
             {{"oversubscription", ratios.empty() ? Json() : Json(ratios[ratios.size() / 2])}})
      .add("domains", std::move(domains));
}

Json tier_uses_json(const std::vector<TierUse>& uses) {
  Json list = Json::array();
  for (const TierUse& use : uses)
    list.push(Json::object({{"domains", use.domains}, {"crossings", use.crossings}}));
  return list;
}

}  // namespace

std::string to_text(const Network& network, Spelling spelling) {
  const std::string tables = tier_table(network) + domain_table(network);
  return heading_of(network) + (tables.empty() ? "" : "\n" + tables) +
         format_notes(network_notes(network), spelling);
}

Json to_json(const Network& network) {
  const Cabling& cabling = network.cabling();
  Json::Array hosts, tiers;
  for (int host = 0; host < count_of(cabling.hosts); ++host)
    hosts.push_back(network_host_json(network, host));
  for (const Tier& tier : network.tiers()) tiers.push_back(tier_json(network, tier));
  return Json::object(
             {{"name", cabling.name},
              {"switches", cabling.switches.size()},
              {"cables",
               cabling.physical ? Json(cabling.ports.size() + cabling.cables.size()) : Json()},
              {"unnamed_ports", cabling.unnamed_ports()},
              {"rails", network.rails()}})
      .add("tiers", std::move(tiers))
      .add("hosts", std::move(hosts))
      .add("notes", network_notes(network));
}

std::vector<std::string> explain_hosts(const HostChoice& choice) {
  std::vector<std::string> lines;
  const std::string hosts = counted(count_of(choice.hosts), "host");
  for (std::size_t tier = 0; tier < choice.tiers.size(); ++tier) {
    const TierUse &ours = choice.tiers[tier], &theirs = choice.by_name[tier];
    lines.push_back(fmt::format(
        "tier {}: {} in {}, with {}; {}", tier + 1, hosts, counted(ours.domains, "domain"),
        counted(ours.crossings, "crossing"),
        ours == theirs
            ? "name order gives the same"
            : fmt::format("name order gives {} and {}", theirs.domains, theirs.crossings)));
  }
  if (lines.empty())
    lines.push_back(hosts +
                    " in name order, since the network shows none to be nearer than others");
  if (!choice.optimal)
    lines.emplace_back(
        "the search stopped early; the widest tier has its fewest domains, and the others may not");
  return lines;
}

Json to_json(const HostChoice& choice) {
  return result_object()
      .add("hosts", choice.hosts)
      .add("tiers", tier_uses_json(choice.tiers))
      .add("optimal", choice.optimal)
      .add("name_order", tier_uses_json(choice.by_name))
      .add("warnings", choice.warnings);
}

}  // namespace gputopo
