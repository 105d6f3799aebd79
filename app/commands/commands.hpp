#pragma once

#include "check.hpp"
#include "command.hpp"

namespace gputopo::app {

Command show_command();
Command catalog_command();
Command select_command();
Command nodes_command();
Command pairs_command();
Command run_command();
Command bind_command();
Command route_command();
Command explore_command();
Command report_command();
Command measure_command();
Command capture_command();
Command export_command();

}  // namespace gputopo::app
