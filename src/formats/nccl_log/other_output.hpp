#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace gputopo {

/// What a job's log holds for the readers of topologies and results, which are far slower than that
/// of NCCL's lines. Lines keep their numbers.
class OtherOutput {
 public:
  void add(std::int64_t number, std::string_view line);
  /// Keeps the lines so far, where a job's script describes its machine, unless they are many.
  void keep_start();
  /// False if `add` would pass over all of these.
  bool may_want(std::string_view lines) const;

  /// All lines, if they are few and hold a result. Else the start and the runs of nccl-tests, or
  /// nothing if even those are too long.
  std::optional<std::string> take() &&;

 private:
  struct Lines {
    std::size_t room;
    std::optional<std::string> text{std::in_place};  ///< Nothing once it outgrows its room.
    std::int64_t count = 0;
    void add(std::int64_t number, std::string_view line);
  };

  Lines all_{std::size_t{1} << 20};
  Lines excerpt_{std::size_t{24} << 20};
  bool in_run_ = false;
};

}  // namespace gputopo
