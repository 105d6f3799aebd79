#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/enums.hpp"

namespace gputopo::app {

struct Flag {
  std::string names;  ///< Such as `-n,--count`. The last is the one that Arguments knows it by.
  std::string value;  ///< What its value is called in help. It is empty for a switch.
  std::string help;
  bool repeats = false;
  /// What a shell offers as its value. A FILE, SOURCE or MODEL needs none.
  std::vector<std::string> choices;
};

inline Flag offering(Flag flag, std::vector<std::string> choices) {
  flag.choices = std::move(choices);
  return flag;
}

/// A parsed command line. A value of the wrong form throws an InputError that names the flag.
struct Arguments {
  std::map<std::string, std::vector<std::string>> flags;
  std::vector<std::string> operands;

  bool has(const std::string& flag) const { return flags.contains(flag); }
  std::string text(const std::string& flag, const std::string& fallback = "") const;
  std::vector<std::string> texts(const std::string& flag) const;
  /// A whole number from `lowest` up.
  std::optional<int> number(const std::string& flag, int lowest = 1) const;
  /// A list such as `0,2,4-7`, gathered over every use of the flag.
  std::vector<int> gpu_list(const std::string& flag) const;
  /// The same, but it must not be empty if it is given.
  std::vector<int> some_gpus(const std::string& flag) const;
  /// A number from 0 up.
  std::optional<double> seconds(const std::string& flag) const;
  /// The position of the flag's value among `words`, in any letter case.
  std::optional<int> choice(const std::string& flag, const std::vector<std::string>& words) const;

  /// The enumerator, up to `last`, that the flag's value names.
  template <typename Enum>
  std::optional<Enum> named(const std::string& flag, Enum last) const {
    return has(flag) ? std::optional(enum_named(flag, text(flag), last)) : std::nullopt;
  }
};

enum class Operands {
  none,
  files,
  program,  ///< Everything from the first word that is not ours, or from after `--`.
  shell,
};

struct Command {
  std::string name;
  std::string summary;
  std::string example;
  std::vector<Flag> flags;
  int (*run)(const Arguments& arguments) = nullptr;  ///< Gives the exit status.
  Operands operands = Operands::none;
};

/// The commands that serve one job, which `--help` lists together.
struct CommandGroup {
  std::string job;
  std::vector<Command> commands;
};

/// Parses the words after the program's name and runs the command that they name.
/// It reports errors on stderr, and gives the exit status. It adds `help` and `completion`.
int run_command_line(const std::string& program, const std::string& summary,
                     std::vector<CommandGroup> groups, std::vector<std::string> words);

}  // namespace gputopo::app
