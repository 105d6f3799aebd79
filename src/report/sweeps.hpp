#pragma once

#include <string>
#include <vector>

#include "report/choice.hpp"
#include "report/figure.hpp"
#include "report/wording.hpp"

namespace gputopo {

struct SweepCharts {
  std::vector<LineChart> charts;
  std::vector<std::string> notes;  ///< For the caption: what each prediction rests on.
  Messages warnings;
};

/// Every series against message size, with collectives beside their prediction. An input with no
/// series gets a line for each test that has three sizes or more.
SweepCharts sweep_charts(const Matrices& matrices, const Wording& wording);

}  // namespace gputopo
