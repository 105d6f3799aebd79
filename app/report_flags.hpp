#pragma once

#include <string_view>
#include <vector>

#include "command.hpp"
#include "gputopo/report.hpp"

/// What the flags and operands of `report` ask for.
namespace gputopo::app {

ReportFormat report_format(const Arguments& arguments);
/// For other commands: throws InputError if `-o` ends like a picture, a page or a spreadsheet.
void refuse_report_ending(const Arguments& arguments, std::string_view mend);
ReportOptions report_options(const Arguments& arguments);
/// Loads each file, and the topology that goes with it.
std::vector<ReportInput> report_inputs(const Arguments& arguments);

}  // namespace gputopo::app
