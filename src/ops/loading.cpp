#include "ops/loading.hpp"

#include <algorithm>

#include "formats/load.hpp"
#include "formats/results/host_runs.hpp"
#include "gputopo/discover.hpp"
#include "gputopo/gpu_models.hpp"
#include "gputopo/job.hpp"
#include "gputopo/measured_topology.hpp"
#include "launch/launchers.hpp"
#include "ops/fleet_sources.hpp"

namespace gputopo::ops {
namespace {

// These options only fill gaps, and a user may take them for a way to ask "what if".
void warn_of_unused_facts(const Topology& topology, const LoadOptions& options,
                          Messages& warnings) {
  const GpuModel* model = find_gpu_model(options.gpu_model);
  const auto fits_model = [&](const Gpu& gpu) {
    const GpuModel* own = find_gpu_model(gpu.model);
    return own && own->arch == model->arch;
  };
  if (model && !topology.gpus().empty() && std::ranges::none_of(topology.gpus(), fits_model)) {
    warnings.push_back(say("{} gives its GPUs another model, so {} is not used", topology.name(),
                           Option::gpu_model));
  }
  const auto fits_speed = [&](const Nic& nic) {
    return nic.peak && nic.peak->gbps == options.nic_peak;
  };
  const auto has_nic_of_speed = [&](const Gpu& gpu) {
    return std::ranges::any_of(nearest_nics(topology, gpu),
                               [&](int nic) { return fits_speed(topology.nics()[nic]); });
  };
  if (options.nic_peak && std::ranges::none_of(topology.nics(), fits_speed)) {
    warnings.push_back(say("{} has no NIC of unknown speed, so {} is not used for it",
                           topology.name(), Option::nic_speed));
  } else if (options.nic_peak && !topology.gpus().empty() &&
             std::ranges::none_of(topology.gpus(), has_nic_of_speed)) {
    warnings.push_back(
        say("{} gives the speed of the GPUs' own NICs, so {} is used only for others",
            topology.name(), Option::nic_speed));
  }
}

// Its topology is replaced by the source's, if that names one.
Measurement measurement_of(const Source& source, Messages& warnings) {
  Measurement measurement = load_result(*source.measured);
  const std::string* path = std::get_if<std::string>(&*source.measured);
  if (path && *path != "-") measurement.name = *path;
  const LoadOptions& options = source.options;
  if (source.is_named()) {
    measurement.topology = load_gpus(source, warnings);
  } else if (measurement.topology && (!options.gpu_model.empty() || options.nic_peak)) {
    measurement.topology =
        topology_from(measurement.topology->description(), measurement.name, options);
  }
  return measurement;
}

}  // namespace

std::string default_source() {
  return std::string(variable_text(current_environment(), "GPUTOPO_TOPOLOGY"));
}

Topology load(const Source& source, Messages& warnings) {
  if (source.topology) return *source.topology;
  Topology topology = source.is_live() ? discover_topology(source.options)
                                       : load_topology(source.name_or_fallback(), source.options);
  warn_of_unused_facts(topology, source.options, warnings);
  return topology;
}

Measurement load_result(const ResultSource& source) {
  const std::string* path = std::get_if<std::string>(&source);
  return path ? load_measurement(*path) : std::get<Measurement>(source);
}

std::vector<Measurement> load_results(const ResultSource& source, Messages& warnings) {
  const std::string* path = std::get_if<std::string>(&source);
  if (!path || !is_fleet_folder(*path)) return {load_result(source)};
  std::vector<Measurement> results;
  Messages errors;
  const std::vector<std::string> files = sources_in_folder(*path);
  for (const std::string& file : files) {
    try {
      require_plain_file(file);
      results.push_back(load_measurement(file));
    } catch (const InputError& error) {
      std::optional<Measurement> crashed = result_of_unreadable(file);
      crashed ? results.push_back(std::move(*crashed)) : errors.push_back(error.message());
    }
  }
  if (files.empty()) throw InputError(*path + ": the folder is empty; save the results in it");
  if (errors.size() == files.size())
    throw InputError(say("no file of {} can be read; {}", *path, errors.front()));
  if (!errors.empty()) {
    warnings.push_back(say("{} of {} cannot be read, such as {}",
                           counted(std::ssize(errors), "file"), *path, errors.front()));
  }
  return results;
}

Topology load_gpus(const Source& source, Messages& warnings) {
  Topology topology = load(source, warnings);
  if (!topology.gpus().empty()) return topology;
  if (!source.is_live()) throw Unavailable(topology.name() + " has no GPU");
  throw Unavailable(
      say("no usable GPU on this machine; 'gputopo show' says why, and {} names another machine",
          Option::topology));
}

Topology load_for_planning(const Source& source, Messages& warnings, Objective objective) {
  if (!source.measured) return load_gpus(source, warnings);
  return measured_topology(measurement_of(source, warnings), {}, objective);
}

Topology load_for_launch(const Source& source, Messages& warnings, Objective objective) {
  const auto matched = [&](const Topology& described) {
    return match_to_live(described, local_host(described), live_or_empty(warnings));
  };
  if (!source.measured) {
    const Topology topology = load_gpus(source, warnings);
    return source.is_live() ? topology : matched(topology);
  }
  const Measurement measurement = measurement_of(source, warnings);
  const Topology machine =
      measurement.topology ? matched(*measurement.topology) : live_or_empty(warnings);
  return measured_topology(
      measurement, machine.gpus().empty() ? std::nullopt : std::optional(machine), objective);
}

// A source is the way round a machine that cannot be read, so that must not stop the job.
Topology live_or_empty(Messages& warnings) {
  try {
    return discover_topology();
  } catch (const Error& error) {
    warnings.push_back(say("the source is not checked against this machine: {}", error.message()));
    return Topology(Machine{.hosts = {Host{}}});
  }
}

}  // namespace gputopo::ops
