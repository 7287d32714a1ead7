// Reading and writing whole files, with errors that name the path.
#pragma once

#include <unistd.h>

#include <filesystem>
#include <string>
#include <string_view>

#include "core/base/descriptor.h"
#include "core/base/errors.h"

namespace snowgun {

using Path = std::filesystem::path;
using File = Descriptor<::close>;

class FileError : public Error {
 public:
  FileError(std::string_view action, const Path& path, int code = errno);
  [[nodiscard]] bool out_of_space() const noexcept { return code_ == ENOSPC || code_ == EDQUOT; }

 private:
  int code_;
};

// Whether this user is denied entry.
bool is_closed(const Path& directory);

// Throws FileError, or Error once it has seen more than `limit` bytes.
std::string read_all(const File& file, const Path& path, std::size_t limit);
std::string read_file(const Path& path, std::size_t limit);

void write_all(const File& file, const Path& path, std::string_view bytes, std::size_t offset = 0);
// Returns once the bytes are on the disk.
void write_synced(const File& file, const Path& path, std::string_view bytes,
                  std::size_t offset = 0);

}  // namespace snowgun
