#pragma once

#include <string_view>

/// The ways by which text from outside enters the library, for the fuzzer and for replays.
namespace gputopo::fuzz {

/// Parses the input and uses the result. A refusal is a right answer, so whatever it throws is a
/// fault.
using Entry = void (*)(std::string_view input);

/// Throws std::invalid_argument if no entry has this name.
Entry entry_named(std::string_view name);

/// From now on, entries put what they parse to all of their uses, and not to one.
void try_every_use();

}  // namespace gputopo::fuzz
