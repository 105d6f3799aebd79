#pragma once

#include <string>
#include <string_view>

#include "gputopo/job_log.hpp"

/// What NCCL's messages mean. Their wording is from NCCL 2.3 to 2.30, and from RCCL.
namespace gputopo {

enum class InfoTopic {
  channel,
  network,
  communicator,
  setting,
  chosen_network,
  peer_access,
  address,
  version,
  other
};

InfoTopic topic_of_info(std::string_view message);

/// Adds what an INFO message says to its process and its log. One that is `cut` may lack its end.
void read_nccl_info(InfoTopic topic, std::string_view message, bool cut, LoggedProcess& process,
                    JobLog& log);

/// `2.26.2` from text that starts with NCCL's or RCCL's banner, or else nothing.
std::string version_in_banner(std::string_view text);

enum class WarningKind {
  advice,  ///< Healthy jobs print it too.
  echo,    ///< Another process went away.
  error,
  fatal,  ///< No communicator outlives it.
};

WarningKind kind_of_warning(std::string_view message);

/// Whether this line, of the program and not of NCCL, says that a collective failed or hung.
bool tells_of_failed_collective(std::string_view line);

}  // namespace gputopo
