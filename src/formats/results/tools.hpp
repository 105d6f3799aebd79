#pragma once

#include <string_view>

#include "gputopo/measurement.hpp"

/// Readers of other tools' results. Each takes the result of normalise_text, and throws InputError
/// with the place and the mend.
namespace gputopo {

struct CsvMatrix;

bool looks_like_nccl_tests(std::string_view text);
Measurement read_nccl_tests(std::string_view text);
bool looks_like_nccl_tests_json(std::string_view text);
Measurement read_nccl_tests_json(std::string_view text);

bool looks_like_perftest(std::string_view text);
Measurement read_perftest(std::string_view text);

bool looks_like_osu(std::string_view text);
Measurement read_osu(std::string_view text);

bool looks_like_nvbandwidth_json(std::string_view text);
Measurement read_nvbandwidth_json(std::string_view text);
bool looks_like_nvbandwidth(std::string_view text);
Measurement read_nvbandwidth(std::string_view text);

bool looks_like_p2p_test(std::string_view text);
Measurement read_p2p_test(std::string_view text);

bool looks_like_rocm_bandwidth_test(std::string_view text);
Measurement read_rocm_bandwidth_test(std::string_view text);

bool looks_like_transferbench(std::string_view text);
Measurement read_transferbench(std::string_view text);

/// A row for each pair.
bool looks_like_pair_csv(std::string_view text);
Measurement read_pair_csv(std::string_view text);

/// A table that a benchmark printed, though too little of its output to tell which.
bool looks_like_benchmark_table(std::string_view text);
Measurement read_square_csv(std::string_view text);
/// Its one matrix, with the notes that hold whatever its labels name.
Measurement result_of_square(const CsvMatrix& table);

/// A square whose labels are hosts.
bool looks_like_host_matrix(std::string_view text);
Measurement read_host_matrix(std::string_view text);

}  // namespace gputopo
