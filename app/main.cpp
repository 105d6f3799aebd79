#include "commands/commands.hpp"

int main(int argc, char** argv) {
  using namespace gputopo::app;
  return run_command_line("gputopo",
                          "gputopo knows how GPUs, CPUs and NICs are wired, and acts on it.",
                          {
                              show_command(),
                              catalog_command(),
                              select_command(),
                              nodes_command(),
                              pairs_command(),
                              run_command(),
                              bind_command(),
                              route_command(),
                              explore_command(),
                              report_command(),
                              measure_command(),
                              check_command(),
                              capture_command(),
                              export_command(),
                          },
                          {argv + 1, argv + argc});
}
