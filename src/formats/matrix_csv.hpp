#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "gputopo/load.hpp"
#include "gputopo/matrix.hpp"

namespace gputopo {

/// The output of a benchmark tool, whose tables are measurements and not a machine.
bool looks_like_benchmark_result(std::string_view text);
[[noreturn]] Machine refuse_benchmark_result(std::string_view text, const LoadOptions& options);

bool looks_like_matrix_csv(std::string_view text);
Machine read_matrix_csv(std::string_view text, const LoadOptions& options);

/// `places` names each row in messages. Without it, rows go by their GPU.
Machine describe_matrix(const BandwidthMatrix& matrix, std::vector<std::string> places = {});

}  // namespace gputopo
