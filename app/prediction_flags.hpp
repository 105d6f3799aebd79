#pragma once

#include <vector>

#include "command.hpp"
#include "render/predictions.hpp"

namespace gputopo::app {

std::vector<Flag> with_prediction_flags(std::vector<Flag> flags);
PredictionRequest prediction_request_of(const Arguments& arguments);

}  // namespace gputopo::app
