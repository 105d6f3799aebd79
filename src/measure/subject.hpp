#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "gputopo/measure.hpp"
#include "measure/backend.hpp"

namespace gputopo {

struct SubjectDevice {
  End end;           ///< With the topology's index, where there is a topology.
  int position = 0;  ///< In Backend::devices().
  std::optional<std::int64_t> free_bytes;
};

/// What is to be measured.
struct Subject {
  std::string backend_name;
  std::shared_ptr<Backend> backend;  ///< Shared with any thread whose copy hangs.
  std::string host;
  EndKind kind = EndKind::gpu;
  std::vector<SubjectDevice> devices;  ///< In order of index.
  std::optional<Topology> topology;    ///< Only if it holds every device.
  std::vector<std::string> warnings;

  const SubjectDevice& device(int index) const;
};

/// Looks at the live machine, opens the back end and picks the devices.
Subject open_subject(const MeasureRequest& request);

/// `GPU 3`, `NUMA node 1`
std::string end_name(EndKind kind, int index);

}  // namespace gputopo
