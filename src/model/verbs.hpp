#pragma once

#include "gputopo/machine.hpp"

namespace gputopo {

/// Whether such a port is a device of the InfiniBand verbs, as `mlx5_0` is.
inline bool speaks_verbs(NicKind kind) {
  return kind == NicKind::infiniband || kind == NicKind::roce;
}

}  // namespace gputopo
