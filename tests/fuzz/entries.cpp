#include "entries.hpp"

#include <cmath>
#include <map>
#include <stdexcept>

#include "base/collections.hpp"
#include "base/sizes.hpp"
#include "base/text.hpp"
#include "gputopo/binding.hpp"
#include "gputopo/check.hpp"
#include "gputopo/error.hpp"
#include "gputopo/failure.hpp"
#include "gputopo/job.hpp"
#include "gputopo/limits.hpp"
#include "gputopo/measured_topology.hpp"
#include "gputopo/nccl_graph.hpp"
#include "gputopo/predict.hpp"
#include "gputopo/report.hpp"
#include "gputopo/routing.hpp"
#include "gputopo/uuid.hpp"
#include "promises.hpp"
#include "render/results.hpp"
#include "render/topology_text.hpp"

namespace gputopo::fuzz {
namespace {

// Larger machines are read and shown, but a search on them would use up the fuzzer's time.
constexpr std::size_t most_planned_gpus = 8;

const Topology& catalog_topology(const std::string& name) {
  static std::map<std::string, Topology> loaded;
  if (!loaded.contains(name)) loaded.emplace(name, load_topology(name));
  return loaded.at(name);
}

// The first line chooses one of the machines, and is taken off the input.
const Topology& chosen_machine(std::string_view& input) {
  const auto line = input.substr(0, input.find('\n'));
  input.remove_prefix(std::min(input.size(), line.size() + 1));
  for (const char* name : {"mi250", "dgx-a100", "frontier"}) {
    if (line == name) return catalog_topology(name);
  }
  return catalog_topology("dgx1-v100");
}

void plan_on(const Topology& topology, std::string_view input) {
  if (topology.gpus().size() > most_planned_gpus) return;
  SelectRequest pair;
  pair.count = 2;
  const BindRequest pinned{.pin_nics = {NicUser::ucx, NicUser::libfabric}, .masks_optional = true};
  const auto gpus = topology.gpu_indices();
  const auto predict = [&] {
    const Cluster cluster({{topology, {}, 2}});
    CollectiveModel(cluster, cluster_rings(cluster)).best(Collective::all_reduce, 1 << 20);
  };
  use_one(
      input,
      {[&] { mask_for(topology, choose_for_job(topology, pair, {}).selection.groups.at(0).gpus); },
       [&] { plan_binding(topology, pinned, {}, std::nullopt); },
       [&] {
         plan_routes(topology, gpus, named_traffic("all-to-all", gpus).value(),
                     RoutePolicy::greedy);
       },
       [&] {
         if (gpus.size() <= 4) predict();
       },
       [] {}});
}

void read_topology(std::string_view input) {
  const NodeEvidence node = parse_node(input);
  const Topology& topology = node.topology;
  for (const Link& link : topology.links()) {
    require(std::isfinite(link.peak.gbps) && link.peak.gbps > 0, "a peak is finite and positive");
  }
  const auto export_all = [&] {
    for (const ExportFormat& format : export_formats()) {
      attempt([&] { export_topology(topology, format.name); });
    }
  };
  use_one(input,
          {[&] {
             to_text(ops::show({.source = {.topology = topology}, .environment = {}}), as_argument);
           },
           [&] { check_node(node); }, [&] { check_against(node, topology); }, export_all,
           [&] {
             require_readable([&] { parse_topology(export_topology(topology, "json").content); });
           },
           [&] {
             if (node.capture) node.capture->anonymised().build();
           }});
  plan_on(topology, input);
}

void require_sound(const std::optional<double>& figure) {
  require(!figure || (std::isfinite(*figure) && *figure >= 0),
          "a figure is finite and not negative");
}

void read_results(std::string_view input) {
  const Measurement measurement = parse_measurement(input);
  for (const MeasuredMatrix& matrix : measurement.matrices) {
    require(matrix.cells.size() == matrix.rows.size(), "each row has cells");
    for (const auto& row : matrix.cells) {
      require(row.size() == matrix.columns.size(), "each column has a cell");
      for (const Cell& cell : row) require_sound(cell.value);
    }
  }
  for (const Series& series : measurement.series) {
    require(series.bytes.size() == series.values.size(), "each size has a value");
    for (const auto& value : series.values) require_sound(value);
  }
  const auto draw = [&](ReportFormat format) { render_report({{measurement}}, format); };
  use_one(input,
          {[&] { draw(ReportFormat::text); }, [&] { draw(ReportFormat::csv); },
           [&] { draw(ReportFormat::svg); }, [&] { check_measurement(measurement); },
           [&] { check_measurement(measurement, {catalog_topology("dgx1-v100")}); },
           [&] { measured_topology(measurement); },
           [&] { require_readable([&] { parse_measurement(measurement_text(measurement)); }); }});
}

void read_graph(std::string_view input) {
  const Topology& topology = chosen_machine(input);
  const int nodes = topology.nics().empty() || !contains(input, "<net") ? 1 : 2;
  check_nccl_graph(input, Cluster({{topology, {0, 1, 2, 3}, nodes}}));
}

void read_traffic(std::string_view input) {
  const Topology topology = catalog_topology("dgx1-v100");
  const std::vector<int> gpus{0, 1, 4, 5};
  const auto named = named_traffic(input, gpus);
  const Traffic traffic = named ? *named : parse_traffic(input, topology, gpus);
  const auto by = [&](RoutePolicy policy) -> Use {
    return [&, policy] {
      require(std::isfinite(plan_routes(topology, gpus, traffic, policy).seconds),
              "a plan's time is finite");
    };
  };
  use_one(input, {by(RoutePolicy::relay), by(RoutePolicy::split), by(RoutePolicy::greedy)});
}

Environment environment_of(std::string_view lines) {
  Environment environment;
  for (const auto line : split(lines, '\n')) {
    const auto equals = line.find('=');
    if (equals != line.npos) environment.emplace(line.substr(0, equals), line.substr(equals + 1));
  }
  return environment;
}

// The catalog has no UUIDs or MIG slices for a mask to name.
Topology with_ids(const Topology& topology, bool sliced) {
  Machine machine = topology.description();
  for (Gpu& gpu : machine.gpus) {
    const std::string digit = std::to_string(gpu.index);
    gpu.uuid = "GPU-" + digit +
               (topology.gpus()[0].vendor == Vendor::amd ? "000000000000abc"
                                                         : "0000000-0000-4000-8000-000000000abc");
    if (!sliced) continue;
    gpu.slice = Slice::mig;
    gpu.mig_path = "MIG-" + gpu.uuid + "/1/0";
    gpu.uuid.replace(0, 3, "MIG");
  }
  return Topology(std::move(machine));
}

void read_masks(std::string_view input) {
  static const std::vector<Topology> machines{
      catalog_topology("dgx1-v100"), with_ids(catalog_topology("dgx1-v100"), false),
      with_ids(catalog_topology("pcie-8gpu"), true), with_ids(catalog_topology("mi250"), false)};
  const Environment environment = environment_of(input);
  for (const Topology& topology : machines) {
    runtime_visibility(topology, environment);
    const auto gpus = allocated_gpus(topology, environment).gpus;
    require(sorted_unique(gpus).size() == gpus.size(), "a mask shows each GPU once");
    if (gpus.empty()) continue;
    Environment written;
    for (const auto& [name, value] : mask_for(topology, gpus)) {
      if (value) written[name] = *value;
    }
    require(runtime_visibility(topology, written).gpus == gpus, "our mask shows the same GPUs");
  }
}

// Form feeds part the variables of the rank from those of each ancestor.
void read_launchers(std::string_view input) {
  const Topology& topology = chosen_machine(input);
  Surroundings around;
  around.reachable_cpus = around.online_cpus = cpus_of_host(topology);
  for (const auto variables : split(input, '\f')) {
    around.ancestors.push_back({100 + count_of(around.ancestors), "mpirun",
                                environment_of(variables), around.reachable_cpus, ""});
  }
  around.self = around.ancestors.front();
  around.self.affinity = CpuSet({0, 1});
  around.ancestors.erase(around.ancestors.begin());
  const auto local = find_local_rank(around);
  job_cpus(around, local);
  const auto with = [&](Surplus surplus) -> Use {
    return [&, surplus] {
      plan_binding(topology, {.surplus = surplus, .cpus_are_local = true}, around, local);
    };
  };
  use_one(input, {with(Surplus::refuse), with(Surplus::none), with(Surplus::share)});
}

void read_flags(std::string_view input) {
  std::vector<std::string> command;
  for (const auto word : split(input, ' ')) command.emplace_back(word);
  attempt([&] { require(gpus_asked_by(command).value_or(1) >= 1, "a count is positive"); });
  require(group_size_of(command).value_or(1) >= 1, "a group is not empty");
  attempt([&] { check_keeps_mask(command); });
  const Launch launch = carry_choice({command, {{"CUDA_VISIBLE_DEVICES", "1,0"}}});
  require(launch.command.size() >= command.size(), "no word is lost");
  shell_line(launch.command, launch.environment);
}

void read_values(std::string_view input) {
  attempt([&] {
    const CpuSet cpus = CpuSet::parse(input);
    require(CpuSet::parse(cpus.str()) == cpus, "a CPU list is read back");
  });
  if (const auto cpus = CpuSet::parse_mask(input)) {
    require(CpuSet::parse_mask(cpus->mask()) == cpus, "a CPU mask is read back");
  }
  if (const auto uuid = GpuUuid::parse(input)) {
    require(GpuUuid::parse(uuid->str()) == uuid, "a UUID is read back");
  }
  if (const auto address = PciAddress::parse(input)) {
    require(PciAddress::parse(address->str()) == address, "a PCI address is read back");
  }
  PcieMode::generation_of(input);
  attempt([&] { parse_number_list(input, limits::gpus); });
  attempt([&] {
    for (const auto bytes : parse_sizes(input)) format_size(bytes);
  });
  attempt([&] { require(parse_nic_speed(input) > 0, "a NIC's speed is positive"); });
  attempt([&] { parse_objective(input); });
  attempt([&] { parse_collective(input); });
  attempt([&] { without(catalog_topology("dgx1-v100"), parse_failure(input)); });
  require(printable(printable(input)) == printable(input), "printable text stays as it is");
}

template <Entry read>
void refusing(std::string_view input) {
  attempt([&] { read(input); });
}

}  // namespace

void try_every_use() { every_use = true; }

Entry entry_named(std::string_view name) {
  static const std::map<std::string_view, Entry> entries{
      {"topology", refusing<read_topology>},
      {"results", refusing<read_results>},
      {"graph", refusing<read_graph>},
      {"traffic", refusing<read_traffic>},
      {"masks", refusing<read_masks>},
      {"launchers", refusing<read_launchers>},
      {"flags", refusing<read_flags>},
      {"values", refusing<read_values>},
      {"network", refusing<read_network>},
      {"hosts", refusing<read_host_names>},
      {"host-results", refusing<read_host_results>},
      {"job-log", refusing<read_job_log>}};
  const auto found = entries.find(name);
  if (found == entries.end()) throw std::invalid_argument("no entry " + std::string(name));
  return found->second;
}

}  // namespace gputopo::fuzz
