#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace gputopo {

/// Reads a file, a pipe, or `-` for standard input. Throws InputError past the size limit.
std::string read_file(const std::string& path);

/// Gives whether it wants more.
using PieceTaker = std::function<bool(std::string_view piece)>;
/// As read_file, for a file of any size.
void read_in_pieces(const std::string& path, const PieceTaker& take);
/// For gathering the pieces of a file within the size limit.
void append_piece(std::string& content, std::string_view piece);
[[noreturn]] void refuse_large_file(const std::string& name);
/// What messages call it: the path, or `standard input`.
std::string name_of_file(const std::string& path);

/// Writes a file whole or not at all, or standard output for `-`. Throws InputError.
void write_file(const std::string& path, std::string_view content);

/// As write_file, but what is there moves to `PATH.1` or the next free number, unless it is `own`.
/// That holds for any number of writers at once, and needs no lock. Gives the names that it used.
std::vector<std::string> write_file_keeping_others(const std::string& path,
                                                   std::string_view content, std::string_view own);

/// The file that writing to this path makes or replaces.
std::string written_file(const std::string& path);

/// False also if it cannot be read.
bool file_holds(const std::string& path, std::string_view content);

/// Undoes what editors and shells do to text: gives UTF-8 with no byte-order mark, `\n` for line
/// ends, and plain spaces for no-break ones.
std::string normalise_text(std::string_view bytes);

/// The line, from 1, that holds this offset.
int line_at(std::string_view text, std::size_t offset);

}  // namespace gputopo
