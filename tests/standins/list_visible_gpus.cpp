// Prints what the library learns from a runtime: a GPU a line, as identity, UUID and PCI address.

#include <cstdio>

#include "gputopo/assign.hpp"
#include "gputopo/error.hpp"

int main() {
  try {
    const auto identities = gputopo::visible_gpus();
    std::size_t ordinal = 0;
    for (const auto& gpu : gputopo::describe_visible_gpus()) {
      std::printf("%s %s %s\n", identities.at(ordinal++).str().c_str(),
                  gpu.uuid ? gpu.uuid->str().c_str() : "-",
                  gpu.bus_id ? gpu.bus_id->str().c_str() : "-");
    }
  } catch (const gputopo::Unavailable& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 3;
  }
}
