#pragma once

#include <functional>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "gputopo/error.hpp"

/// What all entries of the fuzzer use.
namespace gputopo::fuzz {

using Use = std::function<void()>;

inline bool every_use = false;

inline void attempt(const Use& use) {
  try {
    use();
  } catch (const InputError&) {
  } catch (const Unavailable&) {
  }
}

inline void require(bool holds, const char* promise) {
  if (!holds) throw std::logic_error(std::string("broken promise: ") + promise);
}

inline void require_readable(const Use& read_back) {
  try {
    read_back();
  } catch (const Error& error) {
    throw std::logic_error(std::string("broken promise: we read what we write: ") + error.what());
  }
}

// One for each input, by its length, since all would cost many times the parser.
inline void use_one(std::string_view input, const std::vector<Use>& uses) {
  if (!every_use) return attempt(uses[input.size() % uses.size()]);
  for (const Use& use : uses) attempt(use);
}

void read_job_log(std::string_view input);
void read_network(std::string_view input);
void read_host_results(std::string_view input);
void read_host_names(std::string_view input);

}  // namespace gputopo::fuzz
