#pragma once

#include <string>
#include <string_view>

/// What users wrap a file in, whatever its format.
namespace gputopo {

/// gzip, zip, xz, zstd, bzip2 and tar.
bool is_archive(std::string_view bytes);

/// Empties the fence lines around a block pasted from Markdown; line numbers stay as they were.
std::string without_code_fence(std::string text);

}  // namespace gputopo
