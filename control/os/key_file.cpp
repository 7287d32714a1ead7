#include "control/os/key_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "control/os/files.h"

namespace snowgun {

Key read_key_file(const std::string& path) {
  const File file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status {};
  std::string text(256, '\0');
  const ssize_t size =
      file && fstat(file.get(), &status) == 0 ? read(file.get(), text.data(), text.size()) : -1;
  if (size < 0) throw ConfigError("cannot read the key {}: {}", path, error_text());
  if ((status.st_mode & (S_IROTH | S_IWOTH)) != 0) {
    throw ConfigError(
        "the key {} is open to every user; set the mode of its mount, or run: chmod o-rw {}", path,
        path);
  }
  text.resize(size);
  // A key is ASCII. Without these bytes, UTF-16 and a byte order mark leave just that.
  std::erase_if(text, [](unsigned char byte) { return byte == 0 || byte >= 0xBB; });
  try {
    return Key::parse(text);
  } catch (const ConfigError& error) {
    throw ConfigError("{}: {}", path, error.what());
  }
}

}  // namespace snowgun
