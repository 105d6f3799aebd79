#pragma once

#include <array>
#include <string>
#include <string_view>

/// Notes of a measurement that bear on its verdict. They are told by their first words, so that
/// they outlast saving.
namespace gputopo {

enum class Trouble {
  wrong_data,  ///< The tool stopped at wrong data, and does not say whose.
  run_failed,  ///< It ended in an error.
  unread,      ///< Part of its output could not be read.
};

inline constexpr std::array<std::string_view, 3> trouble_openings{
    "wrong data: ", "the run failed: ", "not read: "};

inline std::string trouble_note(Trouble trouble, std::string_view text) {
  return std::string(trouble_openings.at(static_cast<std::size_t>(trouble))).append(text);
}

inline bool tells_of(Trouble trouble, std::string_view note) {
  return note.starts_with(trouble_openings.at(static_cast<std::size_t>(trouble)));
}

}  // namespace gputopo
