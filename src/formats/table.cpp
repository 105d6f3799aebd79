#include "formats/table.hpp"

#include "base/collections.hpp"
#include "base/text.hpp"
#include "formats/amd_smi/amd_smi.hpp"
#include "formats/capture/capture_file.hpp"
#include "formats/csv/bandwidths.hpp"
#include "formats/diagram/diagram.hpp"
#include "formats/hwloc/hwloc.hpp"
#include "formats/kubernetes/kubernetes.hpp"
#include "formats/native/measurement_json.hpp"
#include "formats/native/topology_json.hpp"
#include "formats/nccl/nccl.hpp"
#include "formats/nic_map/nic_map.hpp"
#include "formats/nvidia_smi/nvidia_smi.hpp"
#include "formats/results/printed_tools.hpp"
#include "formats/results/tools.hpp"
#include "formats/slurm/slurm.hpp"

namespace gputopo {
namespace {

std::vector<Format> network_rows() {
  return {
      {.name = "ibnetdiscover", .matches = looks_like_ibnetdiscover, .fabric = read_ibnetdiscover},
      {.name = "ibnetdiscover -p",
       .matches = looks_like_ibnetdiscover_ports,
       .fabric = read_ibnetdiscover_ports},
      {.name = "Slurm's topology.conf, or scontrol show topology",
       .matches = looks_like_topology_conf,
       .network = read_topology_conf,
       .exported = {"slurm-tree", "topology.conf", "Slurm's topology.conf, as a tree"},
       .write_network = write_slurm_tree},
      {.exported = {"slurm-block", "block.conf", "Slurm's topology.conf, as blocks"},
       .write_network = write_slurm_blocks},
      {.name = "Slurm's topology.yaml",
       .matches = looks_like_topology_yaml,
       .network = read_topology_yaml,
       .exported = {"slurm-yaml", "topology.yaml", "Slurm's topology.yaml"},
       .write_network = write_slurm_yaml},
      {.name = "kubectl get nodes -o json",
       .matches = looks_like_node_list,
       .network = read_node_list,
       .exported = {"k8s-labels", "labels.json", "Labels of nodes, for kubectl apply"},
       .write_network = write_node_labels},
  };
}

std::vector<Format> node_rows() {
  return {
      {.name = "a gputopo capture", .matches = looks_like_capture, .capture = parse_capture},
      {.name = "a gputopo measurement",
       .matches = looks_like_measurement,
       .machine = read_measured_machine,
       .measurement = read_measurement_json},
      {.name = "amd-smi topology --json",
       .matches = looks_like_amd_smi_json,
       .layout = Layout::pasted,
       .machine = read_amd_smi_json},
      {.name = "rocm-smi --showtopo --json",
       .matches = looks_like_rocm_smi_json,
       .layout = Layout::pasted,
       .machine = read_rocm_smi_json},
      {.name = "gputopo JSON",
       .matches = looks_like_topology_json,
       .machine = read_topology_json,
       .exported = {"json", ".json", "gputopo's own format"},
       .write = write_topology_json},
      {.name = "what NCCL_GRAPH_DUMP_FILE writes",
       .matches = looks_like_nccl_graph,
       .graph = true,
       .exported = {"nccl-graph", ".graph.xml", "Rings and trees for NCCL or RCCL"},
       .write = write_nccl_graph},
      {.name = "NCCL or RCCL topology XML",
       .matches = looks_like_nccl_xml,
       .layout = Layout::xml,
       .machine = read_nccl_xml,
       .exported = {"nccl-topo", ".xml", "A topology file for NCCL or RCCL"},
       .write = write_nccl_topo,
       .writes_one_host = true},
      {.name = "hwloc XML",
       .matches = looks_like_hwloc_xml,
       .layout = Layout::xml,
       .machine = read_hwloc_xml},
      {.name = "rocm-smi --showtopo or --shownodesbw, or amd-smi topology or xgmi",
       .matches = looks_like_amd_smi_text,
       .layout = Layout::pasted,
       .machine = read_amd_smi_text},
      {.name = "nvidia-smi topo -m",
       .matches = has_nvidia_smi_topo,
       .layout = Layout::pasted,
       .machine = read_nvidia_smi},
      {.matches = has_other_nvidia_smi, .machine = refuse_other_nvidia_smi},
      {.name = "a CSV of pairs", .matches = looks_like_pair_csv, .measurement = read_pair_csv},
      {.matches = looks_like_benchmark_table, .unmarked = true, .measurement = read_square_csv},
      {.name = "a bandwidth matrix as CSV",
       .matches = looks_like_matrix_csv,
       .unmarked = true,
       .machine = read_matrix_csv,
       .measurement = read_square_csv},
      // After the matrix, which is still a machine under the title that a benchmark gave it.
      {.name = join(printed_tool_names(), "; "),
       .matches = looks_like_printed_results,
       .measurement = read_printed_results},
      {.matches = looks_like_host_matrix, .measurement = read_host_matrix, .is_of_hosts = true},
      {.exported = {"gres", "gres.conf", "Slurm's gres.conf"},
       .write = write_gres,
       .writes_one_host = true},
      {.exported = {"nic-map", ".map", "Each GPU with its share of the NICs"},
       .write = write_nic_map,
       .writes_one_host = true},
      {.exported = {"dot", ".dot", "A graph for Graphviz"},
       .write = write_dot,
       .write_network = write_network_dot},
      {.exported = {"svg", ".svg", "A diagram"},
       .write = write_svg,
       .write_network = write_network_svg},
  };
}

}  // namespace

// Earlier rows win, both for a text and for the extension of a file to write.
const std::vector<Format>& formats() {
  static const std::vector<Format> all = [] {
    std::vector<Format> rows = network_rows();
    append(rows, node_rows());
    return rows;
  }();
  return all;
}

}  // namespace gputopo
