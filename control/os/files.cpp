#include "control/os/files.h"

#include <fcntl.h>

#include <array>

namespace snowgun {

FileError::FileError(std::string_view action, const Path& path, int code)
    : Error("cannot {} {}: {}", action, path.string(), error_text(code)), code_(code) {}

bool is_closed(const Path& directory) {
  return access(directory.c_str(), X_OK) != 0 && errno == EACCES;
}

std::string read_all(const File& file, const Path& path, std::size_t limit) {
  std::string bytes;
  std::array<char, 1 << 16> chunk{};
  while (bytes.size() <= limit) {
    const ssize_t count = read(file.get(), chunk.data(), chunk.size());
    if (count == 0) return bytes;
    if (count > 0) {
      bytes.append(chunk.data(), count);
    } else if (errno != EINTR) {
      throw FileError("read", path);
    }
  }
  throw Error("{} is larger than the limit of {} bytes", path.string(), limit);
}

std::string read_file(const Path& path, std::size_t limit) {
  const File file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw FileError("read", path);
  return read_all(file, path, limit);
}

void write_all(const File& file, const Path& path, std::string_view bytes, std::size_t offset) {
  while (!bytes.empty()) {
    const ssize_t count =
        pwrite(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw FileError("write", path);
    bytes.remove_prefix(count);
    offset += count;
  }
}

void write_synced(const File& file, const Path& path, std::string_view bytes, std::size_t offset) {
  write_all(file, path, bytes, offset);
  if (fdatasync(file.get()) != 0) throw FileError("write", path);
}

}  // namespace snowgun
