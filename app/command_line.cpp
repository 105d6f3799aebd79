// The only file that includes CLI11, whose header is slow to compile.

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <new>

#include "base/collections.hpp"
#include "base/message.hpp"
#include "base/text.hpp"
#include "command.hpp"
#include "console.hpp"
#include "gputopo/error.hpp"
#include "gputopo/version.hpp"
#include "manual.hpp"

namespace gputopo::app {
namespace {

using Words = std::vector<std::string>;

bool takes_next_word(const Command& command, std::string_view word) {
  return std::ranges::any_of(command.flags, [&](const Flag& flag) {
    return !flag.value.empty() && has(split(flag.names, ','), word);
  });
}

// Cuts off the program to run, so that none of its words is ever read as one of ours.
Words take_program(const Command& command, Words& words) {
  auto word = words.begin();
  while (word != words.end() && *word != "--" && word->starts_with('-')) {
    word += takes_next_word(command, *word) && word + 1 != words.end() ? 2 : 1;
  }
  Words program(word != words.end() && *word == "--" ? word + 1 : word, words.end());
  words.erase(word, words.end());
  return program;
}

std::string overview(const std::string& program, const std::string& summary,
                     const std::vector<CommandGroup>& groups) {
  std::string listing;
  for (const CommandGroup& group : groups) {
    listing += group.job + ":\n";
    for (const Command& command : group.commands)
      listing += fmt::format("  {:<10}  {}\n", command.name, command.summary);
    listing += "\n";
  }
  return fmt::format(
      "{1}\n\nUsage: {0} COMMAND [OPTIONS]\n\n{2}'{0} COMMAND --help' lists a "
      "command's options, and '{0} --version' gives the version.\n",
      program, summary, listing);
}

Command completion_command(const std::string& program) {
  return {.name = "completion",
          .summary = "Print the script that completes these commands in bash or zsh",
          .example = "source <(" + program + " completion bash)",
          .operands = Operands::shell};
}

// Flags may stand before the command's name.
const Command& take_command(const std::string& program, const std::vector<Command>& commands,
                            Words& words) {
  auto word = words.begin();
  while (word != words.end() && word->starts_with('-')) {
    const bool has_value = std::ranges::any_of(
        commands, [&](const Command& command) { return takes_next_word(command, *word); });
    word += has_value && word + 1 != words.end() ? 2 : 1;
  }
  Words names;
  for (const Command& command : commands) names.push_back(command.name);
  if (word == words.end()) {
    throw InputError(fmt::format("no command given; use one of {}, which '{} --help' describes",
                                 join(names, ", "), program));
  }
  const auto command = std::ranges::find(commands, *word, &Command::name);
  if (command == commands.end()) {
    const auto meant = closest_word(*word, names);
    throw InputError(fmt::format(
        "unknown command {}; {}", in_quotes(*word),
        meant ? "did you mean " + *meant + "?" : fmt::format("'{} --help' lists them", program)));
  }
  words.erase(word);
  return *command;
}

// Says what was probably meant by a word that the command does not take.
std::string stray_word_message(const Command& command, std::string_view word) {
  Words flags;
  for (const Flag& flag : command.flags) {
    for (const auto name : split(flag.names, ',')) flags.emplace_back(name);
  }
  if (!word.starts_with('-') || word == "-") {
    return fmt::format("{} takes no operand such as {}{}", command.name, in_quotes(word),
                       has(flags, "-t") ? "; a machine goes after -t" : "");
  }
  const std::string_view name = word.substr(0, word.find('='));
  const std::string lead = fmt::format("{} has no option {}", command.name, in_quotes(name));
  if (name == "-t" || name == "--topology") return lead + ", since it reads no saved machine";
  std::optional<std::string> meant;
  if (name.starts_with("--")) {
    std::erase_if(flags, [](const std::string& flag) { return !flag.starts_with("--"); });
    meant = closest_word(name, flags);
  }
  for (const char* count : {"--count", "--ranks", "--nodes"}) {
    const bool wants_count = name == "-n" || name == "-np" || (name == "--gpus" && !meant);
    if (wants_count && has(flags, count)) meant = count;
  }
  return meant ? lead + " (did you mean " + *meant + "?)" : lead;
}

// Nothing if help was asked for, and printed.
std::optional<Arguments> parse(const std::string& program, const Command& command, Words words) {
  const std::string name = program + " " + command.name;
  CLI::App parser(command.summary, name);
  parser.footer("Example:\n  " + command.example);
  parser.get_formatter()->column_width(28);
  parser.allow_extras();
  Arguments arguments;
  if (command.operands == Operands::program) {
    arguments.operands = take_program(command, words);
    parser.add_option("command", "The program to run, and its arguments")->type_name("...");
  } else if (command.operands == Operands::files) {
    parser.add_option("files", arguments.operands, "Files to read")->type_name("");
  } else if (command.operands == Operands::shell) {
    parser.add_option("shell", arguments.operands.emplace_back(), "bash or zsh")
        ->type_name("")
        ->required();
  }
  std::vector<CLI::Option*> options;
  for (const Flag& flag : command.flags) {
    CLI::Option* option = parser.add_option(flag.names)->description(flag.help);
    option->type_name(flag.value)->expected(flag.value.empty() ? 0 : 1);
    if (flag.repeats || flag.value.empty()) option->take_all();
    options.push_back(option);
  }
  try {
    std::ranges::reverse(words);
    parser.parse(words);
  } catch (const CLI::CallForHelp&) {
    print(parser.help());
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw InputError(fmt::format("{}; see '{} --help'", error.what(), name));
  }
  for (const std::string& word : parser.remaining()) {
    if (word == "--") continue;
    throw InputError(fmt::format("{}; see '{} --help'", stray_word_message(command, word), name));
  }
  for (std::size_t i = 0; i < options.size(); ++i) {
    const std::string key(split(command.flags[i].names, ',').back());
    if (options[i]->count() > 0) arguments.flags[key] = options[i]->results();
  }
  return arguments;
}

}  // namespace

int run_command_line(const std::string& program, const std::string& summary,
                     std::vector<CommandGroup> groups, std::vector<std::string> words) {
  try {
    groups.push_back({"Set up your shell", {completion_command(program)}});
    std::vector<Command> commands;
    for (const CommandGroup& group : groups) append(commands, group.commands);
    if (words == Words{"help", "--man"}) {
      print(man_page(program, summary, commands));
      return 0;
    }
    const Words asking{"-h", "--help", "help", "--version"};
    if (words.size() == 2 && words[0] == "help") {
      words = has(asking, words[1]) ? Words{words[1]} : Words{words[1], "--help"};
    }
    if (words.size() == 1 && has(asking, words[0])) {
      print(words[0] == "--version" ? fmt::format("{} {}\n", program, version())
                                    : overview(program, summary, groups));
      return 0;
    }
    const Command& command = take_command(program, commands, words);
    const auto arguments = parse(program, command, std::move(words));
    if (!arguments) return 0;
    if (command.operands != Operands::shell) return command.run(*arguments);
    print(completion_script(arguments->operands.front(), program, commands));
    return 0;
  } catch (const InputError& error) {
    tell(say("error: {}", error.message()));
    return 2;
  } catch (const Error& error) {
    tell(say("error: {}", error.message()));
    return 3;
  } catch (const std::bad_alloc&) {
    tell("error: out of memory; raise this process's memory limit, or give a smaller input");
    return 3;
  } catch (const std::exception& error) {
    tell(fmt::format("error: {}", error.what()));
    return 3;
  }
}

}  // namespace gputopo::app
