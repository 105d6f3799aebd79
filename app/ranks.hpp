#pragma once

#include "command.hpp"
#include "gputopo/binding.hpp"

/// The two things that `bind` does. Each gives the exit status.
namespace gputopo::app {

int print_node_plan(const Arguments& arguments, BindRequest request, const Surroundings& around);
/// Binds this process as one rank, and becomes the program in the operands.
int start_rank(const Arguments& arguments, BindRequest request, const Surroundings& around);

}  // namespace gputopo::app
