#include <cstdio>
#include <gputopo/load.hpp>
#include <gputopo/select.hpp>

// NOLINTNEXTLINE(bugprone-exception-escape): it fails the test
int main() {
  const auto selection = gputopo::select_gpus(gputopo::load_topology("dgx1-v100"), {.count = 4});
  for (const int gpu : selection.groups.front().gpus) std::printf("%d ", gpu);
}
