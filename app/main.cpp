#include "commands/commands.hpp"

int main(int argc, char** argv) {
  using namespace gputopo::app;
  return run_command_line(
      "gputopo", "gputopo knows how GPUs, CPUs and NICs are wired, and acts on it.",
      {
          {"See how a machine or a network is wired",
           {show_command(), catalog_command(), capture_command(), export_command()}},
          {"Place a job", {select_command(), run_command(), bind_command(), nodes_command()}},
          {"Plan its traffic", {route_command(), explore_command()}},
          {"Measure, and find faults",
           {check_command(), measure_command(), pairs_command(), report_command()}},
      },
      {argv + 1, argv + argc});
}
