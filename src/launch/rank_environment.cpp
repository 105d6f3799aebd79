#include "launch/rank_environment.hpp"

#include <fmt/format.h>

#include "gputopo/error.hpp"
#include "gputopo/limits.hpp"
#include "launch/launchers.hpp"
#include "launch/plain_word.hpp"
#include "util/collections.hpp"
#include "util/files.hpp"
#include "util/text.hpp"

namespace gputopo {
namespace {

bool host_has_vendor(const Topology& topology, int host, Vendor vendor) {
  return std::ranges::any_of(topology.gpus(), [&](const Gpu& gpu) {
    return gpu.vendor == vendor && topology.part(gpu.part).host == host;
  });
}

EnvironmentChanges mask_of_no_gpu(const Topology& topology, const BindRequest& request) {
  if (!host_has_vendor(topology, request.host, Vendor::amd)) {
    EnvironmentChanges changes{{"CUDA_VISIBLE_DEVICES", ""}};
    if (!host_has_vendor(topology, request.host, Vendor::nvidia)) {
      changes["ROCR_VISIBLE_DEVICES"] = "";
    }
    return changes;
  }
  // Some releases of HIP take an empty variable for an unset one, so ROCr's does the hiding.
  EnvironmentChanges changes{{"ROCR_VISIBLE_DEVICES", ""},
                             {"HIP_VISIBLE_DEVICES", {}},
                             {"CUDA_VISIBLE_DEVICES", {}},
                             {"GPU_DEVICE_ORDINAL", {}}};
  if (request.mask_style.hip) changes["HIP_VISIBLE_DEVICES"] = "";
  if (host_has_vendor(topology, request.host, Vendor::nvidia)) changes["CUDA_VISIBLE_DEVICES"] = "";
  return changes;
}

bool speaks_verbs(const Nic& nic) {
  return nic.kind == NicKind::infiniband || nic.kind == NicKind::roce;
}

void note_unless_noted(std::vector<std::string>& notes, const std::string& note) {
  if (!has(notes, note)) notes.push_back(note);
}

// A file can give any text as a name, and the libraries read `,` and `^` as their own syntax.
std::vector<int> with_plain_names(const Topology& topology, std::vector<int> nics,
                                  std::vector<std::string>& notes) {
  std::erase_if(nics, [&](int position) {
    const std::string& name = topology.nics()[position].name;
    if (is_plain_word(name, "_.:@+-")) return false;
    note_unless_noted(notes,
                      fmt::format("the NIC name {} cannot stand in a variable, and is left out",
                                  in_quotes(name)));
    return true;
  });
  return nics;
}

struct NicPin {
  std::string variable;
  std::vector<std::string> entries;  // empty where no NIC suits the library
  std::string prefix;
};

NicPin ucx_pin(const Topology& topology, const std::vector<int>& nics) {
  NicPin pin{"UCX_NET_DEVICES"};
  for (const int position : nics) {
    const Nic& nic = topology.nics()[position];
    if (speaks_verbs(nic)) pin.entries.push_back(fmt::format("{}:{}", nic.name, nic.port));
    if (nic.kind == NicKind::ethernet) pin.entries.push_back(nic.name);
  }
  return pin;
}

// Each provider has its own variable, and those of verbs and tcp take one name.
NicPin libfabric_pin(const Topology& topology, const std::vector<int>& nics) {
  if (nics.empty()) return {};
  const Nic& first = topology.nics()[nics.front()];
  if (speaks_verbs(first)) return {"FI_VERBS_DEVICE_NAME", {first.name}};
  if (first.kind == NicKind::ethernet) return {"FI_TCP_IFACE", {first.name}};
  if (first.kind == NicKind::efa) return {"FI_EFA_IFACE", names_of_nics(topology, nics)};
  // The number of an `hsn` interface need not be that of its device.
  if (!first.name.starts_with("cxi")) return {};
  return {"FI_CXI_DEVICE_NAME", names_of_nics(topology, nics)};
}

// It must not depend on which GPUs a rank sees. Where some are hidden, only the ports can tell.
std::vector<int> nics_for_whole_node(const Topology& topology, int host) {
  std::vector<int> nics;
  if (hidden_gpu_count(topology) == 0) {
    for (const Gpu& gpu : topology.gpus()) {
      if (topology.part(gpu.part).host != host) continue;
      for (const int position : nearest_nics(topology, gpu)) nics.push_back(position);
    }
    return sorted_unique(nics);
  }
  double fastest = 0;
  for (int position = 0; position < count_of(topology.nics()); ++position) {
    const Nic& nic = topology.nics()[position];
    if (!speaks_verbs(nic) || nic.state == PortState::down) continue;
    if (topology.part(nic.part).host != host) continue;
    const double peak = nic.peak ? nic.peak->gbps : 0;
    if (peak > fastest) nics.clear();
    fastest = std::max(fastest, peak);
    if (peak == fastest) nics.push_back(position);
  }
  return nics;
}

// Without the `=`, mlx5_1 would match mlx5_10 too.
NicPin nccl_pin(const Topology& topology, const std::vector<int>& nics) {
  NicPin pin{"NCCL_IB_HCA", {}, "="};
  for (const int position : nics) {
    const Nic& nic = topology.nics()[position];
    if (!speaks_verbs(nic)) continue;
    const bool has_other_port = std::ranges::any_of(topology.nics(), [&](const Nic& other) {
      return other.part == nic.part && other.name == nic.name && other.port != nic.port;
    });
    pin.entries.push_back(has_other_port ? fmt::format("{}:{}", nic.name, nic.port) : nic.name);
  }
  return pin;
}

// The environment would overrule NCCL's files.
bool set_in_nccl_files(const Environment& inherited, const std::string& variable) {
  std::string own(variable_text(inherited, "NCCL_CONF_FILE"));
  if (own.empty()) own = fmt::format("{}/.nccl.conf", variable_text(inherited, "HOME"));
  return std::ranges::any_of(
      std::vector<std::string>{own, "/etc/nccl.conf"}, [&](const auto& path) {
        try {
          return path != "-" && contains("\n" + read_file(path), "\n" + variable + "=");
        } catch (const InputError&) {
          return false;
        }
      });
}

}  // namespace

int hidden_gpu_count(const Topology& topology) {
  std::int64_t count = 0;
  for (const Observation& seen : topology.description().observations) {
    if (seen.sign == Sign::gpu_hidden)
      count += std::clamp<std::int64_t>(seen.count, 1, limits::gpus);
  }
  return static_cast<int>(std::min<std::int64_t>(count, limits::gpus));
}

std::vector<std::string> names_of_nics(const Topology& topology, const std::vector<int>& nics) {
  std::vector<std::string> names;
  for (const int position : nics) {
    const std::string& name = topology.nics()[position].name;
    if (!has(names, name)) names.push_back(name);
  }
  return names;
}

EnvironmentChanges rank_mask(const Topology& topology, const std::vector<int>& gpus,
                             const BindRequest& request, const Environment& inherited) {
  EnvironmentChanges changes = gpus.empty() ? mask_of_no_gpu(topology, request)
                                            : mask_for(topology, gpus, request.mask_style);
  const auto remove_if_copy = [&](const char* name) {
    const auto value = variable_text(inherited, name);
    if (!value.empty() && (value == variable_text(inherited, "CUDA_VISIBLE_DEVICES") ||
                           value == variable_text(inherited, "ROCR_VISIBLE_DEVICES"))) {
      changes.emplace(name, std::nullopt);
    }
  };
  remove_if_copy("ZE_AFFINITY_MASK");
  if (!host_has_vendor(topology, request.host, Vendor::amd)) {
    for (const char* name : {"ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"}) {
      remove_if_copy(name);
    }
  }
  return changes;
}

EnvironmentChanges nic_variables(const Topology& topology, const std::vector<int>& nics,
                                 const BindRequest& request, const Environment& inherited,
                                 std::vector<std::string>& notes) {
  const std::vector<int> named = with_plain_names(topology, nics, notes);
  EnvironmentChanges changes{{"GPUTOPO_NICS", join(names_of_nics(topology, named), ",")}};
  const auto pin = [&](std::string_view library, const NicPin& wanted, bool in_a_file = false) {
    std::string note;
    if (wanted.entries.empty()) {
      note = fmt::format("{} is not pinned for ranks that have no NIC of a kind that it uses",
                         library);
    } else if (in_a_file || inherited.contains(wanted.variable)) {
      note = fmt::format("{} is set already, and stays as it is", wanted.variable);
    } else {
      changes[wanted.variable] = wanted.prefix + join(wanted.entries, ",");
    }
    if (!note.empty()) note_unless_noted(notes, note);
  };
  if (has(request.pin_nics, NicUser::ucx)) pin("UCX", ucx_pin(topology, named));
  if (has(request.pin_nics, NicUser::libfabric)) pin("libfabric", libfabric_pin(topology, named));
  if (has(request.pin_nics, NicUser::nccl)) {
    const NicPin wanted = nccl_pin(
        topology, with_plain_names(topology, nics_for_whole_node(topology, request.host), notes));
    pin("NCCL", wanted, set_in_nccl_files(inherited, wanted.variable));
  }
  return changes;
}

}  // namespace gputopo
