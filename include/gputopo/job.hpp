#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gputopo/masks.hpp"
#include "gputopo/select.hpp"

/// Choosing GPUs for a job that has inherited masks, and starting it.
namespace gputopo {

/// The host that a process with this name runs on: the one of that name, or else the first.
int local_host(const Topology& topology, const std::string& host_name);

struct JobScope {
  Environment environment;
  int host = 0;           ///< The host that the masks speak of.
  bool one_host = false;  ///< Stay on it even where no mask is set.
};

struct JobChoice {
  Selection selection;
  std::vector<std::string> warnings;
};

/// select_gpus among the GPUs that the masks allow, all of one vendor, and, if there are enough,
/// idle ones with a sound fabric. A count of 0 shares all of them out among the groups.
JobChoice choose_for_job(const Topology& topology, SelectRequest request, const JobScope& scope);

/// The GPUs on one node that a launcher's own flags ask for, if they tell. Throws InputError if
/// the flags contradict each other.
std::optional<int> gpus_asked_by(const std::vector<std::string>& command);

/// Throws InputError if a launcher's flag would make it drop the mask that it inherits.
void check_keeps_mask(const std::vector<std::string>& command);

/// Replaces this process with the command, found by PATH and given to no shell. It returns only
/// if that fails, with errno's value.
int exec_command(const std::vector<std::string>& command, const EnvironmentChanges& changes);

/// A line for a POSIX shell that does what exec_command would.
std::string shell_line(const std::vector<std::string>& command, const EnvironmentChanges& changes);

}  // namespace gputopo
