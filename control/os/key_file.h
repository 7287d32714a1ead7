// Reads a key's file. All in the header, since the client library reads keys too.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/descriptor.h"
#include "core/base/errors.h"
#include "core/base/key.h"

namespace snowgun {

// Throws ConfigError, also if users outside its owner and group can read it.
inline Key read_key_file(const std::string& path) {
  const Descriptor<::close> file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status {};
  std::string text(256, '\0');
  const ssize_t size =
      file && fstat(file.get(), &status) == 0 ? read(file.get(), text.data(), text.size()) : -1;
  if (size < 0) throw ConfigError("cannot read the key {}: {}", path, error_text());
  if ((status.st_mode & (S_IROTH | S_IWOTH)) != 0) {
    throw ConfigError("the key {} is open to every user; run: chmod o-rw {}", path, path);
  }
  text.resize(size);
  // Of ASCII saved as UTF-16, this leaves the ASCII.
  std::erase_if(text, [](char byte) { return byte == '\0' || byte == '\xFF' || byte == '\xFE'; });
  try {
    return Key::parse(text);
  } catch (const ConfigError& error) {
    throw ConfigError("{}: {}", path, error.what());
  }
}

}  // namespace snowgun
