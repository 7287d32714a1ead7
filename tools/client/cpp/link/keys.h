// The key that a client signs with, and the one that its file held before.
#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <optional>
#include <tuple>

#include "control/os/key_file.h"
#include "tools/client/cpp/link/settings.h"

namespace snowgun {

class Keys {
 public:
  // An empty path means no key. Throws ConfigError.
  explicit Keys(const std::string& path) {
    if (path.empty()) return;
    path_ = std::filesystem::absolute(path);
    version_ = read_version();
    current = read_key_file(path);
  }

  // Takes up a file that has been replaced. It allocates only then.
  void look(TimePoint now) noexcept {
    if (!current || now < looked_at_ + 1s) return;
    looked_at_ = now;
    const auto version = read_version();
    if (std::exchange(version_, version) == version) return;
    try {
      const Key key = read_key_file(path_);
      if (key != current) old = std::exchange(current, key);
      trouble.clear();
    } catch (const Error& error) {
      trouble = error.what();
    }
  }

  std::optional<Key> current;
  std::optional<Key> old;  // for servers that have not been given the new one yet
  std::string trouble;     // why the file could not be read again

 private:
  using Version = std::optional<std::tuple<dev_t, ino_t, time_t, long>>;

  // A pipe has none, so it is never read again.
  [[nodiscard]] Version read_version() const noexcept {
    struct stat file {};
    if (stat(path_.c_str(), &file) != 0 || !S_ISREG(file.st_mode)) return std::nullopt;
    return std::tuple{file.st_dev, file.st_ino, file.st_ctim.tv_sec, file.st_ctim.tv_nsec};
  }

  std::string path_;
  Version version_;
  TimePoint looked_at_ = long_ago;
};

}  // namespace snowgun
